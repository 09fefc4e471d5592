"""Runs a daemon as a process's main business: signals, systemd, and reloading."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress

from duetime import DuetimeError, StorageError
from duetime_daemon import signals, systemd
from duetime_daemon.alarm import Alarm
from duetime_daemon.daemon import Daemon

log = logging.getLogger("duetime.daemon")
_CHECK_S = 1
_WATCH_S = 0.25


def serve(
    daemon: Daemon,
    *,
    watch: bool = False,
    goes_on: Callable[[], bool] = lambda: True,
    show: Callable[[Daemon], None] | None = None,
) -> None:
    """Run until a stop signal. With `watch`, the schedule file is reloaded whenever it is saved."""
    alarm = Alarm[int]()
    loaded = seen = _file_state(daemon)
    with signals.handled_by(alarm.ring), daemon:
        systemd.ready("Running")
        while goes_on():
            caught = set(alarm.sleep(_WATCH_S if watch else _CHECK_S))
            if caught & set(signals.STOP):
                break
            # An editor may save in several writes, so the file must first have stood still.
            before, seen = seen, _file_state(daemon) if watch else seen
            if caught & set(signals.RELOAD) or before == seen != loaded:
                loaded = seen
                _reload(daemon)
            if signals.PRINT in caught:
                try:
                    (show or _print_schedule)(daemon)
                except (DuetimeError, OSError) as error:
                    log.error("Cannot print the schedule: %s", error)
        systemd.stopping()


def _reload(daemon: Daemon) -> None:
    systemd.reloading()
    try:
        daemon.schedule.reload()
        daemon.process.refusal = None
    except DuetimeError as error:
        if not isinstance(error, StorageError):
            daemon.process.refusal = str(error).partition("\n")[0]
        for problem in getattr(error, "problems", [error]):
            log.error("%s", problem)
        log.error("The schedule was not reloaded, and stays as it was")
    systemd.ready("Running")


def _print_schedule(daemon: Daemon) -> None:
    from duetime.cli.schedule import print_entries

    print_entries(daemon.app.schedules.all(), daemon.app.env)


def _file_state(daemon: Daemon) -> tuple[int, int, int] | None:
    with suppress(OSError):
        status = os.stat(daemon.schedule.path or "")
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None
