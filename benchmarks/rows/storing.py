"""How fast one client stores delayed jobs."""

from collections.abc import Callable, Iterator, Set
from functools import partial

from benchmarks.bench import Bench, tomorrow_ms
from benchmarks.client import Client
from benchmarks.contest import Contest
from benchmarks.processes import OTHER_CORE, REDIS_CORE
from benchmarks.report import Line, Series, Target
from benchmarks.systems import PEERS, PYTHON_PEERS, SIDEKIQ

RUN_S = 0.5
PLACEMENTS = {"on Redis's core": REDIS_CORE, "on another core": OTHER_CORE}


def one_a_call(bench: Bench) -> Iterator[Line]:
    """Storing one job a call, in both core placements."""
    for placement, cores in PLACEMENTS.items():
        work = f"Storing one job a call, {placement}"
        contest = Contest(bench, work, "jobs/s")
        contest.run(partial(_rate, bench, Client.store, 300, cores), PYTHON_PEERS)
        yield contest.line(work, Target("≥", 1.5), PYTHON_PEERS)


def in_bulk(bench: Bench) -> Iterator[Line]:
    """Storing in bulk."""
    contest = Contest(bench, "Storing in bulk", "jobs/s")
    others = [peer for peer in PEERS if peer.has_bulk]
    contest.run(partial(_rate, bench, Client.store_many, 3000, OTHER_CORE), [SIDEKIQ], others=others)
    yield contest.line("Storing in bulk", Target("≥", 2), [SIDEKIQ])


def _rate(
    bench: Bench,
    store: Callable[[Client, range, int], float],
    warm_up: int,
    cores: Set[int],
    client: Client,
    series: Series,
) -> float:
    """The warm-up also shows how many jobs fill the run's time."""
    client.pin(cores)
    warm_up = bench.sized(warm_up)
    store(client, range(1), tomorrow_ms())
    jobs = bench.sized(round(RUN_S * warm_up / store(client, range(1, warm_up + 1), tomorrow_ms())))
    bench.reset(client.system.hz)
    seconds = store(client, range(1, jobs + 1), tomorrow_ms())
    client.require_delayed(jobs)
    return jobs / seconds
