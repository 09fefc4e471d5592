"""Keeps a loop's log readable while something it needs is down."""

import logging
import time

from duetime.errors import DuetimeError

RETRY_AFTER_S = 0.25
_REPEAT_AFTER_S = 60


class Outage:
    def __init__(self, log: logging.Logger, activity: str) -> None:
        self._log = log
        self._activity = activity
        self._reported_at: float | None = None

    def report(self, error: Exception) -> None:
        now = time.monotonic()
        if self._reported_at is None or now - self._reported_at > _REPEAT_AFTER_S:
            self._reported_at = now
            unexpected = None if isinstance(error, DuetimeError) else error
            self._log.error("Cannot %s, and will keep trying: %s", self._activity, error, exc_info=unexpected)

    def end(self) -> None:
        if self._reported_at is not None:
            self._reported_at = None
            self._log.info("Can %s again", self._activity)
