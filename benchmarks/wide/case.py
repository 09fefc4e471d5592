"""A wide case, and the shapes that most of them have."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import iscoroutinefunction
from typing import Any

from benchmarks.bench import Bench, tomorrow_ms
from benchmarks.processes import require
from benchmarks.runs import Store, on_time, run_due_together
from benchmarks.systems import duetime_worker
from benchmarks.wide.jobs import APP, app, plain

# Sends one user's job, due at these epoch seconds.
Send = Callable[[int, float], object]


@dataclass(frozen=True)
class Case:
    work: str
    small: int
    run: Callable[[Bench, int], float]  # does the work at a size, checks it, and returns its seconds
    per: str = "job"  # with "start", the time is not divided by the size
    warm_up: bool = False


def send_plain(user_id: int, due: float) -> object:
    return plain.enqueue_at(due, user_id=user_id)


def in_batch(send: Send) -> Store:
    def store(users: range, due_ms: int) -> list[object]:
        with app.batch():
            return [send(user_id, due_ms / 1000) for user_id in users]

    return store


def stored(jobs: int, send: Send = send_plain) -> Any:
    """Store jobs for users 0 and up, due tomorrow, and return their ids."""
    return in_batch(send)(range(jobs), tomorrow_ms())


def timed(work: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    """The seconds that a plain or `async` function takes, and its result."""

    async def awaited() -> tuple[float, Any]:
        await app.aio.delayed.count()  # connects
        started = time.perf_counter()
        result = await work(*arguments)
        return time.perf_counter() - started, result

    if iscoroutinefunction(work):
        return asyncio.run(awaited())
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def require_left(jobs: int, delayed: float, ready: float = 0) -> None:
    """Check the shares of `jobs` that are delayed, and on queues."""
    found = app.delayed.count(), sum(app.queues.sizes().values())
    wanted = round(jobs * delayed), round(jobs * ready)
    require(found == wanted, f"the delayed and the ready jobs number {found}, not {wanted}")


def whole(
    work: str,
    small: int,
    action: Callable[[Sequence[Any]], Any],
    *,
    among: Send | None = None,
    delayed: float = 1,
    ready: float = 0,
) -> Case:
    """Time one action. It gets the ids of the jobs that `among` stored, or else users from 0."""

    def run(bench: Bench, jobs: int) -> float:
        seconds, _ = timed(action, stored(jobs, among) if among else range(jobs))
        require_left(jobs, delayed, ready)
        return seconds

    return Case(work, small, run, warm_up=True)


def each(work: str, small: int, call: Callable[[int, Any], Any], **options: Any) -> Case:
    """Time one call for each job. It gets the job's user and, with `among`, its id."""
    return whole(work, small, lambda ids: [call(*job) for job in enumerate(ids)], **options)


def each_awaited(work: str, small: int, call: Callable[[int, Any], Any], **options: Any) -> Case:
    async def action(ids: Sequence[Any]) -> None:
        for job in enumerate(ids):
            await call(*job)

    return whole(work, small, action, **options)


def in_bulk(work: str, small: int, send: Send) -> Case:
    return whole(work, small, lambda users: stored(len(users), send))


def reading(work: str, small: int, count: Callable[[], Any], among: Send = send_plain) -> Case:
    """Time a function that reads every job, and returns how many it saw."""

    def run(bench: Bench, jobs: int) -> float:
        stored(jobs, among)
        seconds, found = timed(count)
        require(found == jobs, f"{found} jobs were found, not {jobs}")
        return seconds

    return Case(work, small, run, warm_up=True)


def due_to_done(work: str, small: int, send: Send, *options: str, runs_each: int = 1) -> Case:
    def run(bench: Bench, jobs: int) -> float:
        command = duetime_worker(APP, *options)
        runs = run_due_together(bench, command, in_batch(send), jobs, runs_each=runs_each, url=app.url)
        return on_time(runs).seconds

    return Case(f"{work}: due to done", small, run)
