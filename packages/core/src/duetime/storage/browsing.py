"""Pages, searches and figures for people to look at. Of a long payload they give only the first part."""

import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from duetime.errors import InvalidValue
from duetime.storage import payload
from duetime.storage.processes import hold_lock, release_lock
from duetime.storage.scripts import Call, Steps
from duetime.timing.durations import HOUR, MINUTE

_REF = re.compile(r"[\w-]{28}", re.ASCII)
_PLACE = re.compile(r"(\d{13})([\w-]{28})", re.ASCII)
_REF_SPAN, _MATCH_START = slice(27, 55), 16  # as in head.lua


class DelayedSearch(NamedTuple):
    """Due times from `start` up to but not including `end`, and what a job among them must have."""

    start: int | None = None
    end: int | None = None
    job: str = ""
    queue: str = ""
    match: str = ""
    # Each term is found if one of its spellings is in the job's names or the JSON of its arguments.
    terms: Sequence[Sequence[str]] = ()
    only: bytes = b""  # the one job to consider, if it was found by its id

    @property
    def is_range(self) -> bool:
        return not (self.job or self.queue or self.match or self.terms or self.only)


def is_ref(text: str) -> bool:
    return bool(_REF.fullmatch(text))


def match_of(ref: str) -> str:
    """What the refs of all jobs with one name and arguments share."""
    return ref[_MATCH_START:]


def place_of(part: bytes) -> str:
    """Where a delayed job stands, as text that a search can go on from."""
    return f"{payload.time_of(part)}{part[_REF_SPAN].decode()}"


def time_of_place(place: str) -> int:
    return int(place[:13])


def page_delayed(search: DelayedSearch, skip: int, count: int) -> Steps[tuple[int, list[bytes]]]:
    """How many jobs are due in the search's range, and some of them."""
    total, parts = yield Call("page_delayed", [*_bounds(search, ""), skip, count])
    return total, parts


def search_delayed(search: DelayedSearch, after: str, wanted: int) -> Steps[tuple[str | None, list[bytes]]]:
    """One step. Return the place to go on from, None at the end, and the jobs found."""
    low, high = _bounds(search, after)
    terms = [sorted({text.encode().lower().decode() for text in term}) for term in search.terms]
    asked = {"job": search.job, "queue": search.queue, "match": search.match, "terms": terms}
    last, parts = yield Call("search_delayed", [low, high, wanted, msgspec.json.encode(asked)])
    if search.match:
        parts = sorted(part for part in parts if low[1:] < part < high[1:])
    return last and place_of(last), parts


def page_queue(name: str, skip: int, count: int) -> Steps[tuple[int, list[bytes]]]:
    length, parts = yield Call("page_queue", [name, skip, count])
    return length, parts


def page_entry_names(order: Literal["name", "next"], skip: int, count: int) -> Steps[tuple[int, list[str]]]:
    """By `next`, entries come as a daemon will look at them, and those with no due time left do not."""
    total, names = yield Call("page_entry_names", [order, skip, count])
    return total, [name.decode(errors="replace") for name in names]


def read_successes() -> Steps[dict[str, int]]:
    """When each entry last succeeded, if it has."""
    found: dict[str, int] = {}
    start = b"-"
    while start:
        last, flat = yield Call("read_successes", [start])
        found.update(zip((name.decode(errors="replace") for name in flat[::2]), flat[1::2], strict=True))
        start = last and b"(" + last
    return found


def read_minutes(start: int, end: int) -> Steps[list[tuple[int, str, int]]]:
    """(The minute's start, an outcome, how many) for the minutes in a range of the last day."""
    found = []
    for flat in (yield Call("read_minutes", [start // HOUR, end // HOUR])):
        for field, count in zip(flat[::2], flat[1::2], strict=True):
            minute, outcome = field.decode().split(":")
            if start <= int(minute) * MINUTE < end:
                found.append((int(minute) * MINUTE, outcome, int(count)))
    return found


def claim_request(digest: str, for_ms: int) -> Steps[str | None]:
    """Be the only one to carry out a request for a while. Return a claim, or None if another has it."""
    claim = os.urandom(8).hex()
    return None if (yield from hold_lock(claim, for_ms, f"request:{digest}")) else claim


def release_request(digest: str, claim: str) -> Steps[None]:
    return release_lock(claim, f"request:{digest}")


def _bounds(search: DelayedSearch, after: str) -> tuple[bytes, bytes]:
    low = payload.dated(search.start or 0, b"")
    high = b"\xff" if search.end is None or search.end >= payload.NEVER else payload.dated(search.end, b"")
    if search.only:
        head = search.only[: _REF_SPAN.stop]
        low, high = max(low, head), min(high, head + b"\xff")
    if after:
        place = _PLACE.fullmatch(after)
        if not place:
            raise InvalidValue(f"{after!r:.80} is not a place among the delayed jobs: start the search again")
        low = max(low, payload.dated(int(place[1]), b',"ref":"%b\xff' % place[2].encode()))
    return b"(" + low, b"(" + high
