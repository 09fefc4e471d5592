"""The lists on which jobs wait for a worker."""

from dataclasses import dataclass
from typing import Literal

from duetime.storage.scripts import Call, Steps

# A queue; the jobs of one name that wait for their hooks; a queue's jobs that must each run alone.
Kind = Literal["queue", "hooks", "alone"]


@dataclass(frozen=True)
class Queue:
    name: str
    size: int
    paused: bool
    oldest_wait_ms: int | None  # since the first job was due; None if it is empty or another program's


def read_lists(kind: Kind) -> Steps[list[Queue]]:
    now, rows = yield Call("read_lists", [kind])
    return [
        Queue(name.decode(errors="replace"), size, bool(paused), max(0, now - int(at)) if at else None)
        for name, size, paused, at in sorted(rows)
    ]


def set_paused(queue: str, paused: bool) -> Steps[bool]:
    return bool((yield Call("pause_queue", [queue, int(paused)])))


def forget_hooks(job: str) -> Steps[int]:
    released, taken = 0, True
    while taken:
        taken, jobs = yield Call("forget_hooks", [job])
        released += jobs
    return released
