"""How fast one worker process gets through no-op jobs that fall due together."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.client import Client
from benchmarks.contest import Contest
from benchmarks.processes import REDIS_CORE
from benchmarks.report import Line, Series, Target
from benchmarks.runs import on_time, run_due_together
from benchmarks.systems import BULLMQ, OURS, OURS_ASYNC, PYTHON_PEERS

KINDS = {OURS: "def", OURS_ASYNC: "async def"}


def throughput(bench: Bench) -> Iterator[Line]:
    """Due to done, no-op jobs, one worker process."""

    def measure(client: Client, series: Series) -> float:
        system, jobs = client.system, bench.sized(client.system.jobs)
        client.pin(REDIS_CORE)
        runs = run_due_together(
            bench, system.worker, client.store_many, jobs, hz=system.hz, whole_seconds=system.whole_seconds
        )
        series.count_early(runs.early)
        series.note = f"{jobs:,} jobs"
        if system.polls_slowly:  # its wait for the next poll is lateness, and would swamp a short run
            return runs.rate_from_first_start
        return (on_time(runs) if system in KINDS else runs).rate

    contest = Contest(bench, "Due to done", "jobs/s")
    contest.run(measure, [BULLMQ], PYTHON_PEERS, ours=list(KINDS))
    for system, kind in KINDS.items():
        yield contest.line(f"Due to done, `{kind}`, beside BullMQ", Target("≥", 4), [BULLMQ], system)
        yield contest.line(f"Due to done, `{kind}`, beside Python", Target("≥", 20), PYTHON_PEERS, system)
