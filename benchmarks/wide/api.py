"""The blocking and the async API."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from benchmarks.bench import Bench
from benchmarks.processes import require
from benchmarks.wide.case import (
    Case,
    due_to_done,
    each,
    each_awaited,
    in_bulk,
    reading,
    send_plain,
    timed,
    whole,
)
from benchmarks.wide.jobs import app, plain, plain_async, with_timeout

CALLS, BULK, RUN = 300, 3000, 3000
AT_ONCE = 50
CANCELS: dict[str, Any] = {"among": send_plain, "delayed": 0}
PROMOTES: dict[str, Any] = {"among": send_plain, "delayed": 0, "ready": 1}

BLOCKING = [
    each("`enqueue`", CALLS, lambda user, _: plain.enqueue(user_id=user), delayed=0, ready=1),
    each("`enqueue_in`", CALLS, lambda user, _: plain.enqueue_in("1d", user_id=user)),
    in_bulk("`batch`", BULK, send_plain),
    each("`cancel`", CALLS, lambda user, _: plain.cancel(user_id=user), **CANCELS),
    each("`promote`", CALLS, lambda user, _: plain.promote(user_id=user), **PROMOTES),
    each(
        "`due_times`",
        CALLS,
        lambda user, _: require(plain.due_times(user_id=user), "a job has no due time"),
        among=send_plain,
    ),
    each("`delayed.get`", CALLS, lambda _, id: require(app.delayed.get(id), "no job"), among=send_plain),
    each(
        "`delayed.reschedule`",
        CALLS,
        lambda _, id: require(app.delayed.reschedule(id, time.time() + 3600), "a job was not rescheduled"),
        among=send_plain,
    ),
    reading("`delayed.find`", BULK, lambda: sum(1 for _ in app.delayed.find())),
    whole("`delayed.promote_matching`", BULK, lambda _: app.delayed.promote_matching(job=plain), **PROMOTES),
    whole("`delayed.clear`", BULK, lambda _: app.delayed.clear(), **CANCELS),
    due_to_done("`def`", RUN, send_plain),
    due_to_done("With a timeout", RUN, lambda user, due: with_timeout.enqueue_at(due, user_id=user)),
]


async def _from_many_tasks(users: Sequence[int]) -> None:
    async def send(some: Sequence[int]) -> None:
        for user_id in some:
            await plain.aio.enqueue_in("1d", user_id=user_id)

    await asyncio.gather(*(send(users[task::AT_ONCE]) for task in range(AT_ONCE)))


async def _in_batch(users: Sequence[int]) -> None:
    async with app.batch():
        for user_id in users:
            await plain.aio.enqueue_in("1d", user_id=user_id)


async def _find() -> int:
    return len([job.id async for job in app.aio.delayed.find()])


ASYNC = [
    each_awaited("`aio.enqueue_in`", CALLS, lambda user, _: plain.aio.enqueue_in("1d", user_id=user)),
    whole(f"`aio.enqueue_in` from {AT_ONCE} tasks", CALLS, _from_many_tasks),
    whole("`async with batch`", BULK, _in_batch),
    each_awaited("`aio.cancel`", CALLS, lambda user, _: plain.aio.cancel(user_id=user), **CANCELS),
    reading("`aio.delayed.find`", BULK, _find),
    due_to_done("`async def`", RUN, lambda user, due: plain_async.enqueue_at(due, user_id=user)),
]


def _entries(count: int) -> dict[str, dict[str, object]]:
    """No two of the first 1,440 have the same cron, so no cache hides the cost of reading one."""
    return {
        f"report:{n}": {"cron": f"{n % 60} {n // 60 % 24} * * *", "class": "plain", "args": {"user_id": n}}
        for n in range(count)
    }


def _require_entries(count: int) -> None:
    found = len(app.schedules.all())
    require(found == count, f"{found} entries are stored, not {count}")


def _set(bench: Bench, count: int) -> float:
    entries = _entries(count).items()
    seconds, _ = timed(lambda: [app.schedules.set(name, entry) for name, entry in entries])
    _require_entries(count)
    return seconds


def _load(bench: Bench, count: int) -> float:
    seconds, _ = timed(app.schedules.load, _entries(count))
    _require_entries(count)
    return seconds


def _all(bench: Bench, count: int) -> float:
    app.schedules.load(_entries(count))
    return timed(_require_entries, count)[0]


SCHEDULES = [
    Case("`schedules.set`", 100, _set, per="entry", warm_up=True),
    Case("`schedules.load`", 300, _load, per="entry", warm_up=True),
    Case("`schedules.all`", 300, _all, per="entry", warm_up=True),
]
