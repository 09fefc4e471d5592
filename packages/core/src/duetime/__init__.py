"""Delayed jobs and recurring schedules on Redis."""

from duetime import testing
from duetime.app import Duetime
from duetime.errors import (
    DuetimeError,
    InvalidArguments,
    InvalidValue,
    JobTimeout,
    OutcomeUnknown,
    RedisFull,
    ScheduleError,
    StorageError,
    Unavailable,
    UnknownEntry,
    UnknownJob,
    WorkerDied,
)
from duetime.job import Job
from duetime.record import JobRecord
from duetime.retrying import Again, Backoff, Fail, Retry
from duetime.running import current_job

__version__ = "0.1.0"
__all__ = [
    "Again",
    "Backoff",
    "Duetime",
    "DuetimeError",
    "Fail",
    "InvalidArguments",
    "InvalidValue",
    "Job",
    "JobRecord",
    "JobTimeout",
    "OutcomeUnknown",
    "RedisFull",
    "Retry",
    "ScheduleError",
    "StorageError",
    "Unavailable",
    "UnknownEntry",
    "UnknownJob",
    "WorkerDied",
    "current_job",
    "testing",
]
