"""One job as it is stored: what `current_job()`, hooks and searches give."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

from duetime.timing.moments import to_datetime


class JobRecord(Struct, kw_only=True):
    """Public: `id`, `name`, `queue`, `args`, `kwargs`, `retries`, `due_at`, `schedule` and `meta`."""

    name: str = field(name="class")
    queue: str
    retries: int = 0
    schedule: str | None = field(default=None, name="entry")
    meta: dict[str, Any] = {}

    at: int  # when it last became, or will become, due
    ref: str  # names this job or, for a permanent id, this generation of it
    permanent_id: str | None = field(default=None, name="id")
    first_due: int | None = None  # on a retry
    expires_after: int | None = None
    custom_for: str | None = None
    repeats: bool = False  # it came from an `Again`
    deaths: int = 0  # of processes that held it, since it last ran to an end
    alone: bool = False  # it must run in a process of its own
    verdict: Literal["timeout", "died"] | None = None  # how its last run ended, if its process could not say
    has_kwargs: bool = field(default=False, name="kw")
    wire_args: list[Any] = field(default_factory=list, name="args")

    @property
    def id(self) -> str:
        return self.permanent_id or self.ref

    @property
    def args(self) -> list[Any]:
        return self.wire_args[:-1] if self.has_kwargs else self.wire_args

    @property
    def kwargs(self) -> dict[str, Any]:
        return self.wire_args[-1] if self.has_kwargs else {}

    @property
    def due_ms(self) -> int:
        return self.first_due or self.at

    @property
    def due_at(self) -> datetime:
        return to_datetime(self.due_ms)

    def log_fields(self) -> dict[str, str]:
        fields = {"job_id": self.id, "job": self.name, "queue": self.queue}
        return fields | {"entry": self.schedule} if self.schedule else fields

    def __repr__(self) -> str:
        arguments = f"args={self.args!r:.200} kwargs={self.kwargs!r:.200}"
        return f"<job {self.name!r} {self.id} {arguments} due {self.due_at}>"
