"""How a job asks to run again, or not to."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from typing import Any

from duetime.errors import DuetimeError, InvalidValue
from duetime.storage.payload import delay_when, moment_when
from duetime.timing.durations import Duration, delay_ms, duration_ms
from duetime.timing.moments import Moment, moment_ms

_JITTER = 0.1


class Inherit(Enum):
    """The default of `retry=`, where None means never."""

    INHERIT = "inherit"


INHERIT = Inherit.INHERIT


@dataclass(frozen=True)
class Backoff:
    """When a failed job is tried again. `attempts` counts the first run; None is for ever."""

    attempts: int | None = 20
    min_delay: Duration = "5s"
    max_delay: Duration = "1000s"
    multiplier: float = 1.5

    def __post_init__(self) -> None:
        if self.attempts is not None and (type(self.attempts) is not int or self.attempts < 1):
            raise InvalidValue(f"attempts must be 1 or more, or None for ever, not {self.attempts!r}")
        if not self.multiplier >= 1:
            raise InvalidValue(f"multiplier must be 1 or more, not {self.multiplier!r}")
        delay_when(duration_ms(self.min_delay))
        delay_when(duration_ms(self.max_delay))

    def allows(self, retries: int) -> bool:
        """Whether a job may be retried after failing with this many retries behind it."""
        return self.attempts is None or retries + 1 < self.attempts

    def delay_ms(self, retries: int) -> int:
        shortest = duration_ms(self.min_delay)
        longest = duration_ms(self.max_delay)
        if longest < shortest:  # the bound that was left at its default yields
            shortest = longest = longest if self.min_delay == Backoff.min_delay else shortest
        try:
            delay = min(longest, shortest * float(self.multiplier) ** retries)
        except OverflowError:
            delay = longest
        return round(min(longest, max(shortest, delay * random.uniform(1 - _JITTER, 1 + _JITTER))))


def check_retry(retry: Backoff | Inherit | None) -> None:
    if not isinstance(retry, Backoff | Inherit | None):
        raise InvalidValue(f"retry= takes Backoff(attempts=...), or None for never, not {retry!r}")


def _when(after: Duration | None, at: Moment | None) -> int | None:
    if after is not None and at is not None:
        raise InvalidValue("give after= or at=, not both")
    if at is not None:
        return moment_when(moment_ms(at))
    return None if after is None else delay_when(delay_ms(after))


class Again:
    """Return this from a job to run it again, with new arguments if any are given."""

    def __init__(
        self,
        after: Duration | None = None,
        *,
        at: Moment | None = None,
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        when = _when(after, at)
        if when is None:
            raise InvalidValue("Again needs after= or at=")
        if not isinstance(args, list | tuple | None):
            raise InvalidValue(f"args= takes a list, not {args!r:.80}: for keywords use kwargs=")
        self.when, self.args, self.kwargs = when, args, kwargs


class Retry(DuetimeError):
    """Raise this in a job to pick the time of its next attempt."""

    when: int | None = None  # a subclass may have a constructor of its own

    def __init__(self, reason: str = "", *, after: Duration | None = None, at: Moment | None = None) -> None:
        if isinstance(reason, int | float | timedelta | datetime):
            raise InvalidValue(f"Retry's first argument is its reason: give {reason!r} as after= or at=")
        super().__init__(reason)
        self.when = _when(after, at)


class Fail(DuetimeError):
    """Raise this in a job to send it to the failed list with no more attempts."""
