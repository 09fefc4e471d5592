"""Pages of rows: by position where nothing is searched for, and otherwise in steps that each stay quick."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from werkzeug import Response

from duetime.storage.scripts import Steps
from duetime_web import replies, visit

T = TypeVar("T")
PAGE = 50
FIRST_STEP_SECONDS = 0.025
STEP_SECONDS = 0.05

# Given a place ("" is the start), gives the place to go on from (None at the end) and what it found.
Search = Callable[[str], Steps[tuple[str | None, list[T]]]]


@dataclass
class Listing:
    rows: Sequence[Any]
    first: int = 0  # how many rows come before these
    total: int | None = None  # unknown in a search
    previous_url: str | None = None
    next_url: str | None = None
    unsearched: str | None = None  # where a search that has not filled its page goes on from
    reached: str = ""  # that place, in words


def by_position(read: Callable[[int, int], Steps[tuple[int, list[T]]]], size: int = PAGE) -> Listing:
    return _paged(lambda skip: visit.run(read(skip, size)), size)


def in_memory(rows: Sequence[T], size: int = PAGE) -> Listing:
    return _paged(lambda skip: (len(rows), rows[skip : skip + size]), size)


def _paged(read: Callable[[int], tuple[int, Sequence[T]]], size: int) -> Listing:
    skip = visit.number("skip")
    total, rows = read(skip)
    if skip and not rows:  # the list has shrunk
        skip = max(0, total - 1) // size * size
        total, rows = read(skip)
    end = skip + len(rows)
    previous_url = visit.here(skip=max(0, skip - size)) if skip else None
    return Listing(rows, skip, total, previous_url, visit.here(skip=end) if end < total else None)


def by_search(search: Search[T], place_of: Callable[[T], str], size: int = PAGE) -> Listing:
    start, shown = visit.place(), min(visit.number("shown"), size)
    wanted = size - shown
    seconds = STEP_SECONDS if is_later_step() else FIRST_STEP_SECONDS
    after, rows = gather(search, start, seconds, wanted + 1)
    if len(rows) > wanted:
        rows = rows[:wanted]
        return Listing(rows, shown, next_url=visit.here(after=place_of(rows[-1]) if rows else start))
    return Listing(rows, shown, unsearched=after)


def gather(search: Search[T], start: str, seconds: float, enough: float) -> tuple[str | None, list[T]]:
    """Search until the time is up or there is enough, but always take one step."""
    deadline = time.monotonic() + seconds
    after, rows = visit.run(search(start))
    while after is not None and len(rows) < enough and time.monotonic() < deadline:
        after, found = visit.run(search(after))
        rows += found
    return after, rows


def is_later_step() -> bool:
    return visit.current.by_htmx and bool(visit.text("shown"))


def show(name: str, listing: Listing, more_context: Callable[[], dict[str, Any]] = dict) -> Response:
    """The whole page, or only the rows that a later step adds to it."""
    if is_later_step():
        return replies.page("step.html", rows_template=f"{name}_rows.html", listing=listing)
    return replies.page(f"{name}.html", listing=listing, **more_context())
