"""Who is alive: daemons' and workers' leases, the leader's lock, and the jobs that their code defines."""

import os
import socket
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

import msgspec

from duetime.storage.scripts import FORMAT_VERSION, Call, Steps


class Process(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A process with a lease. A worker is one of these for each process that runs jobs."""

    id: str
    role: Literal["daemon", "worker", "helper"]  # a helper runs hooks, or a job that must be alone
    host: str
    pid: int
    started_ms: int = 0
    env: str | None = None
    queues: list[str] = []  # "*" is all
    threads: int = 0
    sources: list[str] = []  # those that a daemon loaded
    path: str | None = None  # its schedule file
    digest: str | None = None
    refusal: str | None = None  # why its last reload changed nothing
    waits_for: str | None = None  # the Ruby scheduler whose lock a stand-in wants
    held: int = 0  # filled in when read

    @classmethod
    def here(cls, role: Literal["daemon", "worker", "helper"], **details: Any) -> "Process":
        """A new description of this process. Its id is random, as host names and pids repeat."""
        return cls(id=os.urandom(8).hex(), role=role, host=socket.gethostname(), pid=os.getpid(), **details)


class Fleet(NamedTuple):
    now_ms: int
    leader_id: str | None
    processes: list[Process]
    resque_queues: set[str]  # those that Resque's own workers have registered for

    @property
    def daemons(self) -> list[Process]:
        return [process for process in self.processes if process.role == "daemon"]

    @property
    def workers(self) -> list[Process]:
        return [process for process in self.processes if process.role == "worker"]

    @property
    def leader(self) -> Process | None:
        return next((daemon for daemon in self.daemons if daemon.id == self.leader_id), None)

    def serves(self, queue: str) -> bool:
        if any(queue in worker.queues or "*" in worker.queues for worker in self.workers):
            return True
        return any(fnmatchcase(queue, pattern) for pattern in self.resque_queues)


class Renewal(NamedTuple):
    born: bytes  # changes when Redis has lost its data
    lapsed: list[str]  # processes whose leases ran out
    has_leader: bool


def renew_leases(processes: Iterable[Process], lease_ms: int) -> Steps[Renewal]:
    described = [part for process in processes for part in (process.id, msgspec.json.encode(process))]
    born, lapsed, has_leader = yield Call("renew_leases", [FORMAT_VERSION, lease_ms, *described])
    return Renewal(born, [id.decode() for id in lapsed], bool(has_leader))


def end_lease(process_id: str) -> Steps[None]:
    yield Call("end_lease", [process_id])


def read_fleet() -> Steps[Fleet]:
    now, leader, rows, resque_workers = yield Call("read_processes")
    found = [
        msgspec.structs.replace(msgspec.json.decode(text, type=Process), held=held) for text, held in rows
    ]
    queues = {
        q for name in resque_workers for q in name.decode(errors="replace").split(":", 2)[-1].split(",")
    }
    found.sort(key=lambda process: (process.host, process.pid))
    return Fleet(now, leader and leader.decode(errors="replace"), found, queues)


def hold_lock(holder: str, lease_ms: int, name: str = "") -> Steps[float]:
    """Take or renew the leader's lock, or a named one. Return 0, or the seconds until it may be free."""
    wait_ms: int = yield Call("hold_lock", [name, holder, lease_ms])
    return wait_ms / 1000


def release_lock(holder: str, name: str = "") -> Steps[None]:
    yield Call("release_lock", [name, holder])


def publish_jobs(jobs: Sequence[tuple[str, str | None, bool]]) -> Steps[None]:
    """Publish each job's name, own queue, and whether it has queueing hooks."""
    yield Call(
        "publish_jobs", [part for name, queue, hooked in jobs for part in (name, queue or "", int(hooked))]
    )


def mark_hooked(job: str) -> Steps[None]:
    """Publish that a job defined elsewhere has queueing hooks here."""
    yield Call("store_jobs", ["plain", job], awaits_replicas=False)


def read_published_jobs() -> Steps[dict[str, str]]:
    """The names of the jobs that daemons and workers have the code of, and each one's own queue or ""."""
    flat = [part.decode() for part in (yield Call("read_published_jobs"))]
    return dict(zip(flat[::2], flat[1::2], strict=True))
