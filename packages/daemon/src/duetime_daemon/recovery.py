"""Gives back the jobs of a process that is gone. It needs no application code: it only marks them."""

import logging
from collections.abc import Mapping
from typing import Any

from duetime import Duetime
from duetime.names import counted
from duetime.storage import payload, processes, work
from duetime.storage.work import Outcome

log = logging.getLogger("duetime.worker")

ALONE_FROM_DEATH = 2  # the first death is seldom the job's doing, so it does not slow the job's return
MAX_DEATHS = 3
MAX_UNWITNESSED_DEATHS = 6  # when the supervisor went too, the cause is more likely the host

Marks = Mapping[tuple[int, ...], dict[str, Any]]  # by a slot's token and place


def recover(
    app: Duetime,
    process_id: str,
    *,
    max_deaths: int | None = None,
    marks: Marks | None = None,
    if_lapsed: bool = False,
) -> int:
    """Return how many jobs it held. With no `max_deaths` it was stopped, and no job is to blame."""
    held = app.run(work.read_held(process_id, if_lapsed=if_lapsed))
    outcomes = []
    for slot, stored in reversed(held):  # each goes to the front of its list
        marked = (marks or {}).get(work.slot_numbers(slot)[1:], {})
        outcomes.append(
            (slot, Outcome("hand_back", body=_marked(slot, stored, marked, max_deaths, len(held))))
        )
    for start in range(0, len(outcomes), work.MAX_OUTCOMES):
        app.run(work.settle_and_claim(process_id, outcomes=outcomes[start : start + work.MAX_OUTCOMES]))
    app.run(processes.end_lease(process_id))
    return len(held)


def recover_lapsed(app: Duetime, process_ids: list[str]) -> None:
    for process_id in process_ids:
        # It may have come back since its lease was read.
        if count := recover(app, process_id, max_deaths=MAX_UNWITNESSED_DEATHS, if_lapsed=True):
            log.warning("A worker's lease ran out. Queued again: %s", counted(count, "job"))


def _marked(slot: bytes, stored: bytes, marks: dict[str, Any], max_deaths: int | None, held: int) -> bytes:
    """The payload to give back, or nothing if it goes back unchanged."""
    if slot.partition(b" ")[2].startswith(b"hooks:") or not (marks or max_deaths):
        return b""
    try:
        job, stored = work.open_job(slot, stored)
    except payload.DECODING_ERRORS:
        return b""
    if max_deaths:
        deaths = job.deaths + 1
        marks = {"deaths": deaths, "alone": job.alone or deaths >= ALONE_FROM_DEATH or None} | marks
        if deaths >= max_deaths and held == 1:
            marks["verdict"] = "died"
    return payload.rewritten(stored, marks)
