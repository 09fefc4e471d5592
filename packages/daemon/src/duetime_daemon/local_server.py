"""A real Redis or Valkey server on loopback, for development and tests."""

import fcntl
import os
import random
import signal
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from duetime.errors import DuetimeError
from duetime_daemon.server_program import server_program
from duetime_daemon.tethered_process import TetheredProcess

__all__ = ["LocalServer", "free_port", "server_program"]

HOST = "127.0.0.1"
# Below the range that the system hands to outgoing connections, so none takes a stopped server's port.
PORTS = range(10_000, 20_000)
PORT_ATTEMPTS = 20
START_TIMEOUT = 120
STOP_TIMEOUT = 30
# The server of a program that has just died needs a moment to save and leave.
LOCK_TIMEOUT = 2

DEFAULT_OPTIONS = ("--appendonly", "yes", "--save", "")
# These come last and so win. The log is how we know that it is our server that has the port.
FIXED_OPTIONS = ("--bind", HOST, "--daemonize", "no", "--logfile", "", "--loglevel", "notice")


class PortTaken(DuetimeError):
    """Another program listens on the server's port."""


def free_port() -> int:
    """A loopback port that nothing has now."""
    for port in random.SystemRandom().sample(PORTS, 1000):
        with suppress(OSError), socket.socket() as probe:
            probe.bind((HOST, port))
            return port
    raise DuetimeError(f"No port from {PORTS[0]} to {PORTS[-1]} can be opened on {HOST}.")


class LocalServer:
    """A server that keeps its data and `server.log` in `directory`, and ends when this process does.

    `options` are the server's own arguments, such as `["--maxmemory", "10mb"]`. With no `port`, the
    first start picks a free one, and later starts keep it.
    """

    def __init__(
        self, directory: str | os.PathLike[str], *, port: int | None = None, options: Sequence[str] = ()
    ) -> None:
        self.directory = Path(directory).absolute()
        self._port = port
        self._options = list(options)
        self._process: TetheredProcess | None = None

    @property
    def port(self) -> int:
        if not self._port:
            raise DuetimeError("The local server has no port until it is started.")
        return self._port

    @property
    def url(self) -> str:
        return f"redis://{HOST}:{self.port}/0"

    @property
    def pid(self) -> int:
        if self._process is None:
            raise DuetimeError("The local server is not running.")
        return self._process.pid

    def start(self) -> None:
        """Return once the server has loaded its data and answers. A running one is left alone."""
        if self._process and self._process.is_running():
            return
        self.kill()
        program = server_program()
        with self._locked_directory() as lock:
            if not self._port:
                for _ in range(PORT_ATTEMPTS - 1):
                    with suppress(PortTaken):
                        self._launch(program, free_port(), lock)
                        return
            self._launch(program, self._port or free_port(), lock)

    def stop(self) -> None:
        """Let the server write out its data and end."""
        if self._process:
            self._process.send(signal.SIGTERM)
            self._process.send(signal.SIGCONT)
            self._process.wait(STOP_TIMEOUT)
        self.kill()

    def kill(self) -> None:
        """End the server at once, as a crash would."""
        if self._process:
            self._process.kill()
            self._process = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @contextmanager
    def _locked_directory(self) -> Iterator[int]:
        """Take a lock for the server to inherit, so that it lasts exactly as long as the server."""
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = (self.directory / "server.lock").open("w")
        except OSError as error:
            raise DuetimeError(f"A local server cannot keep its data in {self.directory}: {error}") from error
        with lock:
            deadline = time.monotonic() + LOCK_TIMEOUT
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if time.monotonic() > deadline:
                    raise DuetimeError(f"Another local server is using {self.directory}. Stop it first.")
                time.sleep(0.02)
            yield lock.fileno()

    def _launch(self, program: str, port: int, lock: int) -> None:
        command = [program, "--port", str(port), *DEFAULT_OPTIONS, *self._options, *FIXED_OPTIONS]
        log_path = self.directory / "server.log"
        with log_path.open("ab") as log:
            offset = log.tell()
            self._process = TetheredProcess(
                command,
                directory=self.directory,
                # The server refuses to start under a locale that is named but not installed.
                environment={**os.environ, "LC_ALL": "C"},
                output=log,
                pass_fds=[lock],
            )
        try:
            _wait_until_ready(self._process, port, log_path, offset)
        except BaseException:
            self.kill()
            raise
        self._port = port


def _wait_until_ready(process: TetheredProcess, port: int, log_path: Path, offset: int) -> None:
    deadline = time.monotonic() + START_TIMEOUT
    said = ""
    with log_path.open(encoding="utf-8", errors="replace") as log:
        log.seek(offset)
        while True:
            running = process.is_running()
            said += log.read()
            if running and "Ready to accept connections" in said:
                return
            if not running or time.monotonic() > deadline:
                break
            time.sleep(0.005)
    if "Address already in use" in said or "Address in use" in said:
        raise PortTaken(f"The local server cannot start: port {port} is taken by another program.")
    last_lines = "\n".join(said.strip().splitlines()[-5:])
    raise DuetimeError(f"The local server did not start. The end of {log_path}:\n{last_lines}")
