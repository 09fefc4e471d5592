"""Running in the background, and the pid file."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from duetime.errors import DuetimeError
from duetime_daemon import signals


@contextmanager
def detached(*, background: bool, pidfile: str | None) -> Iterator[None]:
    """With `background`, only a child goes on, and the command returns once the file names that child."""
    path = Path(pidfile).absolute() if pidfile else None
    # Whoever reads the file may signal at once. The handlers unblock these when they are in place.
    signal.pthread_sigmask(signal.SIG_BLOCK, signals.ALL)
    try:
        file = open(path or os.devnull, "w", encoding="ascii")  # noqa: SIM115
    except OSError as error:
        raise DuetimeError(f"Cannot write the pid file {pidfile}: {error.strerror}.") from None
    with file:
        child = _fork() if background else 0
        if child or not background:
            print(child or os.getpid(), file=file)
    if child:
        os._exit(0)
    try:
        yield
    finally:
        with suppress(OSError):
            if path and path.read_bytes() == b"%d\n" % os.getpid():  # else a successor has written it
                path.unlink()


def _fork() -> int:
    """The parent returns only when the child has left the terminal's session, and its streams."""
    sys.stdout.flush()
    sys.stderr.flush()
    waiting, release = os.pipe()
    if child := os.fork():
        os.close(release)
        os.read(waiting, 1)
    else:
        os.setsid()
        with open(os.devnull, "r+b") as nothing:
            for stream in range(3):
                os.dup2(nothing.fileno(), stream)
        os.close(release)
    os.close(waiting)
    return child
