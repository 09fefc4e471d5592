"""The Schedule tab."""

from collections.abc import Callable

import msgspec
from flask import Blueprint
from werkzeug import Response

from duetime import InvalidValue
from duetime.storage import browsing, entries
from duetime.storage.scripts import Steps
from duetime.storage.stored_entry import StoredEntry
from duetime.timing.describe import expression
from duetime_web import listing, typed, visit

STRIP_ROWS = 16
_SEARCH_STEP = 100
blueprint = Blueprint("schedule", __name__)


def _is_failing(stored: StoredEntry) -> bool:
    settled = (run.outcome for run in stored.history if run.outcome in ("succeeded", "failed", "retrying"))
    return next(settled, "succeeded") != "succeeded"


STATES: dict[str, Callable[[StoredEntry], bool]] = {
    "failing": _is_failing,
    "overdue": lambda stored: stored.overdue_since(visit.current.env) is not None,
    "paused": lambda stored: stored.paused,
    "manual": lambda stored: stored.entry is not None and stored.entry.timing is None,
    "broken": lambda stored: stored.entry is None,
}


@blueprint.get("/schedule")
def index() -> Response:
    start, end = typed.time_range()
    tests = _tests(start, end)

    def search(after: str) -> Steps[tuple[str | None, list[StoredEntry]]]:
        history = STRIP_ROWS if visit.text("state") == "failing" else 0
        page = yield from entries.read_range("", after or None, _SEARCH_STEP, history)
        found = [stored for stored in page if all(test(stored) for test in tests)]
        return page[-1].name if len(page) == _SEARCH_STEP else None, found

    if tests:
        found = listing.by_search(search, lambda stored: stored.name)
        found.rows = visit.run(entries.read_named([stored.name for stored in found.rows], STRIP_ROWS))
    else:
        found = listing.by_position(_read_page)
    return listing.show("schedule", found, lambda: {"states": STATES, "start": start, "end": end})


def fires_here(stored: StoredEntry, env: str | None) -> bool:
    return stored.entry is not None and not stored.paused and stored.entry.runs_in(env)


def _read_page(skip: int, count: int) -> Steps[tuple[int, list[StoredEntry]]]:
    total, names = yield from browsing.page_entry_names("name", skip, count)
    return total, (yield from entries.read_named(names, STRIP_ROWS))


def _tests(start: int | None, end: int | None) -> list[Callable[[StoredEntry], bool]]:
    tests = []
    if state := visit.text("state"):
        if state not in STATES:
            raise InvalidValue(f"state must be one of {', '.join(STATES)}")
        tests.append(STATES[state])
    if start or end:
        tests.append(lambda stored: _is_due_between(stored, start, end))
    if terms := typed.search_terms():
        tests.append(lambda stored: typed.holds_terms(terms, stored.name, stored.queue, *_texts(stored)))
    return tests


def _is_due_between(stored: StoredEntry, start: int | None, end: int | None) -> bool:
    times = stored.due_times if fires_here(stored, visit.current.env) else None
    due = times.after(max((start or 0) - 1, stored.read_ms)) if times else None
    return due is not None and (end is None or due < end)


def _texts(stored: StoredEntry) -> list[str | None]:
    entry = stored.entry
    if entry is None:
        return []
    arguments = msgspec.json.encode([entry.args, entry.kwargs]).decode()
    return [entry.job, entry.custom_for, entry.description, expression(entry), arguments]
