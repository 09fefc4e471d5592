"""Fires the entries that are due. All that matters is in Redis, so any daemon can take over at any moment."""

import logging
import time
from collections import deque

from duetime import Duetime
from duetime.firing import plan
from duetime.storage import entries
from duetime.storage.entries import Coming, Firing
from duetime.storage.stored_entry import StoredEntry
from duetime.timing.moments import to_datetime

log = logging.getLogger("duetime.daemon")
_RUNS_PER_CALL = 150
_LOGGED_ONE_BY_ONE = 20
_PLAN_AHEAD_S = 3  # when more than a batch of entries share a due time
_PLANS_KEEP_S = 5  # after that, some of their due times may count as missed

Batch = list[tuple[StoredEntry, Firing]]


class Scheduler:
    """A plan made ahead is only a saving: like any other, it fires nothing if its entry has changed."""

    def __init__(self, app: Duetime) -> None:
        self._app = app
        self._ahead: deque[Batch] = deque()
        self._ahead_due = self._ahead_count = 0
        self._ahead_at = 0.0

    def fire_due(self) -> float | None:
        """Do one batch of work. Return the seconds until there is more, if there will be."""
        late_s = time.monotonic() - self._ahead_at
        if late_s > _PLANS_KEEP_S:
            self._ahead.clear()
        if self._ahead and late_s >= 0:
            return self._fire(self._ahead.popleft(), self._ahead_due)
        due, coming = self._app.run(entries.read_due())
        if not due:
            return coming and self._plan_ahead(coming)
        batch: Batch = []
        runs = 0
        for stored in due:
            batch.append((stored, _planned(stored, self._app.env)))
            runs += len(batch[-1][1].runs)
            if runs >= _RUNS_PER_CALL:
                break
        return self._fire(batch)

    def _fire(self, batch: Batch, not_before: int = 0) -> float:
        _log(batch, self._app.run(entries.fire([firing for _, firing in batch], not_before)))
        return 0

    def _plan_ahead(self, coming: Coming) -> float:
        if coming.entries <= entries.DUE_PAGE or coming.wait_s > _PLAN_AHEAD_S:
            return coming.wait_s
        if coming.due != self._ahead_due:
            self._ahead.clear()
            self._ahead_due, self._ahead_count = coming.due, 0
        self._ahead_at = time.monotonic() + coming.wait_s
        page = self._app.run(entries.read_coming(coming.due, self._ahead_count))
        if not page:
            return max(0, self._ahead_at - time.monotonic())
        for stored in page:
            stored.read_ms = coming.due
        self._ahead.append([(stored, _planned(stored, self._app.env)) for stored in page])
        self._ahead_count += len(page)
        return 0


def _planned(stored: StoredEntry, env: str | None) -> Firing:
    try:
        return plan(stored, env)
    except Exception as error:  # one entry must never stop the others
        stored.entry, stored.error = None, f"{type(error).__name__}: {error}"
        return plan(stored, env)


def _log(batch: Batch, queued: list[bytes]) -> None:
    level = logging.INFO if len(queued) <= _LOGGED_ONE_BY_ONE else logging.DEBUG
    ids = set(queued) if log.isEnabledFor(level) else set()
    if level == logging.DEBUG:
        log.info("Queued %d runs", len(queued))
    for stored, firing in batch:
        if stored.entry is None:
            log.error(
                "The entry is broken, and will not fire: %s", stored.error, extra={"entry": stored.name}
            )
            continue
        for outcome, first, last, count, reason in firing.skipped:
            if outcome == "missed":
                span = to_datetime(first), to_datetime(last), reason and f": {reason}"
                log.warning(
                    "Missed %d due times, from %s to %s%s", count, *span, extra={"entry": stored.name}
                )
        for due, id in firing.runs if ids else ():
            if id.encode() in ids:
                fields = {"entry": stored.name, "job": stored.entry.job, "queue": stored.queue, "job_id": id}
                log.log(level, "Queued the run due at %s", to_datetime(due).isoformat(), extra=fields)
