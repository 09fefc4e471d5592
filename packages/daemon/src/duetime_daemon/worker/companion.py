"""The daemon of `worker --with-daemon`."""

import logging
import time
from collections.abc import Callable

from duetime_daemon.daemon import Daemon
from duetime_daemon.service import serve
from duetime_daemon.worker.board import Board
from duetime_daemon.worker.children import Fork

log = logging.getLogger("duetime.worker")
_STUCK_S = 30
_RESTART_S = 1
_STOP_S = 7


class Companion:
    """Beside forked workers it is a process of its own, so that it stays on time whatever the jobs do."""

    def __init__(self, daemon: Daemon, *, forked: bool, once: bool, watch: bool) -> None:
        self._daemon, self._forked, self._once, self._watch = daemon, forked, once, watch
        daemon.runs_hooks = False  # the worker's processes do, and their start hooks have run
        self._fork: Fork | None = None
        self._board = Board(1)
        self._next_start = 0.0

    def begin(self) -> None:
        if self._once:
            self._daemon.run_once()
        elif self._forked:
            self._daemon.load()
        else:
            self._daemon.start()

    def keep_running(self) -> None:
        if self._once or not self._forked:
            return
        if self._fork and self._fork.status() is None:
            if self._board.late():
                log.error("The daemon is stuck: ending its process")
                self._fork.kill()
        elif time.monotonic() > self._next_start:
            self._next_start = time.monotonic() + _RESTART_S
            self._show_life()
            self._fork = Fork("duetime worker: daemon", self._serve)

    def send(self, number: int) -> None:
        if self._fork:
            self._fork.send(number)

    def stop(self) -> None:
        if self._fork:
            self._fork.stop()
        self._daemon.stop()

    def end(self) -> None:
        self.stop()
        kill_at = time.monotonic() + _STOP_S
        while self._fork and self._fork.status() is None:
            if time.monotonic() > kill_at:
                self._fork.kill()
            time.sleep(0.005)

    def _show_life(self) -> None:
        self._board.post(0, _STUCK_S)

    def _serve(self, supervisor_lives: Callable[[], bool]) -> None:
        self._daemon.on_turn = self._show_life
        serve(self._daemon, watch=self._watch, goes_on=supervisor_lives)
