"""What threads and coroutines have in common: jobs wait, run, and are collected."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from duetime import Again, Duetime, Job, JobRecord
from duetime.running import Running
from duetime.storage.scripts import Steps
from duetime.storage.work import MAX_CLAIM, Outcome
from duetime_daemon.worker.board import Board

log = logging.getLogger("duetime.worker")

AHEAD_S = 0.01  # a pool claims ahead only what it has shown it can finish in this long
STALE_S = 0.04  # a job that has waited this long is handed back, for an idle thread elsewhere

# A held job: its slot, payload, record and definition; when it was claimed, and how many the pool then had.
Held = tuple[bytes, bytes, JobRecord, "Job[..., Any] | None", float, int]


class Pool:
    """The dispatcher's thread calls the public methods; the pool's own calls the rest."""

    def __init__(
        self, app: Duetime, running: Running, board: Board, lanes: range, ring: Callable[[None], object]
    ) -> None:
        self._app, self._running, self._board, self._lanes, self._ring = app, running, board, lanes, ring
        self._finished: deque[tuple[Held, Outcome | None]] = deque()
        self._logs_each = log.isEnabledFor(logging.DEBUG)
        self.waiting: deque[Held] = deque()
        self.load = 0  # given, and not yet collected
        self._ahead = 0

    @property
    def room(self) -> int:
        return len(self._lanes) + self._ahead - self.load

    @property
    def share(self) -> float:
        """How much of it is busy."""
        return min(1, self.load / len(self._lanes))

    def give(self, jobs: list[Held]) -> None:
        self.load += len(jobs)
        self.waiting.extend(jobs)
        self._start(len(jobs))

    def collect(self) -> list[tuple[Held, Outcome | None]]:
        """Take the finished jobs. An outcome of None is a plain success."""
        finished = [self._finished.popleft() for _ in range(len(self._finished))]
        if finished:
            self.load -= len(finished)
            *_, claimed_at, position = finished[-1][0]
            rate = position / max(time.monotonic() - claimed_at, 1e-6)
            self._ahead = min(int(rate * AHEAD_S), 4 * position, MAX_CLAIM)
        return finished

    def take_back(self, only_if_stale: bool = False) -> list[Held]:
        """Remove the jobs that have not started, last first."""
        taken = []
        try:
            if not only_if_stale or time.monotonic() - self.waiting[0][4] > STALE_S:
                self._ahead = 0
                while True:
                    taken.append(self.waiting.pop())
        except IndexError:
            self.load -= len(taken)
        return taken

    def abandon(self, lane: int) -> Held | None:
        """Give up the stuck job in a lane, if the lane is this pool's."""
        raise NotImplementedError

    def _start(self, count: int) -> None:
        raise NotImplementedError

    def _finish(self, held: Held, outcome: Outcome | None) -> None:
        self._finished.append((held, outcome))
        if not self.waiting:
            self._ring(None)

    def _returned(self, held: Held, result: object, started: float) -> Outcome | None:
        _, stored, job, *_ = held
        if self._logs_each:
            log.debug("Job succeeded in %.1f ms", (time.monotonic() - started) * 1000, extra=job.log_fields())
        if job.permanent_id is None and job.schedule is None and not isinstance(result, Again):
            return None
        return self._running.returned(job, stored, result, time.monotonic() - started)

    def _raised(self, held: Held, error: BaseException, started: float) -> Steps[Outcome]:
        _, stored, job, *_ = held
        return self._running.raised(job, stored, error, time.monotonic() - started)
