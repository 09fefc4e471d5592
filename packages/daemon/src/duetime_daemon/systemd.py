"""systemd's notify protocol. Outside a `Type=notify` service, all of this does nothing."""

import logging
import math
import os
import socket
import time

log = logging.getLogger(__name__)

SEND_TIMEOUT = 1
PETS_PER_DEADLINE = 4


def notify(state: str) -> None:
    """Send `NAME=value` lines to the service manager. A failure is logged, never raised."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(SEND_TIMEOUT)
            abstract = address.startswith("@")
            channel.sendto(state.encode(errors="replace"), "\0" + address[1:] if abstract else address)
    except OSError as error:
        log.warning("Could not notify systemd at %s: %s", address, error)


def ready(status: str) -> None:
    """Starting or reloading is over. `status` is the line that `systemctl status` shows."""
    one_line = "".join(character if character.isprintable() else " " for character in status[:500])
    notify(f"READY=1\nSTATUS={one_line}")


def reloading() -> None:
    """Follow this with `ready`, whether or not the reload works."""
    notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")


def stopping() -> None:
    notify("STOPPING=1")


class Watchdog:
    """Tells systemd that a loop still turns. Call `pet` from that loop itself, on every turn."""

    def __init__(self) -> None:
        microseconds = os.environ.get("WATCHDOG_USEC", "")
        deadline = int(microseconds) / 1e6 if microseconds.isdecimal() else 0
        self._interval = deadline / PETS_PER_DEADLINE
        self._watched_pid = os.environ.get("WATCHDOG_PID") or str(os.getpid())
        self._last_pet = -math.inf

    def pet(self) -> None:
        now = time.monotonic()
        # A forked child must not vouch for its parent.
        if (
            self._interval
            and now - self._last_pet >= self._interval
            and self._watched_pid == str(os.getpid())
        ):
            self._last_pet = now
            notify("WATCHDOG=1")
