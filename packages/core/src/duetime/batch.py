"""Jobs gathered in a block and sent in bulk at its end."""

import sys
import threading
from contextvars import Token
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from duetime.storage.jobs import Draft
from duetime.storage.scripts import Steps

if TYPE_CHECKING:
    from duetime.app import Duetime

T = TypeVar("T")


def _current_task() -> object:
    asyncio = sys.modules.get("asyncio")
    return asyncio.current_task() if asyncio and asyncio._get_running_loop() else None


class Batch:
    """Use with `with` or `async with`. It takes only what its own thread or task enqueues."""

    _token: Token["Batch | None"]

    def __init__(self, app: "Duetime") -> None:
        self._app = app
        self.drafts: list[Draft] = []
        # Debounces and after-hooks, each with the number of drafts that come before it.
        self._follow_ups: list[tuple[int, Steps[Any]]] = []
        self._after_hooks: list[Steps[Any]] = []
        self._uncommitted: set[int] = set()  # the ids of drafts and steps that wait on a transaction
        self._thread: int | None = None
        self._task: object = None

    def is_mine(self) -> bool:
        """Tasks and threads inherit the context that names a batch, but not the batch."""
        return self._thread == threading.get_ident() and (self._task is None or self._task is _current_task())

    def add(self, draft: Draft) -> None:
        self.drafts.append(self._tied_to_transaction(draft))

    def add_in_turn(self, steps: Steps[Any]) -> None:
        self._follow_ups.append((len(self.drafts), self._tied_to_transaction(steps)))

    def add_after(self, steps: Steps[Any]) -> None:
        self._after_hooks.append(self._tied_to_transaction(steps))

    def _tied_to_transaction(self, item: T) -> T:
        """A transaction inside the block may roll back while the block goes on."""
        on_commit, uncommitted = self._app.on_commit, self._uncommitted
        if on_commit and on_commit(lambda: uncommitted.discard(id(item))):
            uncommitted.add(id(item))
        return item

    def __enter__(self) -> Self:
        self._thread, self._task = threading.get_ident(), _current_task()
        self._token = self._app.current_batch.set(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self._app.run(self._close(send=kind is None))

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        await self._app.aio.run(self._close(send=kind is None))

    def _close(self, send: bool) -> Steps[None]:
        self._app.current_batch.reset(self._token)
        self._thread = None
        steps = self._send(self.drafts, self._follow_ups, self._after_hooks, self._uncommitted)
        self.drafts, self._follow_ups, self._after_hooks, self._uncommitted = [], [], [], set()
        if send and not self._app.postpone(steps):
            yield from steps

    def _send(
        self,
        drafts: list[Draft],
        follow_ups: list[tuple[int, Steps[Any]]],
        after_hooks: list[Steps[Any]],
        rolled_back: set[int],
    ) -> Steps[None]:
        def kept(items: list[T]) -> list[T]:
            return [item for item in items if id(item) not in rolled_back] if rolled_back else items

        sent = 0
        for position, steps in follow_ups:
            yield from self._app.store.add(kept(drafts[sent:position]))
            if id(steps) not in rolled_back:
                yield from steps
            sent = position
        yield from self._app.store.add(kept(drafts[sent:]))
        for steps in kept(after_hooks):
            yield from steps
