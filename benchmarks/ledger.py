"""A file in memory where each job notes its runs. It imports no job queue, as the peers load it too.

Slot n belongs to the job for user n, and holds three doubles: how often it ran, when it last started and,
for a job that takes time, when it ended. Slot 0 is for the job that shows a worker to be ready.
"""

import mmap
import os
from pathlib import Path
from time import time

FIELDS = 3


def create(path: Path, jobs: int) -> "memoryview[float]":
    path.unlink(missing_ok=True)
    path.write_bytes(bytes(8 * FIELDS * (jobs + 1)))
    return _mapped(path)


def _mapped(path: Path) -> "memoryview[float]":
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("d")


if "BENCH_LEDGER" in os.environ:  # only in workers
    _slots = _mapped(Path(os.environ["BENCH_LEDGER"]))


def note_start(user_id: int) -> None:
    """A write to shared memory: a system call would cost as much as a fast queue does, and drop the GIL."""
    _slots[user_id * FIELDS + 1] = time()
    _slots[user_id * FIELDS] += 1


def note_end(user_id: int) -> None:
    _slots[user_id * FIELDS + 2] = time()
