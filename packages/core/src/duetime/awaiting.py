"""Awaiting from blocking code: an `async def` hook around a `def` job, for example."""

import os
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
_WAKE_S = 0.05  # a timeout's interrupt reaches a thread only between its waits


class HomeLoop(NamedTuple):
    """The event loop of a worker's process or a daemon. Its `async` clients work on no other."""

    pid: int
    submit: Callable[[Coroutine[Any, Any, Any]], "Future[Any]"]


home_loop: ContextVar[HomeLoop | None] = ContextVar("home_loop", default=None)


async def awaited(awaitable: Awaitable[T]) -> T:
    """For what takes only a coroutine."""
    return await awaitable


def wait_for(awaitable: Awaitable[T]) -> T:
    """Await from blocking code, even inside a running event loop."""
    running = _start(awaitable)
    try:
        return _first_done(running).result()  # type: ignore[no-any-return]
    finally:
        running.cancel()


@contextmanager
def entered(manager: AbstractAsyncContextManager[object]) -> Iterator[None]:
    """`async with`, around a block that stays in its own thread and sees the variables that were set."""
    import asyncio
    from concurrent.futures import Future

    inside, ended = Future[dict[ContextVar[Any], Any]](), Future[BaseException | None]()

    async def hold() -> None:
        outside = copy_context()
        async with manager:
            now = copy_context().items()
            inside.set_result({var: value for var, value in now if outside.get(var, outside) is not value})
            if error := await asyncio.wrap_future(ended):
                raise error

    holding, failure = _start(hold()), None
    try:
        if _first_done(inside, holding) is holding:
            holding.result()
        for variable, value in inside.result().items():
            variable.set(value)
        yield
    except BaseException as error:
        if not inside.done():
            holding.cancel()
            raise
        failure = error
    if ended.set_running_or_notify_cancel():
        ended.set_result(failure)
    _first_done(holding).result()


def _start(awaitable: Awaitable[T]) -> "Future[T]":
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    home = home_loop.get()
    if home and home.pid == os.getpid() and not asyncio._get_running_loop():
        return home.submit(awaited(awaitable))
    context = copy_context()
    context.run(home_loop.set, None)  # it may be the very loop that this call blocks
    thread = ThreadPoolExecutor(1)
    running = thread.submit(context.run, asyncio.run, awaited(awaitable))
    thread.shutdown(wait=False)
    return running


def _first_done(*futures: "Future[Any]") -> "Future[Any]":
    from concurrent.futures import FIRST_COMPLETED, wait

    while not (done := [future for future in futures if future.done()]):
        wait(futures, _WAKE_S, FIRST_COMPLETED)
    return done[0]
