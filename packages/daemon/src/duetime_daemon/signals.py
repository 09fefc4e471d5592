"""Turns signals into rings of an alarm, so that they are handled between a loop's turns."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

STOP = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
RELOAD = (signal.SIGHUP, signal.SIGUSR2)
PRINT = signal.SIGUSR1
ALL = (*STOP, *RELOAD, PRINT)

_before_ours: dict[int, Any] = {}  # the handler of SIGTERM that ours stands in for, while it does
_forking = threading.local()


@contextmanager
def handled_by(ring: Callable[[int], object]) -> Iterator[None]:
    had_terminal = os.isatty(2)

    def handle(number: int, _: object) -> None:
        # SIGHUP asks for a reload, unless it comes because the terminal has closed.
        ring(signal.SIGTERM if number == signal.SIGHUP and had_terminal and not os.isatty(2) else number)

    previous = {number: signal.signal(number, handle) for number in ALL}
    _before_ours[signal.SIGTERM] = previous[signal.SIGTERM]
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ALL)  # a forked child starts with them blocked
    try:
        yield
    finally:
        _before_ours.clear()
        for number, handler in previous.items():
            signal.signal(number, handler)


def _before_fork() -> None:
    """Python drops a signal that reaches a child before its handler is restored, so hold it back."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, list(_before_ours))


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _after_fork_in_child() -> None:
    """A process that a job forks must obey `terminate()`. Like the job, it goes on through Ctrl-C."""
    while _before_ours:
        signal.signal(*_before_ours.popitem())
    _after_fork()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
