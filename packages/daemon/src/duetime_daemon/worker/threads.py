"""Runs `def` jobs."""

import ctypes
import threading
import time
from contextvars import copy_context
from typing import Any

from duetime.running import timeout
from duetime.storage.work import Outcome
from duetime_daemon.event_loop import Abandoned
from duetime_daemon.worker.pool import Held, Pool


class _Interrupt(BaseException):
    """Raised in a job's thread at its timeout. `except Exception` does not catch it."""


def _raise_in(thread: int, error: type[BaseException] | None) -> None:
    """None withdraws an exception that has not yet been raised."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error and ctypes.py_object(error))


class ThreadPool(Pool):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._work = threading.Condition()
        self._closed = False
        self._timing = threading.Lock()  # an interrupt must never land outside its own job
        self._timed: dict[int, tuple[int, Held]] = {}  # by lane: the thread and its job
        self._interrupted: set[bytes] = set()
        self._abandoned: set[int] = set()
        self._context = copy_context()  # what start hooks set is seen by every job
        for lane in self._lanes:
            self._add_thread(lane)

    def interrupt(self, lane: int) -> None:
        with self._timing:
            thread, held = self._timed.get(lane, (0, None))
            if held and held[0] not in self._interrupted and lane in self._board.late():
                self._interrupted.add(held[0])
                _raise_in(thread, _Interrupt)

    def abandon(self, lane: int) -> Held | None:
        """Give up on a stuck thread, and put another in its place."""
        with self._timing:
            thread, held = self._timed.pop(lane, (0, None))
            if held:
                self._abandoned.add(thread)
                self._board.clear(lane)
                self.load -= 1
                self._add_thread(lane)
        return held

    def close(self) -> None:
        self._closed = True
        self._start(len(self._lanes))

    def _add_thread(self, lane: int) -> None:
        threading.Thread(target=self._work_on, args=[lane], name=f"duetime-job-{lane}", daemon=True).start()

    def _start(self, count: int) -> None:
        with self._work:
            self._work.notify(count)

    def _work_on(self, lane: int) -> None:
        while not self._closed:
            try:
                held = self.waiting.popleft()
            except IndexError:
                with self._work:
                    if not self.waiting and not self._closed:
                        self._work.wait()
                continue
            try:
                self._finish(held, self._context.copy().run(self._run, held, lane))
            except Abandoned:
                return

    def _run(self, held: Held, lane: int) -> Outcome | None:
        job, definition = held[2], held[3]
        if self._running.has_expired(job, definition):
            return self._app.run(self._running.expired(job))
        started = time.monotonic()
        try:
            if definition is None or definition.timeout_ms is None:
                return self._returned(held, self._running.call(job, definition), started)
            return self._returned(held, self._call_timed(held, lane, definition.timeout_ms / 1000), started)
        except Abandoned:
            raise
        except BaseException as error:
            return self._app.run(self._raised(held, error, started))

    def _call_timed(self, held: Held, lane: int, seconds: float) -> Any:
        slot, _, job, definition, *_ = held
        ours = threading.get_ident(), held
        error: BaseException | None = None
        try:
            try:
                self._timed[lane] = ours
                self._board.post(lane, seconds, slot)
                result = self._running.call(job, definition)
            finally:
                self._end_timing(lane, ours)
        except BaseException as raised:
            error = raised
            self._end_timing(lane, ours)  # the interrupt may have landed in the first attempt
        if slot in self._interrupted:  # even if the job caught it
            self._interrupted.remove(slot)
            if ours[0] in self._abandoned:
                self._abandoned.remove(ours[0])
                raise Abandoned
            raise timeout(definition).with_traceback(error.__traceback__ if error else None)
        if error:
            raise error
        return result

    def _end_timing(self, lane: int, ours: tuple[int, Held]) -> None:
        with self._timing:
            if ours[1][0] in self._interrupted:
                _raise_in(ours[0], None)
            if self._timed.get(lane) is ours:
                del self._timed[lane]
                self._board.clear(lane)
