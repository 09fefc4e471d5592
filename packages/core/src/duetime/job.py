"""A job's function, with the methods that enqueue it. What they do is in sending.py."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as replaced
from datetime import datetime
from functools import cached_property, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, Unpack

from msgspec import Raw

from duetime.arguments import encode_value
from duetime.errors import InvalidValue, UnknownJob
from duetime.hooks import H, HookDecorators
from duetime.names import check_name
from duetime.retrying import INHERIT, Backoff, Inherit
from duetime.schedules import EntryOptions, entry_mapping, set_entry
from duetime.sending import Dispatch, Options
from duetime.signature import Signature
from duetime.storage.jobs import NOW, When
from duetime.storage.payload import delay_when, moment_when
from duetime.storage.scripts import Steps
from duetime.timing.durations import Duration, delay_ms, duration_ms
from duetime.timing.moments import Moment, moment_ms

if TYPE_CHECKING:
    from duetime.app import Duetime

P = ParamSpec("P")
R = TypeVar("R")
# None only after a veto or from a debounce that is not yet sent, so type checkers need not insist on a test.
JobId = str | Any


class _Sending:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch

    def _using(
        self,
        queue: str | None,
        id: str | None,
        replace: bool | None,
        expires_after: Duration | None,
        meta: object,
    ) -> Dispatch:
        base = self._dispatch
        options = replaced(base.options)
        if queue is not None:
            options.queue = check_name("queue", queue)
        if id is not None:
            options.id = check_name("id", id)
        if replace is not None:
            options.replace = replace
        if expires_after is not None:
            options.expires_after = duration_ms(expires_after)
        if meta is not None:
            if not isinstance(meta, Mapping):
                raise InvalidValue(f"meta= takes a mapping, not {meta!r:.80}")
            options.meta = Raw(encode_value("meta", dict(meta)))
        return Dispatch(base.app, base.name, base.signature, options)

    def _schedule(self, name: str, options: EntryOptions) -> Steps[None]:
        dispatch = self._dispatch
        chosen: dict[str, Any] = {"queue": dispatch.options.queue} if dispatch.options.queue else {}
        return set_entry(
            dispatch.app, name, entry_mapping(dispatch.name, dispatch.options, chosen | {**options})
        )


class Sender(_Sending, Generic[P]):
    """Enqueues one job. Each method's further arguments are the job's."""

    def enqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        """Put the job on its queue now, and return its id."""
        return self._send(NOW, args, kwargs)

    def enqueue_in(self, delay: Duration, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        """Run the job after a delay, and return its id."""
        return self._send(delay_when(delay_ms(delay)), args, kwargs)

    def enqueue_at(self, moment: Moment, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        """Run the job at a moment, and return its id."""
        return self._send(moment_when(moment_ms(moment)), args, kwargs)

    def debounce_in(self, delay: Duration, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        """Move every delayed match to after this delay, or add one if there is none."""
        return self._run(self._dispatch.debounce(delay_when(delay_ms(delay)), args, kwargs))

    def debounce_at(self, moment: Moment, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        """Move every delayed match to this moment, or add one if there is none."""
        return self._run(self._dispatch.debounce(moment_when(moment_ms(moment)), args, kwargs))

    def cancel(self, /, *args: P.args, **kwargs: P.kwargs) -> int:
        """Remove the delayed matches, and return how many."""
        return self._run(self._dispatch.change_matches("cancel", args, kwargs))

    def promote(self, /, *args: P.args, **kwargs: P.kwargs) -> int:
        """Put the delayed matches on their queues now, and return how many."""
        return self._run(self._dispatch.change_matches("promote", args, kwargs))

    def due_times(self, /, *args: P.args, **kwargs: P.kwargs) -> list[datetime]:
        """When the delayed matches are due, earliest first."""
        return self._run(self._dispatch.due_times(args, kwargs))

    def schedule(self, name: str, **entry: Unpack[EntryOptions]) -> None:
        """Set a schedule entry that runs this job."""
        self._run(self._schedule(name, entry))

    def using(
        self,
        *,
        queue: str | None = None,
        id: str | None = None,
        replace: bool | None = None,
        expires_after: Duration | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> "Sender[P]":
        """The same job with other options. With `id` it is unique: adding it again replaces it."""
        return Sender(self._using(queue, id, replace, expires_after, meta))

    @cached_property
    def aio(self) -> "AsyncSender[P]":
        """The same methods, for asyncio."""
        return AsyncSender(self._dispatch)

    def _run(self, steps: Steps[R]) -> R:
        return self._dispatch.app.run(steps)

    def _send(self, when: When, args: Sequence[Any], kwargs: Mapping[str, Any]) -> JobId:
        dispatch = self._dispatch
        draft = dispatch.draft(when, args, kwargs)
        return draft[0] if dispatch.batched(draft) else dispatch.app.run(dispatch.enqueue(draft))


class AsyncSender(_Sending, Generic[P]):
    """`Sender`, for asyncio."""

    async def enqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        return await self._send(NOW, args, kwargs)

    async def enqueue_in(self, delay: Duration, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        return await self._send(delay_when(delay_ms(delay)), args, kwargs)

    async def enqueue_at(self, moment: Moment, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        return await self._send(moment_when(moment_ms(moment)), args, kwargs)

    async def debounce_in(self, delay: Duration, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        return await self._run(self._dispatch.debounce(delay_when(delay_ms(delay)), args, kwargs))

    async def debounce_at(self, moment: Moment, /, *args: P.args, **kwargs: P.kwargs) -> JobId:
        return await self._run(self._dispatch.debounce(moment_when(moment_ms(moment)), args, kwargs))

    async def cancel(self, /, *args: P.args, **kwargs: P.kwargs) -> int:
        return await self._run(self._dispatch.change_matches("cancel", args, kwargs))

    async def promote(self, /, *args: P.args, **kwargs: P.kwargs) -> int:
        return await self._run(self._dispatch.change_matches("promote", args, kwargs))

    async def due_times(self, /, *args: P.args, **kwargs: P.kwargs) -> list[datetime]:
        return await self._run(self._dispatch.due_times(args, kwargs))

    async def schedule(self, name: str, **entry: Unpack[EntryOptions]) -> None:
        await self._run(self._schedule(name, entry))

    def using(
        self,
        *,
        queue: str | None = None,
        id: str | None = None,
        replace: bool | None = None,
        expires_after: Duration | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> "AsyncSender[P]":
        return AsyncSender(self._using(queue, id, replace, expires_after, meta))

    async def _run(self, steps: Steps[R]) -> R:
        return await self._dispatch.app.aio.run(steps)

    async def _send(self, when: When, args: Sequence[Any], kwargs: Mapping[str, Any]) -> JobId:
        dispatch = self._dispatch
        draft = dispatch.draft(when, args, kwargs)
        return draft[0] if dispatch.batched(draft) else await dispatch.app.aio.run(dispatch.enqueue(draft))


class Job(Sender[P], HookDecorators, Generic[P, R]):
    """What `@app.job` returns: still the function, and its sender too."""

    def __init__(
        self,
        app: "Duetime",
        name: str,
        function: Callable[P, R] | None,
        options: Options,
        retry: Backoff | Inherit | None = INHERIT,
        timeout_ms: int | None = None,
    ) -> None:
        if function:
            update_wrapper(self, function, updated=())
        self.signature = Signature(name, function) if function else None
        super().__init__(Dispatch(app, name, self.signature, options))
        self.name, self.function, self.options = name, function, options
        self.queue, self.retry, self.timeout_ms = options.own_queue, retry, timeout_ms
        self.is_async = inspect.iscoroutinefunction(function)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if self.function is None:
            raise UnknownJob(f"{self.name} is defined elsewhere: it can be enqueued here, not called")
        return self.function(*args, **kwargs)

    def check_arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        if self.signature:
            self.signature.check(args, kwargs, may_be_json=True)

    def _add_hook(self, event: str, hook: H) -> H:
        self._dispatch.app.hooks.add(self.name, event, hook)
        return hook

    def __reduce__(self) -> str:
        """Pickle by name, as a function does, for `multiprocessing`."""
        return getattr(self, "__qualname__", self.name)

    def __repr__(self) -> str:
        return f"<Job {self.name}>"
