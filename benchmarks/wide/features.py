"""Jobs that are not small, plain and all different."""

from benchmarks.bench import Bench
from benchmarks.processes import DUETIME, require
from benchmarks.wide.case import (
    Case,
    due_to_done,
    each,
    each_awaited,
    in_bulk,
    reading,
    require_left,
    send_plain,
    stored,
    timed,
    whole,
)
from benchmarks.wide.jobs import (
    APP,
    app,
    fails_once,
    gives_up,
    identical,
    plain,
    with_queueing_hooks,
    with_run_hook,
)

TEXT = "A line of a letter, with a “quotation”.\n" * 233  # 10 KB
QUEUE_NAMES = [f"queue{n}" for n in range(100)]


def _large(user_id: int, due: float) -> object:
    return plain.enqueue_at(due, user_id=user_id, text=TEXT)


PAYLOAD = [
    each("10 KB: `enqueue_in`", 200, lambda user, _: plain.enqueue_in("1d", user_id=user, text=TEXT)),
    in_bulk("10 KB: `batch`", 200, _large),
    each(
        "10 KB: `cancel`", 200, lambda user, _: plain.cancel(user_id=user, text=TEXT), among=_large, delayed=0
    ),
    reading("10 KB: `delayed.find`", 200, lambda: sum(1 for _ in app.delayed.find()), _large),
    due_to_done("10 KB", 200, _large),
]


def _spread(user_id: int, due: float) -> object:
    return plain.using(queue=QUEUE_NAMES[user_id % 100]).enqueue_at(due, user_id=user_id)


def _on_last_queue(user_id: int, due: float) -> object:
    return plain.using(queue=QUEUE_NAMES[-1]).enqueue_at(due, user_id=user_id)


QUEUES = [
    in_bulk("100 queues: `batch`", 2000, _spread),
    due_to_done("100 queues, served as `*`", 2000, _spread, "--queues", "*"),
    due_to_done("100 queues in order, 99 empty", 2000, _on_last_queue, "--queues", ",".join(QUEUE_NAMES)),
]


def _permanent(user_id: int, due: float) -> object:
    return plain.using(id=f"user:{user_id}").enqueue_at(due, user_id=user_id)


def _add_permanent(user_id: int, _: object) -> object:
    return plain.using(id=f"user:{user_id}").enqueue_in("2d", user_id=user_id)


IDS = [
    each("Permanent ids: adding", 300, _add_permanent),
    each("Permanent ids: replacing", 300, _add_permanent, among=_permanent),
    in_bulk("Permanent ids: `batch`", 1000, _permanent),
    each("Permanent ids: `cancel`", 300, lambda _, id: app.delayed.cancel(id), among=_permanent, delayed=0),
    due_to_done("Permanent ids", 1000, _permanent),
]


def _hooked(user_id: int, due: float) -> object:
    return with_queueing_hooks.enqueue_at(due, user_id=user_id)


HOOKS = [
    each("Queueing hooks: `enqueue_in`", 300, lambda user, _: with_queueing_hooks.enqueue_in("1d", user)),
    in_bulk("Queueing hooks: `batch`", 1000, _hooked),
    due_to_done("Queueing hooks", 500, _hooked),
    due_to_done("`around_run`", 2000, lambda user, due: with_run_hook.enqueue_at(due, user_id=user)),
]


def _retry_all(bench: Bench, jobs: int) -> float:
    stored(jobs, lambda user, _: gives_up.enqueue(user_id=user))
    bench.run([*DUETIME, "worker", "--app", APP, "--burst"])
    require(app.failed.count() == jobs, f"{app.failed.count()} jobs failed, not {jobs}")
    seconds, _ = timed(app.failed.retry_all)
    require_left(jobs, delayed=0, ready=1)
    return seconds


RETRIES = [
    due_to_done("One retry each", 200, lambda user, due: fails_once.enqueue_at(due, user), runs_each=2),
    Case("`failed.retry_all`", 200, _retry_all),
]

DEBOUNCE = [
    each("`debounce_in`, adding", 300, lambda user, _: plain.debounce_in("2d", user_id=user)),
    each(
        "`debounce_in`, moving", 300, lambda user, _: plain.debounce_in("2d", user_id=user), among=send_plain
    ),
    each_awaited(
        "`aio.debounce_in`, moving",
        300,
        lambda user, _: plain.aio.debounce_in("2d", user_id=user),
        among=send_plain,
    ),
    in_bulk("`debounce_at` in a `batch`", 300, lambda user, due: plain.debounce_at(due, user_id=user)),
]


def _same(user_id: int, due: float) -> object:
    return identical.enqueue_at(due, user_id=7)


IDENTICAL = [
    each("Identical jobs: `enqueue_in`", 300, lambda *_: identical.enqueue_in("1d", user_id=7)),
    in_bulk("Identical jobs: `batch`", 2000, _same),
    each(
        "Identical jobs: cancelling by id", 300, lambda _, id: app.delayed.cancel(id), among=_same, delayed=0
    ),
    whole(
        "Identical jobs: one `cancel`", 2000, lambda _: identical.cancel(user_id=7), among=_same, delayed=0
    ),
    whole("Identical jobs: one `debounce_in`", 2000, lambda _: identical.debounce_in("2d", 7), among=_same),
    reading("Identical jobs: one `due_times`", 2000, lambda: len(identical.due_times(user_id=7)), _same),
    due_to_done("Identical jobs", 2000, _same),
]
