"""One process's dealings with Redis: what it holds, what it has yet to settle, and where to claim from."""

import time

from duetime import Duetime
from duetime.storage import work
from duetime.storage.lists import read_lists
from duetime.storage.work import Claim, Outcome
from duetime_daemon.worker.settings import ALL_QUEUES, Settings

HAND_BACK = Outcome("hand_back")
_RELIST_S = 1


class Claims:
    def __init__(self, app: Duetime, settings: Settings, process_id: str) -> None:
        self._app, self._settings, self._process_id = app, settings, process_id
        self.successes: list[bytes] = []
        self.outcomes: list[tuple[bytes, Outcome]] = []
        self.slots: set[bytes] = set()  # claimed, and not yet settled
        self._in_doubt = False
        self._token = 0
        self._clock_offset_s = time.time() - time.monotonic()
        self._others: list[str] = []  # the queues that "*" stands for
        self._listed_at = -float("inf")

    @property
    def is_settled(self) -> bool:
        return not (self.successes or self.outcomes or self._in_doubt)

    def now_ms(self) -> int:
        """Redis's time, as of the last reply."""
        return int((time.monotonic() + self._clock_offset_s) * 1000)

    def heard_of(self, queue: str) -> None:
        if queue not in self._others:
            self._listed_at = -float("inf")

    def exchange(self, wanted: int, skipped: set[str]) -> Claim:
        """Settle, then claim. If this raises nothing is forgotten, as settling twice is harmless."""
        if self._in_doubt:
            self._hand_back_unknown()
        successes, outcomes = self.successes[: 2 * work.MAX_CLAIM], self.outcomes[: work.MAX_OUTCOMES]
        if len(outcomes) < len(self.outcomes):
            wanted = 0
        names = [name for name in self._queues() if name not in skipped] if wanted else []
        self._token += 1
        steps = work.settle_and_claim(
            self._process_id,
            successes,
            outcomes,
            wanted=wanted,
            kind=self._settings.kind,
            names=names,
            token=self._token,
        )
        self._in_doubt = True
        claim = self._app.run(steps)
        self._in_doubt = False
        self._clock_offset_s = claim.now_us / 1e6 - time.monotonic()
        del self.successes[: len(successes)], self.outcomes[: len(outcomes)]
        self.slots.difference_update(successes, [slot for slot, _ in outcomes])
        self.slots.update([slot for slot, _ in claim.held])
        self._in_doubt = claim.holds > len(self.slots)  # a claim that we gave up on has reached Redis since
        return claim if wanted else claim._replace(ran_dry=False)

    def _hand_back_unknown(self) -> None:
        """A claim whose reply was lost has left us holding jobs that we never saw."""
        held = self._app.run(work.read_held(self._process_id, whole=False))
        unknown = [slot for slot, _ in reversed(held) if slot not in self.slots]
        self.outcomes += [(slot, HAND_BACK) for slot in unknown]
        self.slots.update(unknown)
        self._in_doubt = False

    def _queues(self) -> list[str]:
        settings = self._settings
        if ALL_QUEUES in settings.queues and time.monotonic() - self._listed_at > _RELIST_S:
            self._listed_at = time.monotonic()
            names = [queue.name for queue in self._app.run(read_lists(settings.kind))]
            self._others = [name for name in names if name not in settings.queues]
        if not settings.in_order:
            return self._in_turn(settings.queues)
        others = self._in_turn(self._others)
        return [name for listed in settings.queues for name in (others if listed == ALL_QUEUES else [listed])]

    def _in_turn(self, names: list[str]) -> list[str]:
        first = self._token % (len(names) or 1)
        return names[first:] + names[:first]
