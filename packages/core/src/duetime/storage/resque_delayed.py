"""Moving the jobs that Ruby delayed: to their queues when due, or into our own delayed set for good.

A page is read, each job is given a `Move` here, and one script makes them all if the page is unchanged.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import msgspec

from duetime.names import check_name
from duetime.storage import payload
from duetime.storage.scripts import Argument, Call, Steps


class Move(NamedTuple):
    to: Literal["queue", "hooks", "delayed", "failed", "nowhere"]
    name: str  # of the list; for a failure, its id
    body: bytes  # the payload; or why the job failed or stays


class Place(NamedTuple):
    """Where to read on from: a bound on the seconds' scores, and how many jobs to skip there."""

    score: bytes = b"-inf"
    skip: int = 0


class Page(NamedTuple):
    moves: list[tuple[str, Move]]  # with each job's second; none if another process changed the page first
    next: Place | None  # None at the end


class _Second(NamedTuple):
    member: bytes
    score: bytes
    skip: int
    jobs: list[bytes]
    more: int | None


class _Job(msgspec.Struct):
    name: str = msgspec.field(name="class")
    args: list[msgspec.Raw] | None = None
    queue: Any = None


_decode = msgspec.json.Decoder(_Job).decode


def move_due(default_queue: str | None, has_hooks: Callable[[str], bool]) -> Steps[tuple[Page, float | None]]:
    """Queue a page of due jobs. Also return the seconds until more are due, as far as is known."""
    now_us, rows, upcoming, published = yield Call("read_resque_delayed", [*Place(), 1])
    if not rows:
        return Page([], None), None if upcoming is None else float(upcoming) - now_us / 1e6
    hooked = set(published)

    def decide(text: bytes, score: bytes) -> Move:
        try:
            job, queue = _open(text, default_queue)
            if job.name.encode() in hooked or has_hooks(job.name):
                return Move("hooks", job.name, payload.adopted(text, queue, _due_ms(score)))
            return Move("queue", queue, _as_ruby_queues_it(text, job))
        except payload.DECODING_ERRORS as error:
            reason = f"the job that Resque delayed cannot be queued: {error}"
            return Move("failed", payload.new_ref(bytes(9)).decode(), reason.encode(errors="replace"))

    return (yield from _move(rows, Place(), decide, dry_run=False)), 0


def import_page(start: Place, default_queue: str | None, *, dry_run: bool) -> Steps[Page]:
    """Make a page of jobs ours, each with its due time. What cannot be read stays where it is."""

    def decide(text: bytes, score: bytes) -> Move:
        try:
            return Move("delayed", "", payload.adopted(text, _open(text, default_queue)[1], _due_ms(score)))
        except payload.DECODING_ERRORS as error:
            return Move("nowhere", "", str(error).encode(errors="replace"))

    rows = (yield Call("read_resque_delayed", [*start, 0]))[1]
    return (yield from _move(rows, start, decide, dry_run=dry_run)) if rows else Page([], None)


def _move(
    rows: list[Any], start: Place, decide: Callable[[bytes, bytes], Move], *, dry_run: bool
) -> Steps[Page]:
    args: list[Argument] = []
    moves: list[tuple[str, Move]] = []
    for row in rows:
        second = _Second(*row)
        args += second.member, second.skip, len(second.jobs)
        staying = second.skip
        for text in second.jobs:
            move = decide(text, second.score)
            args += text, *move
            moves.append((second.member.decode(errors="replace"), move))
            staying += dry_run or move.to == "nowhere"
    if not dry_run and not (yield Call("move_resque_delayed", args)):
        return Page([], start)
    return Page(moves, Place(second.score, staying) if second.more else Place(b"(" + second.score))


def _open(text: bytes, default_queue: str | None) -> tuple[_Job, str]:
    job = _decode(text)
    check_name("job's class", job.name)
    if not (job.queue or default_queue):
        raise ValueError(f"{job.name} names no queue, and no --default-queue was given")
    return job, check_name("queue", job.queue or default_queue)


def _due_ms(score: bytes) -> int:
    due = float(score) * 1000
    if due >= 10 * payload.EARLIEST:
        raise ValueError("it is due after the year 2286")
    return int(max(due, payload.EARLIEST))


def _as_ruby_queues_it(text: bytes, job: _Job) -> bytes:
    """Ruby leaves out the queue, which it wrote last. `Resque.dequeue` looks for that exact text."""
    ending = b',"queue":%b}' % msgspec.json.encode(job.queue)
    return text[: -len(ending)] + b"}" if text.endswith(ending) else text
