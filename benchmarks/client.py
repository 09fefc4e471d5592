"""The benchmark's end of an adapter's client, which stores jobs in a process of its own."""

import json
import select
import subprocess
from collections.abc import Set

from benchmarks.bench import COMMAND_TIMEOUT, Bench
from benchmarks.processes import ROOT, Failed, last_lines, pin, require
from benchmarks.systems import System


class Client:
    """Sends a line of JSON, `[verb, first user id, jobs, due time]`, and reads back a number."""

    def __init__(self, bench: Bench, system: System) -> None:
        self.system = system
        self._log = bench.new_log()
        with self._log.open("wb") as log:
            # It ends when its input does, so it cannot outlive this process.
            self._process = subprocess.Popen(
                system.client,
                cwd=ROOT,
                env=bench.environment(**system.variables),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
            )

    def store(self, users: range, due_ms: int) -> float:
        """Store a job for each user, one a call, and return the seconds that took."""
        return self._ask("store", users, due_ms)

    def store_many(self, users: range, due_ms: int) -> float:
        """The same, in the system's quickest way."""
        return self._ask("store_many", users, due_ms)

    def move(self) -> float:
        """Put the due jobs on their queue, and return the seconds that took."""
        return self._ask("move")

    def require_delayed(self, jobs: int) -> None:
        found = self._ask("delayed")
        require(found == jobs, f"{found:.0f} jobs are delayed, not {jobs}")

    def require_ready(self, jobs: int) -> None:
        found = self._ask("ready")
        require(found == jobs, f"{found:.0f} jobs are on the queue, not {jobs}")

    def pin(self, cores: Set[int]) -> None:
        pin(self._process.pid, cores)

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _ask(self, verb: str, users: range = range(0), due_ms: int = 0) -> float:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(json.dumps([verb, users.start, len(users), due_ms]).encode() + b"\n")
            require(select.select([self._process.stdout], [], [], COMMAND_TIMEOUT)[0], "its client hangs")
            return float(self._process.stdout.readline())
        except (BrokenPipeError, ValueError):
            raise Failed(f"its client failed:\n{last_lines(self._log)}") from None
