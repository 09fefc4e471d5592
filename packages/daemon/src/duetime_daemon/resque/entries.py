"""Entries whose runs go to Resque's workers, which know only a job's class and arguments."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from duetime import Duetime
from duetime.entry import CatchUp, Entry
from duetime.errors import InvalidValue, Problem, ScheduleError
from duetime.schedule_file import Schedule, parse_entry
from duetime.schedule_file.document import MAX_PROBLEMS
from duetime.schedule_file.entries import ENTRY_KEYS, TIMING_KEYS
from duetime.schedule_file.keys import normal_key
from duetime.storage.stored_entry import StoredEntry

log = logging.getLogger("duetime.resque")
CATCH_UP: CatchUp = "none"


class EntryReader(NamedTuple):
    app: Duetime
    default_queue: str | None

    def from_file(self, schedule: Schedule) -> Schedule:
        problems = [
            Problem(f"entry {entry.name!r}: {cause}", schedule.path, schedule.lines.get(entry.name))
            for entry in schedule.entries
            for cause in self._unfit(entry)
        ]
        if problems:
            raise ScheduleError(problems[:MAX_PROBLEMS])
        return replace(schedule, entries=[self._fitted(entry) for entry in schedule.entries])

    def from_json(self, name: str, text: bytes) -> Entry:
        """Read one of `persistent_schedules`, as leniently as Ruby does. Raises InvalidValue."""
        try:
            written = msgspec.json.decode(text, type=dict[str, object])
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise InvalidValue(f"it is not a JSON object: {error}") from None
        known = {normal_key(key): value for key, value in written.items() if normal_key(key) in ENTRY_KEYS}
        if unknown := [key for key in written if normal_key(key) not in ENTRY_KEYS]:
            log.warning("Ignoring unknown keys, as Ruby does: %.200s", unknown, extra={"entry": name})
        known.pop("persist", None)
        if not any(known.get(key) for key in TIMING_KEYS):
            known["never"] = True
        try:
            entry = parse_entry(name, known, tz=self.app.tz, catch_up=CATCH_UP)
        except ScheduleError as error:
            causes = [problem.message.removeprefix(f"entry {name!r}: ") for problem in error.problems]
        else:
            causes = self._unfit(entry)
        if causes:
            raise InvalidValue("; ".join(causes))
        return self._fitted(entry)

    def _unfit(self, entry: Entry) -> list[str]:
        needs_worker = {
            "overlap": not entry.overlap,
            "expect_within": entry.expect_within_ms is not None,
            "expires_after": entry.expires_after_ms is not None,
        }
        causes = [
            f"{key} needs Duetime's worker, as Resque's neither read it nor report back: "
            "remove it, or use `duetime daemon` with `duetime worker`"
            for key, given in needs_worker.items()
            if given
        ]
        if not self._queue(entry):
            causes.append(
                "it has no queue, and a Ruby class cannot be asked for its own: "
                "add `queue`, or give --default-queue"
            )
        return causes

    def _queue(self, entry: Entry) -> str | None:
        job = self.app.jobs.get(entry.job)
        return entry.queue or (job.queue if job else None) or entry.default_queue or self.default_queue

    def _fitted(self, entry: Entry) -> Entry:
        if not entry.queue:
            entry = replace(entry, default_queue=self._queue(entry))
        if entry.custom_for and entry.job == "Resque::Job":  # Ruby's way to say that there is none
            entry = replace(entry, job=entry.custom_for, custom_for=None)
        if entry.custom_for:
            log.warning(
                "Ruby's hooks and `scheduled` methods cannot run here, so the custom_job_class %s "
                "is itself queued, with the entry's arguments",
                entry.job,
                extra={"entry": entry.name},
            )
        # Parameters are merged into keywords, which reach Ruby as one hash too.
        if isinstance(entry.written.get("args"), dict) and not entry.parameters:
            entry = replace(entry, args=[entry.kwargs], kwargs={})
        return entry


def fired_by_ruby(stored: Iterable[StoredEntry], last_runs: dict[str, int]) -> list[str]:
    """The last run that we write is a due time, so never past the cursor. A later one is Ruby's."""
    return [one.name for one in stored if last_runs.get(one.name, 0) > one.cursor]
