"""Jobs that take time: how close a worker gets to keeping all its threads, or cores, in use."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.bench import Bench
from benchmarks.jobs import BUSY_S, app, store_batch
from benchmarks.processes import ALL_CORES, OTHER_CORE
from benchmarks.report import Line, Series, Target
from benchmarks.runs import on_time, run_due_together
from benchmarks.systems import OURS, duetime_worker
from duetime_daemon.worker import DEFAULT_CONCURRENCY, DEFAULT_THREADS

RUN_S = 1.5


def busy(bench: Bench) -> Iterator[Line]:
    """Jobs that wait 10 ms or compute for 10 ms."""
    app.configure(url=bench.url)
    cores = len(ALL_CORES)
    for work, job, at_once, processes in [
        (f"Jobs that wait 10 ms, {DEFAULT_THREADS} threads", "wait", DEFAULT_THREADS, 1),
        (f"Jobs that await 10 ms, {DEFAULT_CONCURRENCY} at once", "wait_async", DEFAULT_CONCURRENCY, 1),
        (f"Jobs that compute for 10 ms, {cores} processes", "compute", cores, cores),
    ]:
        ideal, series = at_once / BUSY_S, Series(work, OURS.name, "jobs/s")
        for _ in bench.rounds():
            runs = run_due_together(
                bench,
                duetime_worker("benchmarks.jobs", "--processes", str(processes)),
                partial(store_batch, app.jobs[job]),
                bench.sized(round(ideal * RUN_S)),
                cores=ALL_CORES if processes > 1 else OTHER_CORE,
            )
            series.count_early(runs.early)
            series.figures.append(on_time(runs).rate)
        yield Line(work, median(series.figures), "jobs/s", Target("≥", 0.9), [series], "ideal", ideal)
