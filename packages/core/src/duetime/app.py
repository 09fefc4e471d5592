"""The application object: settings, registered jobs, and the way to everything stored."""

import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from contextvars import ContextVar
from datetime import tzinfo
from functools import cached_property
from inspect import isasyncgenfunction, isgeneratorfunction
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, Unpack, overload

from duetime import awaiting
from duetime.batch import Batch
from duetime.delayed import Delayed
from duetime.drivers import Awaited, Blocking
from duetime.errors import InvalidValue
from duetime.failed import Failed
from duetime.hooks import H, Hook, HookDecorators, Hooks
from duetime.job import Job
from duetime.names import check_name
from duetime.queues import Queues
from duetime.record import JobRecord
from duetime.retrying import INHERIT, Backoff, Inherit, check_retry
from duetime.schedules import RecurringOptions, Schedules, entry_mapping
from duetime.sending import Options
from duetime.storage.jobs import JobStore
from duetime.storage.scripts import Steps
from duetime.timing.durations import Duration, duration_ms

if TYPE_CHECKING:
    from duetime.storage.client import Client

P = ParamSpec("P")
R = TypeVar("R")
DEFAULT_URL = "redis://localhost:6379/0"


def configured_url() -> str | None:
    return os.environ.get("DUETIME_URL") or os.environ.get("REDIS_URL")


