"""Cores, and the processes that the benchmarks start on them."""

import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from duetime_daemon.tethered_process import TetheredProcess

ROOT = Path(__file__).resolve().parent.parent
DUETIME = [str(Path(sys.executable).with_name("duetime"))]

ALL_CORES = frozenset(os.sched_getaffinity(0))
REDIS_CORE = frozenset({min(ALL_CORES)})
# The last is the least likely to be a second thread of Redis's core.
OTHER_CORE = frozenset(sorted(ALL_CORES)[-1:])


class Failed(Exception):
    """A run lost a job, doubled one or broke down, so it has no figure."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failed(complaint)


def pin(pid: int, cores: Set[int]) -> None:
    for thread in psutil.Process(pid).threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, cores)


@contextmanager
def on_cores(cores: Set[int]) -> Iterator[None]:
    """Keep this thread to some cores, and with it every process that it starts meanwhile."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def last_lines(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").strip().splitlines()[-15:])


class Service:
    """A command that runs until the `with` block, or this process, ends."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], cores: Set[int], log: Path
    ) -> None:
        self.log = log
        with on_cores(cores), log.open("wb") as output:
            self._process = TetheredProcess(command, directory=ROOT, environment=environment, output=output)

    def require_running(self) -> None:
        if not self._process.is_running():
            raise Failed(f"a process ended by itself:\n{last_lines(self.log)}")

    def wait_for_output(self, text: str) -> None:
        while text not in self.log.read_text():
            self.require_running()
            time.sleep(0.01)

    def tree(self) -> list[psutil.Process]:
        if not self._process.is_running():
            return []
        root = psutil.Process(self._process.pid)
        return [root, *root.children(recursive=True)]

    def cpu_seconds(self) -> float:
        """Of the whole tree, from each process's CPU clock: /proc counts only in steps of 10 ms."""
        return sum(time.clock_gettime((~process.pid << 3) | 2) for process in self.tree())

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *exception: object) -> None:
        for process in self.tree():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        self._process.kill()
