"""Fires the entries that are due. It keeps no state, so any daemon can take over at any moment."""

import logging

from duetime import Duetime
from duetime.firing import plan
from duetime.storage import entries
from duetime.storage.entries import Firing, StoredEntry
from duetime.timing.moments import to_datetime

log = logging.getLogger("duetime.daemon")
_RUNS_PER_CALL = 300
_LOGGED_ONE_BY_ONE = 20


def fire_due(app: Duetime) -> float | None:
    """Deal with one batch of entries. Return the seconds until more are due, if any will be."""
    due, wait = app.run(entries.read_due())
    batch: list[tuple[StoredEntry, Firing]] = []
    runs = 0
    for stored in due:
        batch.append((stored, _planned(stored, app.env)))
        runs += len(batch[-1][1].runs)
        if runs >= _RUNS_PER_CALL:
            break
    if not batch:
        return wait
    queued = app.run(entries.fire([firing for _, firing in batch]))
    _log(batch, queued)
    return 0


def _planned(stored: StoredEntry, env: str | None) -> Firing:
    try:
        return plan(stored, env)
    except Exception as error:  # one entry must never stop the others
        stored.entry, stored.error = None, f"{type(error).__name__}: {error}"
        return plan(stored, env)


def _log(batch: list[tuple[StoredEntry, Firing]], queued: list[bytes]) -> None:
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
        for outcome, first, last, count in firing.skipped:
            if outcome == "missed":
                span = to_datetime(first), to_datetime(last)
                log.warning("Missed %d due times, from %s to %s", count, *span, extra={"entry": stored.name})
        for due, id in firing.runs if ids else ():
            if id.encode() in ids:
                fields = {"entry": stored.name, "job": stored.entry.job, "queue": stored.queue, "job_id": id}
                log.log(level, "Queued the run due at %s", to_datetime(due).isoformat(), extra=fields)
