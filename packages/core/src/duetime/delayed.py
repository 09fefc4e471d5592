"""`app.delayed`: the jobs that wait for their due time."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import msgspec

from duetime.arguments import encode_value
from duetime.drivers import Api, Driver, Search, operation, passes, search
from duetime.errors import InvalidValue
from duetime.names import check_name
from duetime.record import JobRecord
from duetime.storage import payload
from duetime.storage.jobs import Scan, Sweep, Verb, new_sweep_token
from duetime.storage.scripts import Steps
from duetime.timing.moments import Moment, moment_ms

if TYPE_CHECKING:
    from duetime.app import Duetime
    from duetime.job import Job


class Filters(TypedDict, total=False):
    """A job must pass all that are given. `start` and `end` are both included."""

    job: "str | Job[..., Any] | None"
    queue: str | None
    start: Moment | None
    end: Moment | None
    kwargs: Mapping[str, Any] | None
    where: Callable[[JobRecord], object] | None


class Delayed(Api[Driver]):
    @operation
    def count(self) -> Steps[int]:
        return (yield from self._app.store.count_before([None]))[0]

    @operation
    def get(self, id: str) -> Steps[JobRecord | None]:
        found = yield from self._app.store.get(check_name("id", id))
        return None if found is None else _waiting(found)

    @operation
    def cancel(self, id: str) -> Steps[bool]:
        """Remove a delayed job, or a job with a permanent id in any state. Says whether it did."""
        return self._app.store.change(check_name("id", id), "cancel")

    @operation
    def promote(self, id: str) -> Steps[bool]:
        """Put a delayed job on its queue now. Says whether it did."""
        return self._app.store.change(check_name("id", id), "promote")

    @operation
    def reschedule(self, id: str, moment: Moment) -> Steps[bool]:
        """Give a delayed job another due time. Says whether it did."""
        return self._app.store.change(
            check_name("id", id), "reschedule", payload.moment_when(moment_ms(moment))
        )

    @search
    def find(self, **filters: Unpack[Filters]) -> Search[JobRecord]:
        """The jobs that pass the filters, by due time, read a page at a time."""
        return self._find(_Selection(self._app, filters))

    @operation
    def cancel_matching(self, **filters: Unpack[Filters]) -> Steps[int]:
        """Remove the jobs that pass the filters, and return how many."""
        return self._change("cancel", _Selection(self._app, filters))

    @operation
    def promote_matching(self, **filters: Unpack[Filters]) -> Steps[int]:
        """Put the jobs that pass the filters on their queues now, and return how many."""
        return self._change("promote", _Selection(self._app, filters))

    @operation
    def clear(self) -> Steps[int]:
        """Remove every delayed job, retries too, and return how many."""
        return self._change("cancel", _Selection(self._app, {}))

    def _find(self, selection: "_Selection") -> Search[JobRecord]:
        cursor: bytes | None = b""
        while cursor is not None:
            cursor, found = yield from self._app.store.scan(selection.scan, cursor)
            yield [job for job in map(_waiting, found) if selection.accepts(job)]

    def _change(self, verb: Verb, selection: "_Selection") -> Steps[int]:
        store, changed, token = self._app.store, 0, new_sweep_token()
        cursor: bytes | None = b""
        while cursor is not None:
            cursor, found = yield from store.scan(selection.scan, cursor, whole=selection.needs_arguments)
            if selection.needs_arguments:
                found = [one for one in found if selection.accepts(_waiting(one))]
            changed += yield from store.change_found(found, verb, Sweep(token, is_last=cursor is None))
        return changed


def _waiting(stored: bytes) -> JobRecord:
    job = payload.decode(stored)
    job.first_due = None  # here, a retry's `due_at` is when it will be tried
    return job


class _Selection:
    def __init__(self, app: "Duetime", filters: Filters) -> None:
        if unknown := filters.keys() - Filters.__annotations__.keys():
            raise InvalidValue(
                f"there is no filter {min(unknown)!r}: to match an argument, use kwargs={{...}}"
            )
        job, queue, start, end = (filters.get(key) for key in ("job", "queue", "start", "end"))
        self.scan = Scan(
            None if start is None else moment_ms(start),  # type: ignore[arg-type]
            None if end is None else moment_ms(end),  # type: ignore[arg-type]
            None if job is None else check_name("job", getattr(job, "name", job)),
            None if queue is None else check_name("queue", queue),
        )
        self._jobs = app.jobs
        self._kwargs = {key: _test_for(value) for key, value in (filters.get("kwargs") or {}).items()}
        self._where = filters.get("where")
        self.needs_arguments = bool(self._kwargs) or self._where is not None

    def accepts(self, job: JobRecord) -> bool:
        if self._kwargs:
            known = self._jobs.get(job.name) if job.args else None
            given = known.signature.by_name(job.args, job.kwargs) if known and known.signature else job.kwargs
            for key, is_wanted in self._kwargs.items():
                if key not in given or not is_wanted(given[key]):
                    return False
        return passes(self._where, job)


def _test_for(value: object) -> Callable[[Any], bool]:
    """Say whether an argument's JSON is this value."""
    wanted = msgspec.json.decode(encode_value("kwargs", value))
    if isinstance(value, set | frozenset):  # each process lists a set in another order
        members = sorted(map(repr, wanted))
        return lambda given: type(given) is list and sorted(map(repr, given)) == members
    # To Python, True is 1; to JSON it is not.
    return lambda given: given == wanted and (type(given) is bool) == (type(wanted) is bool)
