"""How a worker is set up."""

from dataclasses import dataclass

from duetime import Backoff
from duetime.retrying import Inherit
from duetime.storage.lists import Kind

ALL_QUEUES = "*"


@dataclass(frozen=True)
class Settings:
    queues: list[str]
    in_order: bool  # else the queues take turns, so that none starves
    threads: int
    concurrency: int  # of `async def` jobs
    burst: bool
    max_jobs: int | None
    grace_s: float
    retry: Backoff | Inherit | None
    kind: Kind = "queue"  # "alone" for a process that runs one suspect job at a time

    def serves(self, queue: str) -> bool:
        return queue in self.queues or ALL_QUEUES in self.queues
