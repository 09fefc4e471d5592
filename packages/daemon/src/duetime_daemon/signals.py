"""Turns signals into rings of an alarm, so that they are handled between a loop's turns."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
RELOAD = (signal.SIGHUP, signal.SIGUSR2)
PRINT = signal.SIGUSR1
ALL = (*STOP, *RELOAD, PRINT)


@contextmanager
def handled_by(ring: Callable[[int], object]) -> Iterator[None]:
    previous = {number: signal.signal(number, lambda caught, _: ring(caught)) for number in ALL}
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ALL)  # a forked child starts with them blocked
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
