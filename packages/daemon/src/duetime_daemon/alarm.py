"""How a loop sleeps."""

from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")


class Alarm(Generic[T]):
    """Any thread, or a signal handler, may ring it. No ring is lost between two sleeps."""

    def __init__(self) -> None:
        self._rings: SimpleQueue[T] = SimpleQueue()
        self.ring = self._rings.put

    def sleep(self, seconds: float) -> list[T]:
        """Wait until it rings or the time is up, and return what it was rung with."""
        try:
            rings = [self._rings.get(seconds > 0, seconds if seconds > 0 else None)]
        except Empty:
            return []
        while not self._rings.empty():
            rings.append(self._rings.get())
        return rings
