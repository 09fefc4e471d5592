"""How close to their due times jobs start, and what that costs while there are none."""

import time
from collections.abc import Iterator
from random import Random
from statistics import median, quantiles

from benchmarks.bench import Bench, now_ms, sleep_until, tomorrow_ms
from benchmarks.client import Client
from benchmarks.contest import Contest
from benchmarks.jobs import app, noop, store_batch
from benchmarks.processes import DUETIME, REDIS_CORE
from benchmarks.report import Line, Series, Target, number
from benchmarks.runs import Tally, ready_worker
from benchmarks.systems import BULLMQ, OURS

JOBS, SPAN_MS = 300, 5000
NOTICE_MS = 100, 600  # how long before its due time a job is added
IDLE_S = 5


def lateness(bench: Bench) -> Iterator[Line]:
    """Lateness of jobs that are added while the worker runs."""
    jobs = bench.sized(JOBS)

    def measure(client: Client, series: Series) -> float:
        random = Random(len(series.figures))  # the same times for every system in a round
        client.pin(REDIS_CORE)
        client.require_delayed(0)
        tally = Tally(bench, jobs)
        with ready_worker(bench, client.system.worker, client.store, tally) as worker:
            first_ms = now_ms() + NOTICE_MS[1]
            due = [first_ms + random.randrange(SPAN_MS * jobs // JOBS) for _ in tally.users]
            for add_ms, user in sorted(
                (due[user - 1] - random.randint(*NOTICE_MS), user) for user in tally.users
            ):
                sleep_until(add_ms)
                client.store(range(user, user + 1), due[user - 1])
            sleep_until(max(due))
            runs = tally.finish(worker, due)
        late = [start * 1000 - due_ms for start, due_ms in zip(runs.starts, due, strict=True)]
        series.count_early(runs.early)
        series.note = f"last round: p50 {number(median(late))} ms, worst {number(max(late))} ms"
        return quantiles(late, n=100, method="inclusive")[-1]

    contest = Contest(bench, "Lateness p99", "ms", lower_wins=True)
    contest.run(measure, [BULLMQ])
    yield contest.line("Lateness p99", Target("≤", 0.5), [BULLMQ])
    yield Line("Early starts", contest.series[OURS].early or 0, "jobs", Target("≤", 0, "jobs"))


def idle(bench: Bench) -> Iterator[Line]:
    """CPU use of a daemon and a worker with nothing due."""
    app.configure(url=bench.url)
    series = [Series("Idle CPU", name, "% of a core") for name in ("daemon", "worker")]
    command = [*DUETIME, "worker", "--app", "benchmarks.jobs"]
    for _ in bench.rounds(1):
        bench.reset()
        store_batch(noop, range(1, 1001), tomorrow_ms())
        with (
            bench.start([*DUETIME, "daemon"]) as daemon,
            ready_worker(bench, command, lambda *job: store_batch(noop, *job), Tally(bench, 0)) as worker,
        ):
            time.sleep(0.5)
            started, before = time.monotonic(), [daemon.cpu_seconds(), worker.cpu_seconds()]
            time.sleep(max(1, IDLE_S * bench.scale))
            for one, service, used in zip(series, (daemon, worker), before, strict=True):
                service.require_running()
                one.figures.append(100 * (service.cpu_seconds() - used) / (time.monotonic() - started))
                one.note = f"processes: {len(service.tree())}"
    together = sum(median(one.figures) for one in series)
    yield Line("Idle CPU, daemon and worker together", together, "% of a core", Target("<", 1, "%"), series)
