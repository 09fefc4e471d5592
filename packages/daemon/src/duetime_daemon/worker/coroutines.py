"""Runs `async def` jobs, concurrently, on the process's event loop."""

import asyncio
import time
from contextvars import copy_context
from typing import Any

from duetime.running import timeout
from duetime.storage.work import Outcome
from duetime_daemon.event_loop import Abandoned
from duetime_daemon.worker.pool import Held, Pool


class CoroutinePool(Pool):
    def __init__(self, loop: asyncio.AbstractEventLoop, *args: Any) -> None:
        super().__init__(*args)
        self._loop = loop
        self._free_lanes = list(self._lanes)
        self._tasks: dict[int, asyncio.Task[None]] = {}  # the loop itself holds tasks only weakly
        # By slot. Whoever removes a job from here, its task or `abandon`, settles it.
        self._timed: dict[bytes, tuple[int, asyncio.Timeout, Held]] = {}
        self._abandoned: set[asyncio.Task[None]] = set()
        self._unstarted = 0
        self._closed = False
        self._is_blocked = False
        self._context = copy_context()

    @property
    def room(self) -> int:
        return 0 if self._is_blocked else super().room

    def take_back(self, only_if_stale: bool = False) -> list[Held]:
        taken = super().take_back(only_if_stale)
        if taken:  # a job may be blocking the loop: claim no more until it turns again
            self._is_blocked = True
            self._loop.call_soon_threadsafe(self._unblock)
        return taken

    def abandon(self, lane: int) -> Held | None:
        """Give up on a job that outlived its cancellation, and free its lane."""
        for slot, (its_lane, limit, held) in self._timed.copy().items():
            if its_lane == lane and limit.expired() and self._timed.pop(slot, None) is not None:
                self._board.clear(lane)
                self.load -= 1
                self._loop.call_soon_threadsafe(self._take_lane_back, lane)
                return held
        return None

    def close(self) -> None:
        self._closed = True

    def _take_lane_back(self, lane: int) -> None:
        self._abandoned.add(task := self._tasks.pop(lane))
        task.add_done_callback(self._abandoned.discard)
        self._free_lanes.append(lane)
        self._add_tasks()

    def _start(self, count: int) -> None:
        self._loop.call_soon_threadsafe(self._add_tasks)

    def _unblock(self) -> None:
        self._is_blocked = False
        self._ring(None)

    def _add_tasks(self) -> None:
        while self._free_lanes and self._unstarted < len(self.waiting):
            self._unstarted += 1
            lane = self._free_lanes.pop()
            self._tasks[lane] = asyncio.Task(
                self._work_on(lane), loop=self._loop, context=self._context.copy()
            )

    async def _work_on(self, lane: int) -> None:
        # The job is taken only now, so that it can be handed back while another blocks the loop.
        self._unstarted -= 1
        try:
            held = self.waiting.popleft()
        except IndexError:
            pass
        else:
            try:
                self._finish(held, await self._run(held, lane))
            except Abandoned:
                return
        self._free_lanes.append(lane)
        self._add_tasks()

    async def _run(self, held: Held, lane: int) -> Outcome | None:
        job, definition = held[2], held[3]
        if self._running.has_expired(job, definition):
            return await self._app.aio.run(self._running.expired(job))
        started = time.monotonic()
        try:
            if definition is None or definition.timeout_ms is None:
                return self._returned(held, await self._running.call_async(job, definition), started)
            return self._returned(
                held, await self._call_timed(held, lane, definition.timeout_ms / 1000), started
            )
        except BaseException as error:
            if self._closed or isinstance(error, Abandoned):  # it will be, or was, handed back
                raise
            return await self._app.aio.run(self._raised(held, error, started))

    async def _call_timed(self, held: Held, lane: int, seconds: float) -> Any:
        slot, _, job, definition, *_ = held
        self._board.post(lane, seconds, slot)
        limit = asyncio.timeout(seconds)
        self._timed[slot] = lane, limit, held
        try:
            async with limit:
                result = await self._running.call_async(job, definition)
        except BaseException as error:
            if limit.expired():
                raise timeout(definition).with_traceback((error.__cause__ or error).__traceback__) from None
            raise
        finally:
            if not self._timed.pop(slot, None):
                raise Abandoned
            self._board.clear(lane)
        if limit.expired():  # it caught its cancellation
            raise timeout(definition)
        return result
