"""What a process shows its supervisor, in shared memory: so it is seen even while a job holds the GIL."""

import math
import mmap
import time
from enum import IntEnum

from duetime.storage.work import slot_numbers

STUCK_AFTER_S = 1  # past its timeout, a job that has not stopped is stuck
NEIGHBOURS_GRACE_S = 5  # then the other jobs have this long before the process ends


class State(IntEnum):
    STARTING = 0
    WORKING = 1
    RETIRING = 2  # it claims no more, and can be replaced as its jobs end
    STUCK = 3  # it claims no more, and will end soon whatever is running


class Board:
    """A lane is a thread or a place for a coroutine. Each shows the deadline of its job, if that has one."""

    def __init__(self, lanes: int) -> None:
        cells = memoryview(mmap.mmap(-1, 8 * (2 + 3 * lanes))).cast("d")
        self._state, self._share = cells[:1], cells[1:2]
        self._deadlines, self._tokens, self._places = (cells[2 + n * lanes :][:lanes] for n in range(3))
        for lane in range(lanes):
            self.clear(lane)

    @property
    def state(self) -> State:
        return State(int(self._state[0]))

    @state.setter
    def state(self, state: State) -> None:
        self._state[0] = state

    @property
    def share(self) -> float:
        """How much of a process's place it takes: all while it claims, then as much as is still busy."""
        state = self.state
        return 1 if state < State.RETIRING else self._share[0] if state is State.RETIRING else 0

    @share.setter
    def share(self, share: float) -> None:
        self._share[0] = share

    def post(self, lane: int, seconds: float, slot: bytes = b"0.0.0") -> None:
        _, self._tokens[lane], self._places[lane] = slot_numbers(slot)
        self._deadlines[lane] = time.monotonic() + seconds

    def clear(self, lane: int) -> None:
        self._deadlines[lane] = math.inf

    def late(self, by_s: float = 0) -> dict[int, tuple[int, ...]]:
        """The lanes past their deadlines by this much, with the token and place of each one's slot."""
        limit = time.monotonic() - by_s
        if min(self._deadlines) > limit:
            return {}
        lanes = [lane for lane, deadline in enumerate(self._deadlines) if deadline <= limit]
        return {lane: (int(self._tokens[lane]), int(self._places[lane])) for lane in lanes}
