"""Keeps leases alive, and watches over those of others."""

import logging
import time
from collections.abc import Callable, Iterable

from duetime import Duetime
from duetime.health import eviction_warning
from duetime.storage import processes
from duetime.storage.processes import Process, Renewal
from duetime.storage.totals import read_totals
from duetime_daemon.recovery import recover_lapsed

# After an outage every lease has run out. Their holders get this long to renew before they are given up.
_SETTLE_S = 3


class Heartbeat:
    """`restore` puts back what this process stored, should Redis lose everything."""

    def __init__(
        self, app: Duetime, log: logging.Logger, lease_ms: int, restore: Callable[[], None] = lambda: None
    ) -> None:
        self._app, self._log, self._lease_ms, self._restore = app, log, lease_ms, restore
        self._born: bytes | None = None
        self._in_touch_since = self._last_beat = -float("inf")

    def begin(self, *, recover_now: bool) -> None:
        """The first contact with Redis. It raises if there is none."""
        renewal = self.beat([])
        if warning := eviction_warning(self._app.run(read_totals())):
            self._log.error(warning)
        if recover_now:
            recover_lapsed(self._app, renewal.lapsed)

    def beat(self, alive: Iterable[Process]) -> Renewal:
        started = time.monotonic()
        try:
            renewal = self._app.run(processes.renew_leases(alive, self._lease_ms))
        except Exception:
            self._last_beat = -float("inf")
            raise
        if time.monotonic() - self._last_beat > _SETTLE_S:
            self._in_touch_since = time.monotonic()
        self._last_beat = started
        if renewal.born != self._born:
            if self._born is not None:
                self._log.error(
                    "Redis has lost its data: delayed jobs, queues and entries set through the API are gone. "
                    "Check its persistence settings."
                )
                self._restore()
            publish_jobs(self._app)
            self._born = renewal.born
        if started - self._in_touch_since > _SETTLE_S:
            recover_lapsed(self._app, renewal.lapsed)
        return renewal


def publish_jobs(app: Duetime) -> None:
    """Tell processes without the code each job's queue, and whether it must come here for its hooks."""
    queues = {name: None for name in app.hooks.by_job if name} | {n: job.queue for n, job in app.jobs.items()}
    if queues:
        app.run(
            processes.publish_jobs([(n, queue, app.hooks.affect_queueing(n)) for n, queue in queues.items()])
        )
