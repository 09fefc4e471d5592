"""What a supervisor starts: a forked process, or a thread of the program that embeds the worker."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from setproctitle import setproctitle

from duetime_daemon import signals
from duetime_daemon.worker.life import Life

log = logging.getLogger("duetime.worker")
FINISHED = 70  # the exit status of a child that ended by choice; a job's own `os._exit(0)` is a death


class Fork:
    """`main` is given a test of whether the supervisor still lives."""

    def __init__(self, title: str, main: Callable[[Callable[[], bool]], None]) -> None:
        self._status: int | None = None
        supervisor = os.getpid()
        _flush()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals.ALL)  # until it has handlers of its own
        self.pid = os.fork()
        if self.pid:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            return
        status = 1
        try:
            os.environ.pop("NOTIFY_SOCKET", None)
            setproctitle(title)
            main(lambda: os.getppid() == supervisor)
            status = FINISHED
        except BaseException:
            log.exception("A process of this worker failed")
        finally:
            _flush()
            os._exit(status)

    def status(self) -> int | None:
        """None while it runs."""
        if self._status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status

    def send(self, number: int) -> None:
        if self.status() is None:
            os.kill(self.pid, number)

    def stop(self) -> None:
        self.send(signal.SIGTERM)

    def kill(self) -> None:
        if self.status() is None:
            _kill([self.pid, *_programs_of(self.pid)])


class Thread:
    def __init__(self, life: Life, on_end: Callable[[], object]) -> None:
        self.pid = os.getpid()
        self._life, self._on_end = life, on_end
        self._status: int | None = None
        threading.Thread(target=self._run, name="duetime-worker", daemon=True).start()

    def status(self) -> int | None:
        return self._status

    def stop(self) -> None:
        self._life.dispatcher.retire(self._life.settings.grace_s)

    def kill(self) -> None:
        """A thread cannot be killed, only given up."""
        self._life.dispatcher.retire(0)
        self._status = FINISHED

    def _run(self) -> None:
        try:
            self._life.live()
            self._status = FINISHED
        except BaseException:
            log.exception("The worker failed")
            self._status = 1
        self._on_end()


def fork_life(life: Life) -> Fork:
    def main(supervisor_lives: Callable[[], bool]) -> None:
        def on_signal(number: int) -> None:
            if number == signal.SIGTERM:  # a terminal's Ctrl-C reaches the supervisor too, which decides
                life.dispatcher.retire(life.settings.grace_s)

        def on_turn() -> None:
            if not supervisor_lives():  # nobody renews the lease, so the jobs will soon run elsewhere
                life.dispatcher.retire(0)

        with signals.handled_by(on_signal):
            life.live(on_turn)
            signal.pthread_sigmask(signal.SIG_BLOCK, signals.ALL)
            if life.dispatcher.holds_jobs:  # they will run again, and must not meet their own programs
                _flush()
                _kill(_programs_of(os.getpid()))
                os._exit(FINISHED)  # before a job can take its program's death for a result

    return Fork("duetime worker: one job alone" if life.is_alone else "duetime worker: jobs", main)


def _programs_of(pid: int) -> list[int]:
    """What a process's jobs have started, except what they set free in a session of its own."""
    import psutil  # slow to load, and few workers ever get here

    programs = []
    for program in psutil.Process(pid).children(recursive=True):
        with suppress(OSError, psutil.Error):
            # multiprocessing's tracker frees shared memory once the others are gone, and then ends.
            if os.getsid(program.pid) == os.getsid(0) and "resource_tracker" not in str(program.cmdline()):
                programs.append(program.pid)
    return programs


def _kill(pids: list[int]) -> None:
    for pid in pids:
        with suppress(OSError):  # it has ended, or changed its user
            os.kill(pid, signal.SIGKILL)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
