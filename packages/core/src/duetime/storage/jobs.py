"""Storing jobs, and finding and changing delayed ones."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec

from duetime.errors import StorageError
from duetime.storage import payload
from duetime.storage.scripts import Argument, Call, Steps

Verb = Literal["cancel", "promote", "reschedule"]
NOW = b""  # the `when` of a job that goes straight to its queue
When = int | bytes
_JOBS_PER_CALL = 250
_PERMANENT_PER_CALL = 100
_BYTES_PER_CALL = 500_000
_REF_LENGTH = 28


# How a job is stored ("replace" and "keep" are for permanent ids), and its name if it has queueing hooks.
Handling = tuple[Literal["plain", "replace", "keep"], str]
HOOKS_UNKNOWN = "\n"  # in place of that name, from a caller without the job's code; as in store_jobs.lua
# A job about to be stored: its id, when, body and handling. These are plain tuples, which the garbage
# collector soon stops visiting, as a batch may hold millions.
Draft = tuple[str, When, bytes, Handling]


class Scan(NamedTuple):
    """A range of due times, both ends included, and the job and queue to look for in it."""

    start: int | None = None
    end: int | None = None
    job: str | None = None
    queue: str | None = None


class Sweep(NamedTuple):
    """One step of a change to many jobs, which moves none of them twice (see sweep.lua)."""

    token: int
    is_last: bool


def new_sweep_token() -> int:
    return int.from_bytes(os.urandom(5))


class JobStore:
    """A class, so that `duetime.testing` can stand in for it."""

    def add(self, drafts: Sequence[Draft]) -> Steps[None]:
        sent = 0
        for call in _store_calls(drafts):
            try:
                yield call
            except StorageError as error:
                if len(drafts) > len(call.ids):
                    error.add_note(
                        f"The first {sent} of the batch's {len(drafts)} jobs were stored before this."
                    )
                raise
            sent += len(call.ids)

    def add_one(self, draft: Draft) -> Steps[None]:
        id, when, body, handling = draft
        yield Call("store_jobs", (*handling, when, body), (id,))

    def debounce(self, draft: Draft, matches: Sequence[bytes], queue: str | None) -> Steps[str]:
        id, when, body, (_, hooked) = draft
        cursors, moved, token = _cursors(matches), b"", new_sweep_token()
        while cursors != b"{}":
            args = cursors, queue or "", when, b"" if moved else body, hooked, token
            cursors, found = yield Call("debounce", args, [id])
            moved = moved or found
        return moved.decode() or id

    def change_matches(
        self, matches: Sequence[bytes], queue: str | None, verb: Verb | None
    ) -> Steps[list[int]]:
        """Return the matches' due times."""
        cursors, found, token = _cursors(matches), set(), new_sweep_token()
        while cursors != b"{}":
            args = cursors, queue or "", verb or "none", token
            cursors, places = yield Call("change_matches", args, awaits_replicas=verb is not None)
            found.update(places)
        return sorted(int(place[:-_REF_LENGTH]) for place in found)

    def change(self, id: str, verb: Verb, when: When = NOW) -> Steps[bool]:
        return bool((yield Call("change_by_id", [id, verb, when], [id])))

    def change_found(
        self, payloads: Sequence[bytes], verb: Verb, sweep: Sweep, when: When = NOW
    ) -> Steps[int]:
        """Change jobs that one step of a scan gave, unless they have moved on since."""
        changed = 0
        starts = range(0, len(payloads), _JOBS_PER_CALL)
        for start in [0] if sweep.is_last and not payloads else starts:  # an empty last step ends it too
            end = start + _JOBS_PER_CALL
            members = [found[: payload.PART_BYTES] for found in payloads[start:end]]
            ends_sweep = sweep.is_last and end >= len(payloads)
            changed += yield Call("change_found", [verb, when, sweep.token, int(ends_sweep), *members])
        return changed

    def get(self, id: str) -> Steps[bytes | None]:
        found: bytes | None = yield Call("get_delayed", [id])
        return found

    def count_before(self, times: Sequence[int | None]) -> Steps[list[int]]:
        """How many jobs are due before each time; None is the end of time."""
        counts: list[int] = yield Call("count_delayed", [_before(time) for time in times])
        return counts

    def scan(
        self, scan: Scan, cursor: bytes | None, *, limit: int = 1000, whole: bool = True
    ) -> Steps[tuple[bytes | None, list[bytes]]]:
        """Read up to `limit` jobs. Return the cursor to go on from, None at the end, and the payloads."""
        start = cursor or (b"-" if scan.start is None else _before(scan.start))
        end = _before(None if scan.end is None else scan.end + 1)
        cursor, found = yield Call(
            "scan_delayed", [start, end, limit, int(whole), scan.queue or "", scan.job or ""]
        )
        return cursor, found


def move_due() -> Steps[tuple[int, float | None]]:
    """Move a batch of due jobs. Return how many, and the seconds until the next is due."""
    moved, wait_us = yield Call("move_due")
    return moved, None if wait_us < 0 else wait_us / 1e6


def _before(time: int | None) -> bytes:
    return b"+" if time is None or time >= 10 * payload.EARLIEST else b"(" + payload.dated(time, b"")


def _cursors(matches: Sequence[bytes]) -> bytes:
    return msgspec.json.encode({payload.sortable(match): "0" for match in matches})


def _store_calls(drafts: Sequence[Draft]) -> Iterator[Call]:
    """Send neighbours that are handled alike together, in calls that keep Redis only briefly."""
    args: list[Argument] = []
    ids: list[str] = []
    current, last_when, room = None, None, 0
    for id, when, body, handling in drafts:
        if room <= 0 or handling != current:
            if ids:
                yield Call("store_jobs", args, ids)
            args, ids, current, last_when, room = [*handling], [], handling, None, _BYTES_PER_CALL
            least = _BYTES_PER_CALL // (_JOBS_PER_CALL if handling[0] == "plain" else _PERMANENT_PER_CALL)
        if when != last_when:
            args.append(last_when := when)
        args.append(body)
        ids.append(id)
        room -= least if len(body) < least else len(body)
    if ids:
        yield Call("store_jobs", args, ids)
