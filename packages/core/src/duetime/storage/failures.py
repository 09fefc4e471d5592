"""The failed list."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from duetime.record import JobRecord
from duetime.storage import payload
from duetime.storage.scripts import Argument, Call, Steps
from duetime.timing.durations import DAY
from duetime.timing.moments import to_datetime

RETENTION_MS = 180 * DAY
PAGE = 200
_FRESH_START = {"retries": None, "deaths": None, "verdict": None, "expires_after": payload.NEVER}


@dataclass(frozen=True)
class Failure:
    """A job that failed for good. `job` is None if what was queued was not a job; `text` is as stored."""

    id: str
    queue: str
    error: str
    traceback: str
    failed_ms: int
    job: JobRecord | None
    text: bytes
    cut_arguments: str | None = None  # when only the start of a long payload was read

    @property
    def failed_at(self) -> datetime:
        return to_datetime(self.failed_ms)

    @property
    def name(self) -> str | None:
        return self.job.name if self.job else None

    @property
    def args(self) -> list[Any]:
        return self.job.args if self.job else []

    @property
    def kwargs(self) -> dict[str, Any]:
        return self.job.kwargs if self.job else {}

    @property
    def retries(self) -> int:
        return self.job.retries if self.job else 0


def read_page(skip: int, count: int, *, whole: bool) -> Steps[tuple[int, list[Failure]]]:
    """Return how many failures there are, and some of them, newest first."""
    return _read(whole, count, "rank", skip)


def read_after(last: Failure | None) -> Steps[list[Failure]]:
    place: list[Argument] = ["after", last.failed_ms, last.id] if last else ["rank", 0]
    return (yield from _read(True, PAGE, *place))[1]


def get(id: str) -> Steps[Failure | None]:
    return next(iter((yield from _read(True, 1, "id", id))[1]), None)


def retry(failures: Sequence[Failure]) -> Steps[int]:
    """Queue failures, read whole, with their attempts restored."""
    args: list[Argument] = []
    for failure in failures:
        body = b""
        if failure.job:
            changes = _FRESH_START | {"first_due": failure.job.due_ms}
            body = payload.body_of(payload.rewritten(failure.text, changes))
        args += failure.id, body
    retried: int = yield Call("retry_failures", args, [failure.id for failure in failures])
    return retried


def discard(ids: Sequence[str]) -> Steps[int]:
    discarded: int = yield Call("discard_failures", ["ids", *ids])
    return discarded


def discard_expired() -> Steps[int]:
    discarded: int = yield Call("discard_failures", ["older", RETENTION_MS])
    return discarded


def _read(whole: bool, count: int, *place: Argument) -> Steps[tuple[int, list[Failure]]]:
    total, rows = yield Call("read_failures", [int(whole), count, *place])
    return total, [_failure(whole, *row) for row in rows]


def _failure(whole: bool, id: bytes, at: bytes, note_text: bytes, text: bytes) -> Failure:
    note = msgspec.json.decode(note_text)
    try:
        job, cut = (payload.decode(text), None) if whole else payload.preview(text)
    except payload.DECODING_ERRORS:
        job, cut = None, None
    job = job if payload.is_ours(text) else None
    return Failure(
        id.decode(), note["queue"], note["reason"], note.get("traceback", ""), int(at), job, text, cut
    )
