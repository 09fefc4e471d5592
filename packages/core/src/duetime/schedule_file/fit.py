"""Checking a schedule against the jobs that an app has."""

from collections.abc import Mapping
from typing import Any, Protocol

from duetime.entry import Entry
from duetime.errors import InvalidArguments, Problem
from duetime.schedule_file.document import MAX_PROBLEMS
from duetime.schedule_file.keys import suggestion
from duetime.schedule_file.schedule import Schedule


class HasJobs(Protocol):
    @property
    def jobs(self) -> Mapping[str, Any]: ...


def unfit_entries(schedule: Schedule, app: HasJobs) -> list[Problem]:
    """Return a problem for each entry whose job the app lacks, or whose arguments do not fit that job."""
    problems: list[Problem] = []
    for entry in schedule.entries:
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
    kwargs = entry.kwargs
    if entry.timing is None:
        kwargs = kwargs | {name: parameter.default for name, parameter in entry.parameters.items()}
    try:
        job.check_arguments(entry.args, kwargs)
    except InvalidArguments as error:
        return f"args: {error}"
    return None
