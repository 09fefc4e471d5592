"""The one event loop on which a process runs its `async def` jobs and hooks."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

import uvloop

from duetime import Duetime
from duetime.awaiting import HomeLoop, home_loop


class Abandoned(BaseException):
    """Ends a thread or task that came back after it had been given up."""


class EventLoop:
    """Within its block, blocking code awaits on it. It starts on first use, in a thread of its own."""

    def __init__(self, app: Duetime) -> None:
        self._app = app
        self._changing = threading.RLock()
        self._runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
        self._closing = asyncio.Event()
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, name="duetime-loop", daemon=True)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        with self._changing:
            if self._thread.ident is None:
                self._loop = self._runner.get_loop()
                self._loop.set_exception_handler(_report)
                self._thread.start()
            return self._loop

    def __enter__(self) -> Self:
        self._token = home_loop.set(HomeLoop(os.getpid(), self._submit))
        return self

    def __exit__(self, *exception: object) -> None:
        """Cancel what still runs."""
        home_loop.reset(self._token)
        with self._changing:
            self._is_closed = True
        if self._thread.is_alive():
            with suppress(RuntimeError):  # a job closed it
                self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(1)

    def _submit(self, coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
        async def main() -> Any:
            try:
                async with self._app.around_awaiting():
                    return await coroutine
            except asyncio.CancelledError:
                if self._is_closed:  # which is no failure of the job or hook
                    raise Abandoned from None
                raise

        with self._changing:
            if self._is_closed:
                coroutine.close()
                raise Abandoned
            return asyncio.run_coroutine_threadsafe(main(), self.loop)

    def _run(self) -> None:
        asyncio.set_event_loop(self._loop)
        with self._runner:
            closing = self._loop.create_task(self._closing.wait())
            while not closing.done():
                with suppress(SystemExit, KeyboardInterrupt):  # from a task that a job started
                    self._loop.run_until_complete(closing)


def _report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not isinstance(context.get("exception"), Abandoned):
        loop.default_exception_handler(context)
