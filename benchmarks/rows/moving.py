"""Moving due jobs to their queue, and how long any one script keeps Redis from other clients."""

from collections.abc import Iterator
from contextlib import closing
from statistics import median

from benchmarks.bench import Bench, now_ms, sleep_until
from benchmarks.client import Client
from benchmarks.contest import Contest
from benchmarks.processes import DUETIME, OTHER_CORE
from benchmarks.report import Line, Series, Target, number
from benchmarks.runs import Tally, on_time
from benchmarks.systems import OURS, SAQ

MOVED_JOBS = 20_000
SCRIPT_JOBS = 100_000
CHUNK, CHUNK_LEAD_MS = 10_000, 500


def move(bench: Bench) -> Iterator[Line]:
    """Moving due jobs to their queue."""
    jobs = bench.sized(MOVED_JOBS)

    def measure(client: Client, series: Series) -> float:
        client.pin(OTHER_CORE)
        if not series.figures:  # loads the scripts
            client.move()
            bench.reset()
        _store_until_due(client, jobs)
        bench.longest_script_ms()
        seconds = client.move()
        series.note = f"{jobs:,} jobs; longest script {number(bench.longest_script_ms())} ms"
        client.require_ready(jobs)
        client.require_delayed(0)
        return jobs / seconds

    contest = Contest(bench, "Moving due jobs", "jobs/s")
    contest.run(measure, [SAQ], others=[])
    yield contest.line("Moving due jobs", Target("≥", 1), [SAQ])


def scripts(bench: Bench) -> Iterator[Line]:
    """The longest script while storing, moving and claiming."""
    jobs = bench.sized(SCRIPT_JOBS)
    phases = storing, moving, claiming = [
        Series(f"Longest script, {phase}", OURS.name, "ms") for phase in ("storing", "moving", "claiming")
    ]
    with closing(Client(bench, OURS)) as client:
        for _ in bench.rounds():
            bench.reset()
            due = _store_until_due(client, jobs)
            storing.figures.append(bench.longest_script_ms())
            client.move()
            moving.figures.append(bench.longest_script_ms())
            tally = Tally(bench, jobs)
            with bench.start([*DUETIME, "worker", "--app", "benchmarks.jobs"], **tally.variables) as worker:
                claiming.count_early(on_time(tally.finish(worker, due)).early)
            claiming.figures.append(bench.longest_script_ms())
    longest = max(median(phase.figures) for phase in phases)
    yield Line("Longest script: storing, moving, claiming", longest, "ms", Target("≤", 5, "ms"), phases)


def _store_until_due(client: Client, jobs: int) -> list[int]:
    """Store delayed jobs, wait until all are due, and return their due times."""
    due: list[int] = []
    for first in range(1, jobs + 1, CHUNK):
        users = range(first, min(first + CHUNK, jobs + 1))
        due += [now_ms() + CHUNK_LEAD_MS] * len(users)
        client.store_many(users, due[-1])
    client.require_delayed(jobs)
    sleep_until(due[-1] + (1000 if client.system.polls_slowly else 1))
    return due
