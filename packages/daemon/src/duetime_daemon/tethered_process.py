"""A child process that a terminal's Ctrl-C does not reach, and that still ends when its parent dies."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

# The watcher reads the child's id from a pipe, then waits for the pipe to close, which even kill -9 of the
# parent brings about. Linux's parent-death signal would also fire when only the starting thread ends.
WATCHER = """
read -r child || exit
read -r _
kill -TERM "$child" && kill -CONT "$child" || exit
tenths=0
while [ $((tenths += 1)) -le 100 ]; do
    kill -0 "$child" || exit
    sleep 0.1
done
kill -KILL "$child"
"""
# The child announces itself before it starts, so it is never running unwatched.
LAUNCHER = 'echo $$ >&0 && exec "$@" </dev/null'

_tethers: set[int] = set()


def _drop_tethers() -> None:
    """Keep forked copies of the parent from holding the pipes open."""
    while _tethers:
        os.close(_tethers.pop())


os.register_at_fork(after_in_child=_drop_tethers)


class TetheredProcess:
    """Starts `command` in a session of its own. Always finish with `kill()`, which also ends the watcher."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        directory: Path,
        environment: Mapping[str, str],
        output: IO[bytes],
        pass_fds: Sequence[int] = (),
    ) -> None:
        watched_end, self._tether = os.pipe()
        _tethers.add(self._tether)
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", WATCHER],
            stdin=watched_end,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
            start_new_session=True,
        )
        os.close(watched_end)
        self._child = subprocess.Popen(
            ["/bin/sh", "-c", LAUNCHER, "sh", *command],
            stdin=self._tether,
            stdout=output,
            stderr=output,
            cwd=directory,
            env=environment,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        self.pid = self._child.pid

    def is_running(self) -> bool:
        return self._child.poll() is None

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout)

    def kill(self) -> None:
        """End the child and whatever it has forked."""
        if self._tether not in _tethers:  # Already done, or this is a forked copy of the parent.
            return
        if self._child.returncode is None:
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies.
                os.killpg(self.pid, signal.SIGKILL)
        self._watcher.kill()
        self._watcher.wait()
        self._child.wait()
        _tethers.remove(self._tether)
        os.close(self._tether)
