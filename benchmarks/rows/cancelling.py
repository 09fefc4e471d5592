"""Finding delayed jobs among many: one by id or by arguments, and a share of them by a predicate."""

import time
from collections.abc import Iterator
from random import Random
from statistics import median

from benchmarks.bench import Bench, tomorrow_ms
from benchmarks.jobs import app, noop, store_batch
from benchmarks.processes import require
from benchmarks.report import Line, Series, Target
from benchmarks.systems import OURS
from duetime import Duetime

FEW, MANY, CALLS = 1000, 1_000_000, 300
CHUNK = 10_000
WAYS = ("Cancel by arguments", "Cancel by id", "Debounce")

PREDICATE_JOBS = 100_000
# Measured once, on two cores. The gem is not in Debian, so it is not run here.
RESQUE_SCHEDULER_S = 1.2


class Backlog:
    """Delayed jobs in a namespace of their own, due at random over a day."""

    def __init__(self, url: str, jobs: int) -> None:
        self.jobs, self._random = jobs, Random(0)
        self.app = Duetime(url, namespace=f"among{jobs}")
        self._job = self.app.job(name="noop")(lambda user_id: None)
        for first in range(0, jobs, CHUNK):
            with self.app.batch():
                for user_id in range(first, min(first + CHUNK, jobs)):
                    self._job.enqueue_in(self._delay(), user_id=user_id)

    def microseconds(self) -> tuple[float, float, float]:
        """Time each way on jobs picked at random, and leave the backlog as large as it was."""
        job, clock = self._job, time.perf_counter
        first, second, third = (self._random.randrange(self.jobs) for _ in WAYS)

        started, cancelled, by_arguments = clock(), job.cancel(user_id=first), clock()
        require(cancelled == 1, f"cancel removed {cancelled} jobs, not 1")
        job.enqueue_in(self._delay(), user_id=first)
        by_arguments -= started

        id = job.debounce_in(self._delay(), user_id=second)
        started, cancelled, by_id = clock(), self.app.delayed.cancel(id), clock()
        require(cancelled, "a job was not cancelled by its id")
        job.enqueue_in(self._delay(), user_id=second)
        by_id -= started

        delay, started = self._delay(), clock()
        job.debounce_in(delay, user_id=third)
        return by_arguments * 1e6, by_id * 1e6, (clock() - started) * 1e6

    def _delay(self) -> int:
        return self._random.randrange(86_400, 2 * 86_400)


def lookup(bench: Bench) -> Iterator[Line]:
    """Cancelling or debouncing one job among 1,000,000."""
    backlogs = few, many = Backlog(bench.url, FEW), Backlog(bench.url, bench.sized(MANY, least=2 * FEW))
    series = {(way, one): Series(way, f"among {one.jobs:,}", "µs") for way in WAYS for one in backlogs}
    for _ in bench.rounds():
        calls = [{one: one.microseconds() for one in backlogs} for _ in range(CALLS)]
        for (way, one), figures in series.items():
            figures.figures.append(median(call[one][WAYS.index(way)] for call in calls))
    for one in backlogs:
        require(one.app.delayed.count() == one.jobs, "debouncing changed the number of jobs")
        one.app.close()
    for way in WAYS:
        small, large = series[way, few], series[way, many]
        work, figure = f"{way}, {large.system}", median(large.figures)
        yield Line(work, figure, "µs", Target("≤", 1.5), [small, large], small.system, median(small.figures))


def predicate(bench: Bench) -> Iterator[Line]:
    """Cancelling by predicate over 100,000 jobs."""
    app.configure(url=bench.url)
    jobs = bench.sized(PREDICATE_JOBS, least=100)
    series = Series(f"Cancelling 1% of {jobs:,} by predicate", OURS.name, "jobs read/s")
    for _ in bench.rounds():
        bench.reset()
        store_batch(noop, range(1, jobs + 1), tomorrow_ms())
        started = time.perf_counter()
        cancelled = app.delayed.cancel_matching(where=lambda job: job.kwargs["user_id"] % 100 == 0)
        series.figures.append(jobs / (time.perf_counter() - started))
        left = app.delayed.count()
        require(
            cancelled == jobs // 100 == jobs - left, f"{cancelled} jobs were cancelled, and {left} are left"
        )
    figure = median(series.figures)
    series.note = f"{jobs / figure:.3f} s"
    against = f"resque-scheduler, from its {RESQUE_SCHEDULER_S} s, not run"
    stated = PREDICATE_JOBS / RESQUE_SCHEDULER_S
    yield Line(series.work, figure, series.unit, Target("≥", 3), [series], against, stated)
