"""Runs jobs on a worker, and checks against the ledger that each ran exactly once."""

import math
import time
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks import ledger
from benchmarks.bench import DEFAULT_HZ, Bench, now_ms, sleep_until, tomorrow_ms
from benchmarks.processes import OTHER_CORE, REDIS_CORE, Failed, Service, last_lines, on_cores, require

# Stores a job for each of these users, due then.
Store = Callable[[range, int], object]

STALL_S = 20
POLL_S = 0.05
# How long a worker is watched after the last job, for one that it runs again.
SETTLE_S = 0.15


@dataclass
class Runs:
    """In epoch seconds. `starts` begins with user 1."""

    starts: list[float]
    first_due: float
    last_end: float
    early: int

    @property
    def seconds(self) -> float:
        """From the due time, so that what a system does before its first job counts too."""
        return self.last_end - min(self.first_due, min(self.starts))

    @property
    def rate(self) -> float:
        return len(self.starts) / self.seconds

    @property
    def rate_from_first_start(self) -> float:
        return len(self.starts) / (self.last_end - min(self.starts))


class Tally:
    """The benchmark's end of a ledger for users 1 to `jobs`."""

    def __init__(self, bench: Bench, jobs: int, runs_each: int = 1) -> None:
        path = bench.scratch / "ledger"
        self.variables = {"BENCH_LEDGER": str(path)}
        self.users = range(1, jobs + 1)
        self._slots, self._runs_each = ledger.create(path, jobs), runs_each

    def wait_for(self, users: range, worker: Service) -> None:
        runs = self._slots[:: ledger.FIELDS]
        for user in users:
            deadline = 0.0
            while runs[user] < self._runs_each:
                worker.require_running()
                deadline = deadline or time.monotonic() + STALL_S
                if time.monotonic() > deadline:
                    lost = sum(runs[user] < self._runs_each for user in users)
                    raise Failed(f"{lost} of {len(users)} jobs did not run\n{last_lines(worker.log)}")
                time.sleep(POLL_S)

    def finish(self, worker: Service, due_ms: Sequence[int]) -> Runs:
        self.wait_for(self.users, worker)
        time.sleep(SETTLE_S)
        return self.checked(due_ms)

    def checked(self, due_ms: Sequence[int]) -> Runs:
        runs, starts, ends = (self._slots[ledger.FIELDS + field :: ledger.FIELDS] for field in range(3))
        lost, doubled = sum(n < self._runs_each for n in runs), sum(n > self._runs_each for n in runs)
        require(not lost and not doubled, f"of {len(runs)} jobs, {lost} did not run and {doubled} ran again")
        early = sum(start < due / 1000 for start, due in zip(starts, due_ms, strict=True))
        return Runs(list(starts), min(due_ms) / 1000, max(max(starts), max(ends)), early)


@contextmanager
def ready_worker(
    bench: Bench,
    command: Sequence[str],
    store: Store,
    tally: Tally,
    cores: Set[int] = OTHER_CORE,
    /,
    **variables: str,
) -> Iterator[Service]:
    """A worker that has already run one delayed job. Meanwhile this process keeps off its core."""
    with bench.start(command, cores, **tally.variables, **variables) as worker, on_cores(REDIS_CORE):
        store(range(1), now_ms() + 50)
        tally.wait_for(range(1), worker)
        yield worker


def run_due_together(
    bench: Bench,
    command: Sequence[str],
    store: Store,
    jobs: int,
    *,
    cores: Set[int] = OTHER_CORE,
    hz: int = DEFAULT_HZ,
    whole_seconds: bool = False,
    runs_each: int = 1,
    url: str | None = None,
) -> Runs:
    """Give a running worker jobs that are all due at one moment, shortly after the last is stored."""
    lead_ms = 100 + 1400 * _seconds_to_store(bench, store, jobs)
    for _ in range(4):
        bench.reset(hz)
        tally = Tally(bench, jobs, runs_each)
        with ready_worker(bench, command, store, tally, cores, DUETIME_URL=url or bench.url) as worker:
            began_ms = now_ms()
            due_ms = began_ms + round(lead_ms)
            if whole_seconds:
                due_ms = math.ceil(due_ms / 1000) * 1000
            store(tally.users, due_ms)
            if now_ms() < due_ms:
                sleep_until(due_ms)
                return tally.finish(worker, [due_ms] * jobs)
            lead_ms = 2 * (now_ms() - began_ms)
    raise Failed("storing kept ending after the due time: the machine is too busy")


def on_time(runs: Runs) -> Runs:
    """For Duetime, an early start is a broken guarantee."""
    require(not runs.early, f"{runs.early} jobs started early")
    return runs


def _seconds_to_store(bench: Bench, store: Store, jobs: int) -> float:
    sample = max(10, jobs // 10)
    bench.reset()
    with on_cores(REDIS_CORE):
        store(range(1), tomorrow_ms())
        started = time.perf_counter()
        store(range(1, sample + 1), tomorrow_ms())
        return (time.perf_counter() - started) * jobs / sample
