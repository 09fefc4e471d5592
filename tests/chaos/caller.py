"""Stores delayed jobs throughout the run, and keeps what it was told about each."""

import time

from chaos import shop
from duetime import OutcomeUnknown, Unavailable

MAX_DELAY_MS = 5000
BATCH_SIZES = (1, 1, 1, 20, 200, 400)
SLOW_JOBS_A_SECOND = 20  # So that a worker is seldom caught with nothing in its hands.
SLOW_S = 0.4


class Caller:
    def __init__(self, random):
        self._random = random
        self._sent = 0
        # By id, the time before which the job must not start.
        self.acknowledged, self.in_doubt, self.refused = {}, {}, {}
        self._closed = False

    def close(self):
        self._closed = True

    def store(self, count, over_s):
        start = time.monotonic()
        slow_share = SLOW_JOBS_A_SECOND * over_s / count
        while (done := len(self.acknowledged)) < count and not self._closed:
            time.sleep(max(0, start + over_s * done / count - time.monotonic()))
            self._store_batch(min(self._random.choice(BATCH_SIZES), count - done), slow_share)

    def _store_batch(self, size, slow_share):
        random, jobs = self._random, {}
        job = random.choice([shop.once, shop.once, shop.once_async])
        try:
            with shop.app.batch():
                for _ in range(size):
                    self._sent += 1
                    arguments = self._sent, SLOW_S if random.random() < slow_share else 0
                    delay = random.randrange(MAX_DELAY_MS)
                    due = shop.now_ms() + delay
                    if self._sent % 2:
                        jobs[job.enqueue_at(due / 1000, *arguments)] = due
                    else:
                        jobs[job.enqueue_in(delay / 1000, *arguments)] = due
        except OutcomeUnknown:
            self.in_doubt |= jobs
        except Unavailable:
            self.refused |= jobs
            time.sleep(0.2)
        else:
            self.acknowledged |= jobs
