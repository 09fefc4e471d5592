"""The loop of a process that runs jobs: it settles those that ended, claims more, and feeds the pools."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing

from duetime import Duetime
from duetime.running import Running
from duetime.storage import payload, work
from duetime.storage.wakeups import Wakeups
from duetime.storage.work import Outcome
from duetime_daemon.alarm import Alarm
from duetime_daemon.event_loop import EventLoop
from duetime_daemon.outage import RETRY_AFTER_S, Outage
from duetime_daemon.worker.board import NEIGHBOURS_GRACE_S, STUCK_AFTER_S, Board, State
from duetime_daemon.worker.claims import HAND_BACK, Claims
from duetime_daemon.worker.coroutines import CoroutinePool
from duetime_daemon.worker.pool import AHEAD_S, Held, Pool
from duetime_daemon.worker.settings import Settings
from duetime_daemon.worker.threads import ThreadPool

log = logging.getLogger("duetime.worker")

_POLL_S = 0.5  # other programs' jobs come with no wake-up call
_BUSY_TICK_S = 0.05
_SET_ASIDE_S = 1


class Dispatcher:
    """`can_exit` says that the process is ours to end, which is the only way to stop a stuck thread."""

    def __init__(
        self, app: Duetime, settings: Settings, process_id: str, board: Board, can_exit: bool
    ) -> None:
        self._app, self._settings, self._board, self._can_exit = app, settings, board, can_exit
        self._claims = Claims(app, settings, process_id)
        self._running = Running(app, self._claims.now_ms, settings.retry)
        self._alarm = Alarm[str | None]()  # rung with a queue that has jobs, or None when a job ends
        self._jobs_left = settings.max_jobs or math.inf
        self._end_by = math.inf
        self._is_retiring = False
        self._look_at = 0.0  # the queues were empty, so not before this
        self._set_aside: dict[str, float] = {}
        self._fed_last: Pool | None = None

    @property
    def holds_jobs(self) -> bool:
        return bool(self._claims.slots)

    def retire(self, within_s: float = math.inf) -> None:
        """Claim no more, and end once the running jobs have. Safe in any thread or signal handler."""
        self._is_retiring = True
        self._end_by = min(self._end_by, time.monotonic() + within_s)
        self._alarm.ring(None)

    def run(self, loop: EventLoop, more_is_coming: Callable[[], bool], on_turn: Callable[[], None]) -> None:
        settings = self._settings
        shared = self._app, self._running, self._board
        self._threads = ThreadPool(*shared, range(settings.threads), self._alarm.ring)
        self._pools: list[Pool] = [self._threads]
        self._coroutines = None
        definitions = [*self._app.jobs.values(), *self._app.forwards.values()]
        if any(definition.is_async for definition in definitions):
            lanes = range(settings.threads, settings.threads + settings.concurrency)
            self._coroutines = CoroutinePool(loop.loop, *shared, lanes, self._alarm.ring)
            self._pools.append(self._coroutines)
        self._has_timeouts = any(definition.timeout_ms for definition in definitions)
        self._board.state = State.WORKING
        wakeups = Wakeups(self._app.client, "queue", self._on_wakeup)
        with closing(self._threads):
            self._loop(more_is_coming, on_turn)
        wakeups.stop()
        if self._coroutines:
            self._coroutines.close()

    def _on_wakeup(self, queue: str) -> None:
        if not queue or self._settings.serves(queue):
            self._alarm.ring(queue)

    def _loop(self, more_is_coming: Callable[[], bool], on_turn: Callable[[], None]) -> None:
        outage = Outage(log, "claim or settle jobs")
        while True:
            on_turn()
            self._collect()
            stuck = self._enforce_timeouts() if self._has_timeouts else 0
            was_idle = sum(pool.load for pool in self._pools) <= stuck
            is_last_turn = time.monotonic() > self._end_by
            try:
                wait, ran_dry = self._exchange(look_now=self._settings.burst and was_idle)
                outage.end()
                if was_idle and self._claims.is_settled:
                    if self._is_retiring and len(self._claims.slots) <= stuck:
                        return
                    if self._settings.burst and ran_dry and not self._claims.slots and not more_is_coming():
                        return
            except Exception as error:
                outage.report(error)
                time.sleep(RETRY_AFTER_S)
                wait = 0
            if is_last_turn and (self._claims.is_settled or time.monotonic() > self._end_by + 1):
                return
            for queue in self._alarm.sleep(wait):
                if queue is not None:
                    self._look_at = 0
                    self._claims.heard_of(queue)

    def _collect(self) -> None:
        claims = self._claims
        for pool in self._pools:
            for held, outcome in pool.collect():
                if outcome is None:
                    claims.successes.append(held[0])
                else:
                    claims.outcomes.append((held[0], outcome))
            for held in pool.take_back(only_if_stale=not self._is_retiring):
                claims.outcomes.append((held[0], HAND_BACK))
                self._jobs_left += 1
        if self._jobs_left <= 0 and not any(pool.waiting for pool in self._pools):
            self.retire()
        if self._is_retiring:
            self._board.share = max(pool.share for pool in self._pools)
            if self._board.state is State.WORKING:
                self._board.state = State.RETIRING

    def _exchange(self, look_now: bool) -> tuple[float, bool]:
        """Return how long to sleep, and whether the queues were found empty."""
        claims, now = self._claims, time.monotonic()
        wanted, skipped = self._wanted(now)
        ran_dry = False
        if not claims.is_settled or (wanted and (look_now or now >= self._look_at)):
            claim = claims.exchange(wanted, skipped)
            self._distribute(claim.held)
            ran_dry = claim.ran_dry
            if ran_dry:
                self._look_at = now + _POLL_S
            if not claims.is_settled or (not ran_dry and self._wanted(now)[0]):
                return 0, ran_dry
        if any(pool.waiting for pool in self._pools):
            return AHEAD_S, ran_dry
        return (_BUSY_TICK_S if claims.slots else max(AHEAD_S, min(_POLL_S, self._look_at - now))), ran_dry

    def _wanted(self, now: float) -> tuple[int, set[str]]:
        """How many jobs to claim, and from which queues not to."""
        if self._is_retiring or self._jobs_left <= 0:
            return 0, set()
        if self._settings.kind == "alone":
            return int(not any(pool.load for pool in self._pools)), set()
        # A claim may bring either kind of job. So ask for what the pool in use can take; and while one pool
        # is full, feed the other a job at a time, avoiding the queues that last gave the wrong kind.
        rooms = [pool.room for pool in self._pools if pool.load or pool is self._fed_last] or [
            self._threads.room
        ]
        if min(rooms) > 0:
            self._set_aside.clear()
            return int(min(*rooms, work.MAX_CLAIM, self._jobs_left)), set()
        if any(pool.waiting for pool in self._pools) or all(pool.room <= 0 for pool in self._pools):
            return 0, set()
        return 1, {queue for queue, until in self._set_aside.items() if until > now}

    def _distribute(self, claimed: list[tuple[bytes, bytes]]) -> None:
        now, threads, coroutines = time.monotonic(), self._threads, self._coroutines
        for_threads: list[Held] = []
        for_coroutines: list[Held] = []
        definition_of, isolates = self._running.definition, self._settings.kind != "alone"
        for slot, stored in claimed:
            try:
                job, stored = work.open_job(slot, stored)
            except payload.DECODING_ERRORS as error:
                log.error("Moved something that is not a job to the failed list: %s", error)
                self._claims.outcomes.append((slot, work.not_a_job(slot, error)))
                continue
            if job.alone and isolates and not job.verdict:
                self._claims.outcomes.append((slot, Outcome("isolate")))
                continue
            definition = definition_of(job)
            if coroutines and definition and definition.is_async:
                for_coroutines.append(
                    (slot, stored, job, definition, now, coroutines.load + len(for_coroutines) + 1)
                )
            else:
                for_threads.append((slot, stored, job, definition, now, threads.load + len(for_threads) + 1))
        for pool, jobs in ((threads, for_threads), (coroutines, for_coroutines)):
            if pool and jobs:
                if pool.room <= 0:
                    self._set_aside[jobs[0][2].queue] = now + _SET_ASIDE_S
                self._jobs_left -= len(jobs)
                self._fed_last = pool
                pool.give(jobs)

    def _enforce_timeouts(self) -> int:
        """Return how many jobs are stuck."""
        for lane in self._board.late():
            self._threads.interrupt(lane)
        stuck = self._board.late(by_s=STUCK_AFTER_S)
        if not self._can_exit:
            for held in filter(None, [pool.abandon(lane) for pool in self._pools for lane in stuck]):
                log.error("A job is stuck past its timeout: it is given up", extra=held[2].log_fields())
                marked = payload.rewritten(held[1], {"verdict": "timeout"})
                self._claims.outcomes.append((held[0], Outcome("hand_back", body=marked)))
            return 0
        if stuck and self._board.state is not State.STUCK:
            self._board.state = State.STUCK
            self.retire(NEIGHBOURS_GRACE_S)
        return len(stuck)