class Duetime(HookDecorators):
    """Settings left out come from DUETIME_URL (then REDIS_URL), DUETIME_NAMESPACE, _TZ and _ENV.

    It connects on first use, and may be shared by threads, forked processes and event loops.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        tz: str | tzinfo | None = None,
        env: str | None = None,
        retry: Backoff | None = Backoff(),  # noqa: B008
        redis: Any = None,
    ) -> None:
        if url and redis is not None:
            raise InvalidValue("give url= or redis=, not both")
        check_retry(retry)
        self.retry = retry
        self.module: str = sys._getframe(1).f_globals.get("__name__", "")  # owns the entries declared in code
        self.url: str | None = None
        self._redis = redis
        self.client_stand_in: Any = None  # for `duetime.testing`
        self.namespace = "duetime"
        self.tz: str | None = None
        self.env: str | None = None
        self.configure(
            url=url or (configured_url() if redis is None else None),
            namespace=namespace or os.environ.get("DUETIME_NAMESPACE"),
            tz=tz or os.environ.get("DUETIME_TZ"),
            env=env or os.environ.get("DUETIME_ENV"),
        )

        self.jobs: dict[str, Job[..., Any]] = {}
        self.entries: dict[str, dict[str, Any]] = {}
        self.forwards: dict[str, Job[[JobRecord], Any]] = {}
        self.hooks = Hooks()
        self.worker_start_hooks: list[Hook] = []
        self.worker_stop_hooks: list[Hook] = []
        self.current_batch: ContextVar[Batch | None] = ContextVar("batch", default=None)
        # Given a function that sends jobs, returns True if it will call it once a transaction commits.
        self.on_commit: Callable[[Callable[[], object]], bool] | None = None
        self.store = JobStore()

        driver = Blocking(self)
        self.run = driver.run
        self.delayed = Delayed(self, driver)
        self.schedules = Schedules(self, driver)
        self.failed = Failed(self, driver)
        self.queues = Queues(self, driver)
        self.aio = AsyncDuetime(self)

    def configure(
        self,
        *,
        url: str | None = None,
        namespace: str | None = None,
        tz: str | tzinfo | None = None,
        env: str | None = None,
    ) -> None:
        """Change the settings that are given, as an application factory or a test does."""
        if url:
            self.url, self._redis = url, None
        if namespace:
            if {"{", "}"} & set(check_name("namespace", namespace)):
                raise InvalidValue(f"the namespace {namespace!r} holds a brace: remove it")
            self.namespace = namespace
        if tz:
            from duetime.timing.zones import find_zone

            self.tz = find_zone(str(tz)).key
        self.env = env or self.env
        self.close()
        vars(self).pop("client", None)

    @cached_property
    def client(self) -> "Client":
        from duetime.storage.address import address_of_client, address_of_url
        from duetime.storage.client import Client

        if self.client_stand_in:
            return self.client_stand_in  # type: ignore[no-any-return]
        if self._redis is not None:
            return Client(address_of_client(self._redis), self.namespace)
        return Client(address_of_url(self.url or configured_url() or DEFAULT_URL), self.namespace)

    def close(self) -> None:
        """Close the idle connections. Using the app again opens new ones."""
        if "client" in vars(self):
            self.client.close()

    async def aclose(self) -> None:
        self.close()

    @overload
    def job(self, function: Callable[P, R], /) -> Job[P, R]: ...
    @overload
    def job(
        self,
        /,
        *,
        name: str | None = None,
        queue: str | None = None,
        retry: Backoff | Inherit | None = INHERIT,
        timeout: Duration | None = None,
        expires_after: Duration | None = None,
        **entry: Unpack[RecurringOptions],
    ) -> Callable[[Callable[P, R]], Job[P, R]]: ...
    def job(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        name: str | None = None,
        queue: str | None = None,
        retry: Backoff | Inherit | None = INHERIT,
        timeout: Duration | None = None,
        expires_after: Duration | None = None,
        **entry: Unpack[RecurringOptions],
    ) -> Any:
        """Register a function as a job. With `cron` or `every`, it is also a schedule entry."""
        check_retry(retry)
        if unknown := entry.keys() - RecurringOptions.__annotations__.keys():
            raise InvalidValue(f"@app.job has no option {min(unknown)!r}")
        if entry and not entry.keys() & {"cron", "every"}:
            raise InvalidValue(f"{min(entry)}= is for a schedule entry: also give cron= or every=")
        timeout_ms = None if timeout is None else duration_ms(timeout)
        if timeout_ms == 0:
            raise InvalidValue("a timeout of 0 would stop every run: leave it out for no timeout")
        options = Options(
            own_queue=None if queue is None else check_name("queue", queue),
            expires_after=None if expires_after is None else duration_ms(expires_after),
        )

        def register(function: Callable[P, R]) -> Job[P, R]:
            if not callable(function):
                raise InvalidValue(f"@app.job takes a function, not {function!r:.80}: name its options")
            if isgeneratorfunction(function) or isasyncgenfunction(function):
                raise InvalidValue(f"a job cannot yield, as its body would never run: {function!r:.80} does")
            job_name = check_name("job's name", name or getattr(function, "__name__", None))
            if job_name in self.jobs:
                raise InvalidValue(f"a job named {job_name!r} is already registered: give this one name=")
            job = Job(self, job_name, function, options, retry, timeout_ms)
            self.jobs[job_name] = job
            if entry:
                self.entries[job_name] = entry_mapping(job_name, options, entry)
            return job

        return register if function is None else register(function)

    def job_named(self, name: str, queue: str | None = None) -> Job[..., Any]:
        """A job that is defined elsewhere, in any language."""
        queue = None if queue is None else check_name("queue", queue)
        known = self.jobs.get(check_name("job's name", name))
        if known is None:
            return Job(self, name, None, Options(own_queue=queue))
        if queue is None:
            return known
        return Job(self, name, known.function, Options(queue, expires_after=known.options.expires_after))

    def forward(
        self, queue: str, handler: Callable[[JobRecord], object], *, retry: Backoff | Inherit | None = INHERIT
    ) -> None:
        """Have workers hand every job on a queue to `handler`, whatever its name."""
        check_retry(retry)
        if check_name("queue", queue) in self.forwards:
            raise InvalidValue(f"the queue {queue!r} is already forwarded")
        self.forwards[queue] = Job(self, queue, handler, Options(own_queue=queue), retry)

    def batch(self) -> Batch:
        """Gather what the block enqueues and send it in bulk on exit; if the block raises, send nothing."""
        return Batch(self)

    def postpone(self, steps: Steps[Any]) -> bool:
        """Leave steps to the caller's batch or transaction, if there is one."""
        if (batch := self.current_batch.get()) and batch.is_mine():
            batch.add_in_turn(steps)
            return True
        return self.on_commit is not None and self.on_commit(lambda: self.run(steps))

    def on_worker_start(self, hook: H) -> H:
        """Run a function once in each worker process, before its first job."""
        self.worker_start_hooks.append(hook)
        return hook

    def on_worker_stop(self, hook: H) -> H:
        """Run a function once in each worker process, after its last job."""
        self.worker_stop_hooks.append(hook)
        return hook

    def prepare(self) -> None:
        """For a framework's subclass: a command has imported the app, and is about to use it."""

    def before_fork(self) -> None:
        """For a framework's subclass: a worker is about to fork its processes."""

    def around_hooks(self) -> AbstractContextManager[object]:
        """For a framework's subclass: entered around a job's queueing hooks, in a daemon or worker."""
        return nullcontext()

    def around_awaiting(self) -> AbstractAsyncContextManager[object]:
        """For a framework's subclass: entered around what blocking code has a daemon or worker await."""
        return nullcontext()

    def wait_for(self, hook: Awaitable[R]) -> R:
        """For a framework's subclass: how a blocking call awaits an `async def` hook."""
        return awaiting.wait_for(hook)

    def _add_hook(self, event: str, hook: H) -> H:
        self.hooks.add(None, event, hook)
        return hook


class AsyncDuetime:
    """`app.aio`: the same operations, for asyncio."""

    def __init__(self, app: Duetime) -> None:
        driver = Awaited(app)
        self.run = driver.run
        self.delayed = Delayed(app, driver)
        self.schedules = Schedules(app, driver)
        self.failed = Failed(app, driver)
        self.queues = Queues(app, driver)
        self.batch = app.batch
