"""Whether all is well. Worked out by the reader, so it holds when every daemon is dead."""

from dataclasses import dataclass
from datetime import datetime

from duetime.names import listed
from duetime.storage import entries
from duetime.storage.lists import Queue, read_lists
from duetime.storage.processes import Fleet, read_fleet
from duetime.storage.scripts import Steps
from duetime.storage.totals import Totals, read_totals
from duetime.timing.durations import SECOND, format_duration

MAX_LAG_MS = 30 * SECOND
MAX_OVERDUE = 200  # reading stops once this many are found


@dataclass(frozen=True)
class Health:
    fleet: Fleet
    totals: Totals
    queues: list[Queue]
    hook_queues: list[Queue]
    overdue: dict[str, datetime]  # entry, and the due time that no success followed
    env: str | None  # the leader's, else the reader's

    @property
    def lag_ms(self) -> int:
        return max(self.totals.delayed_lag_ms, self.totals.entry_lag_ms)

    @property
    def is_firing(self) -> bool:
        """Whether a daemon leads and keeps up."""
        return self.fleet.leader is not None and self.lag_ms <= MAX_LAG_MS

    @property
    def unserved(self) -> list[Queue]:
        return [
            queue
            for queue in self.queues
            if queue.size and not queue.paused and not self.fleet.serves(queue.name)
        ]

    @property
    def problems(self) -> list[str]:
        found = []
        if self.fleet.leader is None:
            found.append("No daemon is leading, so nothing fires: start `duetime daemon`.")
        if self.lag_ms > MAX_LAG_MS:
            found.append(
                f"Due work has waited {format_duration(self.lag_ms // SECOND * SECOND)} to be queued."
            )
        if self.overdue:
            found.append(f"Overdue entries: {listed(list(self.overdue))}.")
        if self.totals.broken_entries:
            found.append(f"Broken entries, to be loaded or set again: {listed(self.totals.broken_entries)}.")
        if self.unserved:
            found.append(
                f"Queues with jobs and no worker: {listed([queue.name for queue in self.unserved])}."
            )
        if waiting := [hooks.name for hooks in self.hook_queues if (hooks.oldest_wait_ms or 0) > MAX_LAG_MS]:
            found.append(
                f"Jobs wait for a worker or daemon that has their hooks: {listed(waiting)}. "
                "If the hooks are gone, run `duetime queue forget-hooks JOB`."
            )
        for refusal in sorted({daemon.refusal for daemon in self.fleet.daemons if daemon.refusal}):
            found.append(f"A daemon refused to reload its schedule, and could not restart with it: {refusal}")
        if warning := eviction_warning(self.totals):
            found.append(warning)
        return found

    @property
    def notices(self) -> list[str]:
        """What is worth knowing, and is normal during a deploy."""
        digests: dict[str, set[str]] = {}
        for daemon in self.fleet.daemons:
            if daemon.digest:
                digests.setdefault(daemon.sources[0].partition(":")[2], set()).add(daemon.digest)
        found = [
            f"The live daemons' schedule files differ (source {source!r}): the last loaded is in force."
            for source, seen in digests.items()
            if len(seen) > 1
        ]
        if len({daemon.env for daemon in self.fleet.daemons}) > 1:
            found.append("The live daemons' environments differ: the leader's is in force.")
        for holder in {daemon.waits_for for daemon in self.fleet.daemons if daemon.waits_for}:
            found.append(
                f"Ruby's resque-scheduler at {holder} holds its lock, so its entries are left to it."
            )
        return found


def read_health(env: str | None) -> Steps[Health]:
    fleet = yield from read_fleet()
    env = fleet.leader.env if fleet.leader else env
    totals = yield from read_totals()
    queues, hook_queues = (yield from read_lists("queue")), (yield from read_lists("hooks"))
    overdue: dict[str, datetime] = {}
    read = 0
    while len(overdue) < MAX_OVERDUE and (page := (yield from entries.read_maybe_overdue(read))):
        read += len(page)
        overdue |= {stored.name: since for stored in page if (since := stored.overdue_since(env))}
    return Health(fleet, totals, queues, hook_queues, overdue, env)


def eviction_warning(totals: Totals) -> str | None:
    """The `volatile` policies are harmless: nothing that matters is stored with an expiry."""
    if not (totals.eviction_policy or "").startswith("allkeys"):
        return None
    return f"Redis may evict jobs (maxmemory-policy {totals.eviction_policy}): set it to noeviction."
