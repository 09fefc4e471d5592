"""Puts a schedule file and the entries declared in code in force, or says what doing so would change."""

import os
import socket
from typing import TYPE_CHECKING

from msgspec.structs import replace

from duetime.arguments import encode_arguments
from duetime.entry import Entry
from duetime.errors import InvalidArguments, Problem, ScheduleError
from duetime.names import check_name
from duetime.storage import entries, processes, resque
from duetime.storage.entries import Changes, Refusal
from duetime.storage.scripts import Steps
from duetime.storage.stored_entry import StoredEntry

if TYPE_CHECKING:
    from duetime.app import Duetime
    from duetime.schedule_file import Schedule

DEFAULT_SOURCE = "default"


class UnrelatedSchedule(ScheduleError):
    """A load would erase the entries of what looks like another live application."""


def file_source(source: str) -> str:
    return f"file:{check_name('source', source)}"


def code_source(app: "Duetime", source: str) -> str:
    return f"code:{source}:{app.module}"


def describe_source(source: str) -> str:
    kind, _, name = source.partition(":")
    names = {"file": f"the schedule file of source {name!r}", "code": f"code in {name.rpartition(':')[2]}"}
    return (names | {"resque": "Resque's persistent_schedules"}).get(kind, "the API")


def declared_entries(app: "Duetime") -> list[Entry]:
    from duetime.schedule_file import parse_entry

    return [parse_entry(name, mapping, tz=app.tz) for name, mapping in app.entries.items()]


def check_storable(schedule: "Schedule | None", others: list[Entry]) -> None:
    """Refuse entries that clash, or that would break only when they came due."""
    listed = schedule.entries if schedule else []
    both = {entry.name for entry in others} & {entry.name for entry in listed}
    causes = dict.fromkeys(both, "is also declared in code: keep one of the two")
    for entry in (*listed, *others):
        try:
            encode_arguments(b"", entry.args, entry.kwargs)
        except InvalidArguments as error:
            causes[entry.name] = f"cannot be queued: {error}"
    if causes:
        raise _refused(schedule, causes)


def load(
    app: "Duetime",
    schedule: "Schedule | None",
    source: str,
    *,
    declared: list[Entry] | None = None,
    reset: bool = False,
    trusted: bool = False,
) -> Steps[Changes]:
    """`trusted` is for a daemon that has loaded before, and so is known to be the same application."""
    file, code = file_source(source), code_source(app, source)
    pairs = [(file, entry) for entry in schedule.entries] if schedule else []
    check_storable(schedule, declared or [])
    pairs += [(code, entry) for entry in declared or ()]

    daemons = (yield from processes.read_fleet()).daemons
    guarded = []
    if schedule and not trusted and _is_used_elsewhere(file, schedule, daemons):
        guarded.append(file)
    if declared and not trusted and any(code in daemon.sources for daemon in daemons):
        guarded.append(code)
    outcome = yield from entries.store(
        pairs,
        app.env,
        replaced=[file] * (schedule is not None) + [code] * (declared is not None),
        guarded=guarded,
        live=[name for daemon in daemons for name in daemon.sources],
        reset=reset,
    )
    return accepted(outcome, schedule)


def accepted(outcome: Changes | Refusal, schedule: "Schedule | None" = None) -> Changes:
    if isinstance(outcome, Changes):
        return outcome
    if outcome.unrelated:
        message = (
            f"these entries share no name with {describe_source(outcome.unrelated)}, which a live daemon "
            "uses, so they are probably another application's: give them their own --source or --namespace, "
            "or stop that daemon"
        )
        raise UnrelatedSchedule([Problem(message, schedule.path if schedule else None)])
    fix = "rename one of the two, or remove that entry first"
    raise _refused(
        schedule, {n: f"belongs to {describe_source(owner)}: {fix}" for n, owner in outcome.owned.items()}
    )


def compare(schedule: "Schedule", source: str, stored: list[StoredEntry]) -> Steps[Changes]:
    """What loading would change, or the error that it would raise."""
    file = file_source(source)
    old = {one.name: one for one in stored}
    owned = {
        e.name: old[e.name].source for e in schedule.entries if e.name in old and old[e.name].source != file
    }
    if owned := {name: owner for name, owner in owned.items() if not resque.is_dynamic(owner)}:
        accepted(Refusal(owned, None), schedule)
    names = {entry.name for entry in schedule.entries}
    changes = Changes(removed=[one.name for one in stored if one.source == file and one.name not in names])
    keeps_none = changes.removed and not any(old[name].source == file for name in names & old.keys())
    if keeps_none and _is_used_elsewhere(file, schedule, (yield from processes.read_fleet()).daemons):
        accepted(Refusal({}, file), schedule)
    for entry in schedule.entries:
        before = old[entry.name].entry if entry.name in old else None
        if before and not entry.tz_given and not before.tz_given:
            entry = replace(entry, tz=before.tz)
        if entry.name not in old:
            changes.added.append(entry.name)
        elif before is None or _timing(before) != _timing(entry):
            changes.retimed.append(entry.name)
        elif before != entry:
            changes.edited.append(entry.name)
    return changes


def _is_used_elsewhere(file: str, schedule: "Schedule", daemons: list[processes.Process]) -> bool:
    """Whether a live daemon loaded this source from another file."""
    here = socket.gethostname(), os.path.abspath(schedule.path) if schedule.path else ""
    return any(file in daemon.sources and (daemon.host, daemon.path) != here for daemon in daemons)


def _timing(entry: Entry) -> object:
    return entry.timing, entry.timing and entry.timing.follows_zone and entry.tz


def _refused(schedule: "Schedule | None", causes: dict[str, str]) -> ScheduleError:
    path, lines = (schedule.path, schedule.lines) if schedule else (None, {})
    return ScheduleError(
        [
            Problem(f"the entry {name!r} {cause}", path, lines.get(name))
            for name, cause in sorted(causes.items())
        ]
    )
