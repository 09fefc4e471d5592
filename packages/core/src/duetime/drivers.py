"""The two ways to run an operation's steps, and the descriptors that make methods of them."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator, Iterator, Sequence
from functools import update_wrapper
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from duetime.errors import InvalidValue
from duetime.storage.scripts import Call, Steps

if TYPE_CHECKING:
    from duetime.app import Duetime

P = ParamSpec("P")
T = TypeVar("T")
# The steps of a search also yield each page of results.
Search = Generator[Call | Awaitable[Any] | list[T], Any, None]


class Blocking:
    def __init__(self, app: "Duetime") -> None:
        self._app = app

    def run(self, steps: Steps[T]) -> T:
        app = self._app
        try:
            request = next(steps)
            while True:
                try:
                    reply = app.client.call(request) if type(request) is Call else app.wait_for(request)  # type: ignore[arg-type]
                except BaseException as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def search(self, steps: Search[T]) -> Iterator[T]:
        while (page := self.run(_next_page(steps))) is not None:
            yield from page


class Awaited:
    def __init__(self, app: "Duetime") -> None:
        self._app = app

    async def run(self, steps: Steps[T]) -> T:
        try:
            request = next(steps)
            while True:
                try:
                    reply = await (self._app.client.call_async(request) if type(request) is Call else request)  # type: ignore[misc]
                except BaseException as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def search(self, steps: Search[T]) -> "AsyncResults[T]":
        return AsyncResults(self, steps)


class AsyncResults(Generic[T]):
    """Results to go through with `async for`, or to `await` as a list."""

    def __init__(self, driver: Awaited, steps: Search[T]) -> None:
        self._driver, self._steps = driver, steps

    async def __aiter__(self) -> AsyncIterator[T]:
        while (page := await self._driver.run(_next_page(self._steps))) is not None:
            for item in page:
                yield item

    def __await__(self) -> Generator[Any, None, list[T]]:
        async def collect() -> list[T]:
            return [item async for item in self]

        return collect().__await__()


def passes(where: Callable[[T], object] | None, item: T) -> bool:
    """A coroutine is always true, so an `async def` predicate would select everything."""
    answer = where is None or where(item)
    if isinstance(answer, Coroutine):
        answer.close()
        raise InvalidValue("where= takes a plain function, not an `async def` one, even under .aio")
    return bool(answer)


def _next_page(search: Search[T]) -> Steps[Sequence[T] | None]:
    request = next(search, None)
    try:
        while request is not None and not isinstance(request, list):
            request = search.send((yield request))
    except StopIteration:
        return None
    return request


Driver = TypeVar("Driver", Blocking, Awaited)


class Api(Generic[Driver]):
    """A group of operations, such as `app.delayed` or `app.aio.delayed`."""

    def __init__(self, app: "Duetime", driver: Driver) -> None:
        self._app = app
        self._driver: Driver = driver


def _bind(steps: Callable[..., Any], api: Any, how: str) -> Any:
    if api is None:
        return steps
    drive = getattr(api._driver, how)
    method = update_wrapper(lambda *args, **kwargs: drive(steps(api, *args, **kwargs)), steps.__get__(api))
    return vars(api).setdefault(steps.__name__, method)


class operation(Generic[P, T]):
    """Makes steps a method that returns their result: at once, or under `.aio` when awaited."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self._steps = steps

    @overload
    def __get__(self, api: Api[Blocking], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, api: Api[Awaited], owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, api: Any, owner: type) -> Any:
        return _bind(self._steps, api, "run")


class search(Generic[P, T]):
    """Makes a search's steps a method that reads the results as they are consumed."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Search[T]]) -> None:
        self._steps = steps

    @overload
    def __get__(self, api: Api[Blocking], owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, api: Api[Awaited], owner: type) -> Callable[P, AsyncResults[T]]: ...
    def __get__(self, api: Any, owner: type) -> Any:
        return _bind(self._steps, api, "search")
