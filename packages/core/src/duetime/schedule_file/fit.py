"""Checking a schedule against the jobs that an app has."""

import re
from collections.abc import Mapping
from typing import Any, Protocol

from duetime.entry import Entry
from duetime.errors import InvalidArguments, Problem
from duetime.schedule_file.document import MAX_PROBLEMS
from duetime.schedule_file.keys import suggestion
from duetime.schedule_file.schedule import Schedule
from duetime.sending import DEFAULT_QUEUE

# Stands for a value whose type is only known when the job runs. A job's check passes what is not JSON.
_ANY_TYPE = object()
_CONVERTIBLE = re.compile(r"-?[0-9]+(\.[0-9]+)?|true|false", re.IGNORECASE)


class HasJobs(Protocol):
    @property
    def jobs(self) -> Mapping[str, Any]: ...
    @property
    def forwards(self) -> Mapping[str, Any]: ...


def unfit_entries(schedule: Schedule, app: HasJobs) -> list[Problem]:
    """Return a problem for each entry whose job the app lacks, or whose arguments do not fit that job."""
    problems: list[Problem] = []
    for entry in schedule.entries:
        own_queue = app.jobs[entry.job].queue if entry.job in app.jobs else None
        if (entry.queue or own_queue or entry.default_queue or DEFAULT_QUEUE) in app.forwards:
            continue
        if entry.job in app.jobs:
            cause = _misfit(entry, app.jobs[entry.job])
        else:
            close = suggestion(entry.job, app.jobs) if len(problems) < MAX_PROBLEMS else None
            cause = f"the app has no job named {entry.job!r}: {close or 'register it, or correct `class`'}"
        if cause:
            problems.append(
                Problem(f"entry {entry.name!r}: {cause}", schedule.path, schedule.lines.get(entry.name))
            )
    return problems


def _misfit(entry: Entry, job: Any) -> str | None:
    kwargs = {name: _loosened(value) for name, value in entry.kwargs.items()}
    if entry.timing is None:
        kwargs |= dict.fromkeys(entry.parameters, _ANY_TYPE)
    try:
        job.check_arguments([_loosened(value) for value in entry.args], kwargs)
    except InvalidArguments as error:
        return f"args: {error}"
    return None


def _loosened(value: object) -> object:
    """`${VAR}` only gives text, and the worker turns "7" into the number that a function asks for."""
    return _ANY_TYPE if isinstance(value, str) and _CONVERTIBLE.fullmatch(value) else value
