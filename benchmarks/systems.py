"""The systems that are measured, and how to start each one's adapter."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from benchmarks.processes import DUETIME, ROOT

ENVIRONMENTS = ROOT / ".nox" / "bench-peers"
ADAPTERS = ROOT / "benchmarks" / "adapters"


@dataclass(frozen=True, eq=False)
class System:
    name: str
    language: Literal["Python", "Node.js", "Ruby"]
    client: list[str]
    worker: list[str]
    jobs: int  # about as many as its worker finishes in a second or two
    variables: dict[str, str] = field(default_factory=dict)
    hz: int = 10  # Redis times out blocking commands this often
    has_bulk: bool = False
    whole_seconds: bool = False  # it rounds due times down
    polls_slowly: bool = False  # it looks for due jobs once a second

    @property
    def key(self) -> str:
        return self.name.lower()


def python_peer(name: str, jobs: int, **traits: Any) -> System:
    adapter = [str(ENVIRONMENTS / name.lower() / "bin" / "python"), "-m", "benchmarks.adapters", name.lower()]
    client, worker = [*adapter, "client"], [*adapter, "worker"]
    return System(name, "Python", client, worker, jobs, **traits)


def duetime_worker(app: str = "benchmarks.jobs", *options: str) -> list[str]:
    return [*DUETIME, "worker", "--app", app, "--with-daemon", *options]


OURS = System(
    "Duetime",
    "Python",
    client=[sys.executable, "-m", "benchmarks.adapters", "duetime", "client"],
    worker=duetime_worker(),
    jobs=100_000,
    has_bulk=True,
)
OURS_ASYNC = replace(OURS, name="Duetime, async def", variables={"BENCH_JOB": "noop_async"})

_BULLMQ = ["node", str(ADAPTERS / "bullmq.js")]
_SIDEKIQ = str(ADAPTERS / "sidekiq.rb")
BULLMQ = System(
    "BullMQ", "Node.js", [*_BULLMQ, "client"], [*_BULLMQ, "worker"], 20_000, hz=500, has_bulk=True
)
SIDEKIQ = System(
    "Sidekiq",
    "Ruby",
    client=["ruby", _SIDEKIQ],
    worker=["sidekiq", "--require", _SIDEKIQ, "--concurrency", "4", "--environment", "production"],
    jobs=2000,
    has_bulk=True,
)
SAQ = python_peer("SAQ", 2000, polls_slowly=True)
PYTHON_PEERS = [
    python_peer("Celery", 3000),
    python_peer("RQ", 600, has_bulk=True, whole_seconds=True),
    python_peer("Dramatiq", 2000),
    python_peer("Huey", 2000, polls_slowly=True),
    python_peer("arq", 2000),
    SAQ,
    python_peer("APScheduler", 2000),
]
PEERS = [BULLMQ, SIDEKIQ, *PYTHON_PEERS]
