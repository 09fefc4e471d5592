"""Every error that Duetime raises."""

from collections.abc import Sequence
from typing import NamedTuple


class DuetimeError(Exception):
    """The base of all of Duetime's errors."""


class InvalidValue(DuetimeError, ValueError):
    """A duration, moment, name or setting that cannot be used."""


class InvalidArguments(DuetimeError, TypeError, ValueError):
    """A job's arguments do not fit its function, or cannot travel as JSON."""


class UnknownEntry(DuetimeError, LookupError):
    """No schedule entry has this name."""


class UnknownJob(DuetimeError, LookupError):
    """A worker met a job that is not registered on its app."""


class JobTimeout(DuetimeError):
    """A job ran past its timeout."""


class WorkerDied(DuetimeError):
    """A job took its process down with it, repeatedly."""


class StorageError(DuetimeError):
    """Redis refused a request."""


class Unavailable(StorageError):
    """Redis cannot be reached. The request changed nothing."""


class RedisFull(StorageError):
    """Redis is at its memory limit and takes no more jobs."""


class OutcomeUnknown(StorageError):
    """A write was sent and never confirmed: it may or may not have happened.

    `ids` names the jobs in doubt, and `id` the first of them.
    """

    def __init__(self, message: str, ids: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.ids = list(ids)
        self.id = self.ids[0] if self.ids else None


class Problem(NamedTuple):
    """One thing wrong with a schedule. The message gives the cause and the fix."""

    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class ScheduleError(DuetimeError, ValueError):
    """A schedule was refused, and nothing was changed."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
