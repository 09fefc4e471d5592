"""What a delayed job costs in Redis."""

from collections.abc import Iterator

from benchmarks.bench import Bench, tomorrow_ms
from benchmarks.client import Client
from benchmarks.contest import Contest
from benchmarks.jobs import app, noop
from benchmarks.processes import require
from benchmarks.report import Line, Series, Target
from benchmarks.systems import OURS, PEERS

FIRST_USER = 100_000  # so that every system's arguments are equally long


def memory(bench: Bench) -> Iterator[Line]:
    """Redis memory per delayed job."""
    app.configure(url=bench.url)

    def used() -> int:
        bench.redis.slowlog_reset()
        return int(bench.redis.info("memory")["used_memory"])

    def measure(client: Client, series: Series) -> float:
        jobs = bench.sized(max(2000, client.system.jobs), least=500)
        client.store_many(range(FIRST_USER, FIRST_USER + jobs), tomorrow_ms())
        client.require_delayed(jobs)
        if client.system is OURS:
            require(noop.due_times(user_id=FIRST_USER), "a job is not found by its arguments")
            require(app.delayed.get(next(iter(app.delayed.find())).id), "a job is not found by its id")
        # What emptying Redis frees leaves out connections' buffers and loaded scripts.
        full = used()
        bench.redis.flushall()
        series.note = f"{jobs:,} jobs"
        return (full - used()) / jobs

    contest = Contest(bench, "Redis memory per delayed job", "bytes", lower_wins=True)
    contest.run(measure, PEERS, rounds=1)
    yield contest.line("Redis memory per delayed job", Target("≤", 350, "bytes"), PEERS)
