"""One adapter for each system, with that system's best settings. None imports another system.

A Python adapter has these, as plain or `async` functions:

    store(users, due_ms)        one delayed job for each user, one a call
    store_many(users, due_ms)   the same in bulk, if the system has a way
    delayed()                   how many jobs wait for their due time
    work()                      one worker process, for ever
    move(), ready()             put due jobs on the queue, and count those on it, if it is compared on that
"""

import os
from datetime import UTC, datetime

URL = os.environ["BENCH_URL"]
# For the peers that poll. Shorter gains little lateness, and takes the core from their jobs.
POLL_S = 0.01
BULK = 1000


def moment(due_ms: int) -> datetime:
    return datetime.fromtimestamp(due_ms / 1000, UTC)
