"""What enqueueing, debouncing and cancelling do, for one job with one set of options."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from duetime.arguments import encode_arguments
from duetime.record import JobRecord
from duetime.signature import Signature
from duetime.storage import payload
from duetime.storage.jobs import HOOKS_UNKNOWN, NOW, Draft, Handling, Verb, When
from duetime.storage.payload import new_ref
from duetime.storage.scripts import Steps
from duetime.timing.moments import to_datetime

if TYPE_CHECKING:
    from duetime.app import Duetime

DEFAULT_QUEUE = "default"
Args = Sequence[Any]
Kwargs = Mapping[str, Any]


@dataclass(slots=True)
class Options:
    own_queue: str | None = None
    queue: str | None = None  # from `using`, so it also narrows matches
    id: str | None = None
    replace: bool = True
    expires_after: int | None = None
    meta: object = None


class Dispatch:
    def __init__(self, app: "Duetime", name: str, signature: Signature | None, options: Options) -> None:
        self.app, self.name, self.signature, self.options = app, name, signature, options
        self._quoted_name = payload.quoted(name)
        self._head = payload.names(name, options.queue or options.own_queue or DEFAULT_QUEUE, options.id)
        if options.expires_after is not None or options.meta is not None:
            self._head += payload.extras(expires_after=options.expires_after, meta=options.meta)
        self._handling: Handling = (
            "plain" if options.id is None else "replace" if options.replace else "keep",
            "",
        )
        self._handling_now: Handling = self._handling if signature else (self._handling[0], HOOKS_UNKNOWN)

    def draft(self, when: When, args: Args, kwargs: Kwargs) -> Draft:
        if self.signature:
            self.signature.check(args, kwargs)
        arguments, match = encode_arguments(self._quoted_name, args, kwargs)
        ref = new_ref(match)
        return (
            self.options.id or ref.decode(),
            when,
            b',"ref":"%b%b%b' % (ref, self._head, arguments),
            self._handling_now if when is NOW else self._handling,
        )

    def batched(self, draft: Draft) -> bool:
        """Put a job in the caller's batch, if there is one and no hook or transaction has a say."""
        batch = self.app.current_batch.get()
        if batch is None or self.app.hooks.by_job or self.app.on_commit or not batch.is_mine():
            return False
        batch.drafts.append(draft)
        return True

    def enqueue(self, draft: Draft) -> Steps[str | None]:
        app, after_hooks = self.app, None
        if app.hooks.by_job and app.hooks.affect_queueing(self.name):
            if (allowed := (yield from self._before(draft))) is None:
                return None
            draft, after_hooks = allowed
        if (batch := app.current_batch.get()) and batch.is_mine():
            batch.add(draft)
            if after_hooks:
                batch.add_after(after_hooks)
        else:
            steps = _then(app.store.add_one(draft), after_hooks) if after_hooks else app.store.add_one(draft)
            if not (app.on_commit and app.postpone(steps)):
                yield from steps
        return draft[0]

    def debounce(self, when: When, args: Args, kwargs: Kwargs) -> Steps[str | None]:
        draft = self.draft(when, args, kwargs)
        if self.options.id is not None:  # adding an id again already moves it
            return (yield from self.enqueue(draft))
        after_hooks = None
        if self.app.hooks.affect_queueing(self.name):
            if (allowed := (yield from self._before(draft))) is None:
                return None
            draft, after_hooks = allowed
        steps = _then(
            self.app.store.debounce(draft, self._matches(args, kwargs), self.options.queue), after_hooks
        )
        # Until it is sent, nobody knows whether it moves another job or adds its own.
        return None if self.app.postpone(steps) else (yield from steps)

    def change_matches(self, verb: Verb, args: Args, kwargs: Kwargs) -> Steps[int]:
        if self.options.id is not None:
            return int((yield from self.app.store.change(self.options.id, verb)))
        return len((yield from self._due_times(verb, args, kwargs)))

    def due_times(self, args: Args, kwargs: Kwargs) -> Steps[list[datetime]]:
        if self.options.id is not None:
            stored = yield from self.app.store.get(self.options.id)
            return [to_datetime(payload.time_of(stored))] if stored else []
        return [to_datetime(due) for due in (yield from self._due_times(None, args, kwargs))]

    def _due_times(self, verb: Verb | None, args: Args, kwargs: Kwargs) -> Steps[list[int]]:
        if self.signature:
            self.signature.check(args, kwargs)
        return self.app.store.change_matches(self._matches(args, kwargs), self.options.queue, verb)

    def _matches(self, args: Args, kwargs: Kwargs) -> list[bytes]:
        spellings = self.signature.spellings(args, kwargs) if self.signature else [(args, kwargs)]
        return [encode_arguments(self._quoted_name, *spelling)[1] for spelling in spellings]

    def _before(self, draft: Draft) -> Steps[tuple[Draft, Steps[None]] | None]:
        """Run the hooks that may veto. Return the draft marked as hooked, and the hooks that follow it."""
        id, when, body, (how, _) = draft
        event = "enqueue" if when == NOW else "schedule"
        job = _as_record(when, body)
        if not (yield from self.app.hooks.allow(f"before_{event}", job)):
            return None
        return (id, when, body, (how, self.name)), self.app.hooks.run(f"after_{event}", job)


def _as_record(when: When, body: bytes) -> JobRecord:
    """The job as it will be stored, but timed by this machine's clock."""
    offset = when if isinstance(when, int) else 0
    at = offset if offset >= payload.EARLIEST else time.time_ns() // 10**6 + offset
    return payload.decode(payload.dated(at, body))


def _then(steps: Steps[Any], after: Steps[None] | None) -> Steps[Any]:
    result = yield from steps
    if after:
        yield from after
    return result
