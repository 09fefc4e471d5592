"""The life of whatever runs jobs, be it a process or a thread: start hooks, the work, stop hooks."""

import logging
from collections.abc import Callable
from contextlib import ExitStack

from duetime import Duetime
from duetime.hooks import call_hook
from duetime.storage.processes import Process
from duetime_daemon.event_loop import EventLoop
from duetime_daemon.hook_runner import HookRunner
from duetime_daemon.worker.board import Board
from duetime_daemon.worker.dispatcher import Dispatcher
from duetime_daemon.worker.settings import Settings

log = logging.getLogger("duetime.worker")
_HOOKS_GRACE_S = 1


class Life:
    """It is made by the supervisor, which renews the leases of its `processes` and recovers their jobs."""

    def __init__(self, app: Duetime, settings: Settings, *, forked: bool) -> None:
        self._app, self.settings = app, settings
        self.is_alone = settings.kind == "alone"
        self._runs_worker_hooks = forked or not self.is_alone  # once in each process
        role = "helper" if self.is_alone else "worker"
        self.processes = [
            Process.here(role, env=app.env, queues=settings.queues, threads=settings.threads),  # type: ignore[arg-type]
            Process.here("helper"),
        ]
        self.board = Board(settings.threads + settings.concurrency)
        self.dispatcher = Dispatcher(app, settings, self.processes[0].id, self.board, can_exit=forked)

    def live(self, on_turn: Callable[[], None] = lambda: None) -> None:
        app = self._app
        with EventLoop(app) as loop, ExitStack() as cleanup:
            if self._runs_worker_hooks:
                for hook in app.worker_start_hooks:
                    app.run(call_hook(hook))
                cleanup.callback(self._run_stop_hooks)
            hooks = HookRunner(app, self.processes[1])
            if not self.settings.burst:
                hooks.start()
                cleanup.callback(hooks.stop, _HOOKS_GRACE_S)
            self.dispatcher.run(loop, lambda: not self.is_alone and hooks.drain(), on_turn)

    def _run_stop_hooks(self) -> None:
        for hook in self._app.worker_stop_hooks:
            try:
                self._app.run(call_hook(hook))
            except Exception:
                log.exception("An on_worker_stop hook failed")
