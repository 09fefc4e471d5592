"""What every row works with: the private Redis, the options, and a way to start processes."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from redis import Redis

from benchmarks.processes import OTHER_CORE, REDIS_CORE, ROOT, Service, on_cores, require
from benchmarks.systems import System
from duetime_daemon.local_server import LocalServer

DEFAULT_ROUNDS = 3
DEFAULT_HZ = 10
SLOWLOG_FLOOR_MS = 0.5
COMMAND_TIMEOUT = 120
SERVER_OPTIONS = (
    *("--appendonly", "no"),
    *("--slowlog-log-slower-than", str(round(SLOWLOG_FLOOR_MS * 1000))),
    *("--slowlog-max-len", "100000"),
)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def tomorrow_ms() -> int:
    return now_ms() + 86_400_000


def sleep_until(moment_ms: float) -> None:
    time.sleep(max(0.0, moment_ms / 1000 - time.time()))


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


class Bench:
    def __init__(
        self, url: str, scratch: Path, peers: Sequence[System], rounds: int | None, scale: float
    ) -> None:
        self.url, self.scratch, self.peers, self.scale = url, scratch, peers, scale
        self.redis = Redis.from_url(url, socket_timeout=None)
        self._rounds = rounds
        self._logs = count()

    def rounds(self, usual: int = DEFAULT_ROUNDS) -> range:
        return range(self._rounds or usual)

    def sized(self, jobs: int, least: int = 20) -> int:
        return max(least, round(jobs * self.scale))

    def reset(self, hz: int = DEFAULT_HZ) -> None:
        self.redis.flushall()
        self.redis.config_set("hz", hz)
        self.redis.slowlog_reset()

    def longest_script_ms(self) -> float:
        """Since the last call or reset. When none reached the log's floor, the floor."""
        entries = self.redis.slowlog_get(-1)
        self.redis.slowlog_reset()
        scripts = [entry for entry in entries if entry["command"].upper().startswith((b"EVAL", b"FCALL"))]
        return max((float(entry["duration"]) / 1000 for entry in scripts), default=SLOWLOG_FLOOR_MS)

    def environment(self, **variables: str) -> dict[str, str]:
        return {**os.environ, "BENCH_URL": self.url, "DUETIME_URL": self.url, **variables}

    def new_log(self) -> Path:
        return self.scratch / f"{next(self._logs)}.log"

    def start(self, command: Sequence[str], cores: Set[int] = OTHER_CORE, /, **variables: str) -> Service:
        return Service(command, self.environment(**variables), cores, self.new_log())

    def run(self, command: Sequence[str], /, **variables: str) -> tuple[float, str]:
        """Run a command to its end. Return the seconds it took, and its output."""
        environment, started = self.environment(**variables), time.perf_counter()
        with on_cores(OTHER_CORE):
            done = subprocess.run(
                command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=COMMAND_TIMEOUT
            )
        seconds = time.perf_counter() - started
        said = (done.stderr or done.stdout)[-2000:]
        require(done.returncode == 0, f"`{' '.join(command)}` ended with {done.returncode}:\n{said}")
        return seconds, done.stdout


@contextmanager
def private_bench(peers: Sequence[System], rounds: int | None, scale: float) -> Iterator[Bench]:
    # The user's own settings must reach neither Duetime nor a peer.
    for name in list(os.environ):
        if name.startswith(("DUETIME_", "CELERY_", "REDIS_", "SIMPLE_SCHEDULER_")):
            del os.environ[name]
    # Installed programs have their bytecode. Without it, every start would be timed compiling.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with TemporaryDirectory(prefix="duetime-bench-", dir="/dev/shm") as scratch:
        server = LocalServer(Path(scratch, "redis"), options=SERVER_OPTIONS)
        try:
            with on_cores(REDIS_CORE):
                server.start()
            with on_cores(OTHER_CORE):
                yield Bench(server.url, Path(scratch), peers, rounds, scale)
        finally:
            server.kill()
