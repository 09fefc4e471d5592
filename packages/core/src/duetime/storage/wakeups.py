"""Wake-up calls for daemons and workers. They only save waiting: whoever listens also polls."""

import contextlib
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from duetime.errors import DuetimeError
from duetime.storage.link import LINK_ERRORS, pack_command

if TYPE_CHECKING:
    from duetime.storage.client import Client

_PING_AFTER_S = 5
_RECONNECT_AFTER_S = 0.5


class Wakeups:
    """Calls `on_wakeup` with each message, and with "" whenever some may have been missed.

    Daemons hear the name of the duty that has work; the other audiences, the name of a list of their kind.
    """

    def __init__(
        self,
        client: "Client",
        audience: Literal["daemons", "queue", "hooks"],
        on_wakeup: Callable[[str], None],
    ) -> None:
        self._client = client
        self._channel = f"{client.prefix}wake:{audience}"
        self._on_wakeup = on_wakeup
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="duetime-wakeups", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            with contextlib.suppress(DuetimeError, *LINK_ERRORS):  # the listener's own calls report it
                self._listen()
            self._stopped.wait(_RECONNECT_AFTER_S)

    def _listen(self) -> None:
        with contextlib.closing(self._client.connect()) as link:
            link.send(pack_command(("SUBSCRIBE", self._channel)))
            heard_at, pinged = time.monotonic(), False
            while not self._stopped.is_set():
                if link.has_input(wait_ms=1000):
                    heard_at, pinged = time.monotonic(), False
                    for reply in link.receive_all():
                        if isinstance(reply, list) and reply[0] in (b"message", b"subscribe"):
                            self._on_wakeup(
                                reply[2].decode(errors="replace") if reply[0] == b"message" else ""
                            )
                elif time.monotonic() - heard_at > _PING_AFTER_S:
                    if pinged:
                        return
                    link.send(pack_command(("PING",)))
                    heard_at, pinged = time.monotonic(), True
