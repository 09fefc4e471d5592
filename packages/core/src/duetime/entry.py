"""A schedule entry, as it is stored: which job to queue, with what, and when."""

from typing import Any, Literal

import msgspec

CatchUp = Literal["latest", "none", "all"] | int


class At(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The wall-clock time that an `every` starts from."""

    weekday: int | None = None  # 0 is Sunday
    hour: int | None = None  # None is any hour
    minute: int = 0
    second: int = 0


class Timing(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, cache_hash=True):
    """All that decides an entry's due times, apart from its zone and its anchor.

    Equal meaning gives equal JSON, so the JSON tells whether an edit re-times an entry.
    Exactly one of `cron`, `every` and `months` is set. Durations are in milliseconds.
    """

    cron: str | None = None  # in canonical form: no zone, and every `~` picked
    real_time: bool = False  # the cron's hour or minute is a wildcard, so clock changes move nothing
    every: int | None = None
    months: int | None = None  # calendar months; only with `at`
    at: At | None = None
    first_in: int | None = None
    first_at: int | str | None = None  # epoch milliseconds, or ISO 8601 to be read in the entry's zone
    last_in: int | None = None
    last_at: int | str | None = None
    times: int | None = None
    offset: int = 0  # this entry's share of its `jitter`

    @property
    def follows_zone(self) -> bool:
        """Whether another zone would give other due times."""
        return (
            self.cron is not None
            or self.at is not None
            or isinstance(self.first_at, str)
            or isinstance(self.last_at, str)
        )


class Parameter(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A value that is asked for when an entry is queued by hand."""

    description: str = ""
    default: Any = None


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One named entry of a schedule."""

    name: str
    job: str
    custom_for: str | None = None  # the entry's `class`, when `job` is its `custom_job_class`
    queue: str | None = None
    default_queue: str | None = None  # the file's `queue_name`, which yields to the job's own queue
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    parameters: dict[str, Parameter] = {}
    description: str = ""
    envs: list[str] = []
    timing: Timing | None = None  # None is manual only
    tz: str
    tz_given: bool = True  # False when `tz` is only the zone of the machine that read the entry
    expires_after_ms: int | None = None
    expect_within_ms: int | None = None
    catch_up: CatchUp = "latest"
    overlap: bool = True
    persist: bool = True
    written: dict[str, Any] = {}  # as the user wrote it; `parse_entry` reads it back
    refusal: str | None = None  # why another program's entry cannot be used; it is shown as broken

    def runs_in(self, env: str | None) -> bool:
        """Whether the entry fires in this environment."""
        return not self.envs or env in self.envs
