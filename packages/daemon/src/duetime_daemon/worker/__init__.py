"""The worker: a supervisor, its processes, their threads, and an event loop for `async def` jobs."""

import logging
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Self

from duetime import Backoff, Duetime, InvalidValue
from duetime.loading import DEFAULT_SOURCE
from duetime.names import check_name, counted
from duetime.retrying import INHERIT, Inherit, check_retry
from duetime.schedules import ScheduleSource
from duetime.sending import DEFAULT_QUEUE
from duetime.timing.durations import Duration, duration_ms
from duetime_daemon import signals, systemd
from duetime_daemon.daemon import Daemon
from duetime_daemon.worker.companion import Companion
from duetime_daemon.worker.settings import Settings
from duetime_daemon.worker.supervisor import Supervisor

log = logging.getLogger("duetime.worker")

DEFAULT_THREADS = 8
DEFAULT_CONCURRENCY = 100
DEFAULT_GRACE_S = 25


class Worker:
    """Runs an app's jobs. Use `start()` and `stop()`, `with`, or `run()` as a program's main business.

    `queues` are served in the order given, "*" standing for all others. By default, `default` and the jobs'
    own queues take turns. With `processes`, jobs run in forked processes, where a timeout can stop native
    code and a crash is survived; without, in threads of this one.
    """

    def __init__(
        self,
        app: Duetime,
        queues: Sequence[str] | str | None = None,
        *,
        processes: int = 0,
        threads: int = DEFAULT_THREADS,
        concurrency: int = DEFAULT_CONCURRENCY,
        burst: bool = False,
        max_jobs: int | None = None,
        grace: Duration = DEFAULT_GRACE_S,
        retry: Backoff | Inherit | None = INHERIT,
        with_daemon: bool = False,
        schedule: ScheduleSource | None = None,
        source: str = DEFAULT_SOURCE,
        watch: bool = False,
    ) -> None:
        check_retry(retry)
        if processes < 0 or min(threads, concurrency, 1 if max_jobs is None else max_jobs) < 1:
            raise InvalidValue("threads, concurrency and max_jobs must be 1 or more, and processes 0 or more")
        if schedule is not None and not with_daemon:
            raise InvalidValue("a schedule needs a daemon: add with_daemon=True")
        listed = queues.split(",") if isinstance(queues, str) else queues or ()
        self._queues = [check_name("queue", queue.strip()) for queue in listed]
        self._app, self._processes = app, processes or int(max_jobs is not None)
        self._limits = threads, concurrency, burst, max_jobs, duration_ms(grace) / 1000, retry
        self._daemon = None
        if with_daemon:
            daemon = Daemon(app, schedule, source=source)
            self._daemon = Companion(daemon, forked=bool(self._processes), once=burst, watch=watch)
        self._running: tuple[Supervisor, threading.Event] | None = None

    def run(self, on_ready: Callable[[], None] = lambda: None) -> None:
        """Work until a stop signal or, in a burst, until the queues are empty."""

        def ready() -> None:
            systemd.ready("Running")
            on_ready()

        def on_signal(number: int) -> None:
            if number in signals.STOP:
                systemd.stopping()
            supervisor.alarm.ring(number)

        supervisor = self._supervisor()
        if threading.current_thread() is not threading.main_thread():
            return self._supervise(supervisor, on_ready)
        with signals.handled_by(on_signal):
            return self._supervise(supervisor, ready)

    def start(self) -> Self:
        """Return once the worker is taking jobs."""
        if self._running is None:
            supervisor, outcome = self._supervisor(), Future[None]()

            def run() -> None:
                try:
                    self._supervise(supervisor, lambda: outcome.set_result(None))
                except Exception as error:
                    if outcome.done():
                        raise
                    outcome.set_exception(error)
                if not outcome.done():
                    outcome.set_result(None)

            threading.Thread(target=run, name="duetime-supervisor", daemon=True).start()
            outcome.result()
        return self

    def stop(self) -> None:
        """Let running jobs finish within the grace period, and hand back the rest."""
        if running := self._running:
            supervisor, ended = running
            supervisor.alarm.ring(signal.SIGTERM)
            ended.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _supervise(self, supervisor: Supervisor, on_ready: Callable[[], None]) -> None:
        ended = threading.Event()
        self._running = supervisor, ended
        try:
            supervisor.begin()
            supervisor.run(on_ready)
        finally:
            self._running = None
            ended.set()

    def _supervisor(self) -> Supervisor:
        app = self._app
        own = [DEFAULT_QUEUE, *(job.queue for job in app.jobs.values() if job.queue), *app.forwards]
        settings = Settings(list(dict.fromkeys(self._queues or own)), bool(self._queues), *self._limits)
        log.info("Worker for %s; queues: %s", counted(len(app.jobs), "job"), ", ".join(settings.queues))
        return Supervisor(app, settings, self._processes, self._daemon)
