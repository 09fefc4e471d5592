"""Turns signals into rings of an alarm, so that they are handled between a loop's turns."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
RELOAD = (signal.SIGHUP, signal.SIGUSR2)
PRINT = signal.SIGUSR1
ALL = (*STOP, *RELOAD, PRINT)


@contextmanager
def handled_by(ring: Callable[[int], object]) -> Iterator[None]:
    had_terminal = os.isatty(2)

    def handle(number: int, _: object) -> None:
        # SIGHUP asks for a reload, unless it comes because the terminal has closed.
        ring(signal.SIGTERM if number == signal.SIGHUP and had_terminal and not os.isatty(2) else number)

    previous = {number: signal.signal(number, handle) for number in ALL}
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ALL)  # a forked child starts with them blocked
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
