"""The dashboard with no password, on a loopback socket that `duetime dev` hands over."""

import argparse
import getpass
import ipaddress
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from flask import Flask, abort, request
from gunicorn.app.base import BaseApplication  # type: ignore[import-untyped]

from duetime import DuetimeError
from duetime_web import create_app

_PARENT_CHECK_SECONDS = 0.2


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def create_local_app() -> Flask:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = "local"

    def authorize() -> str:
        # Any site can point its own name at 127.0.0.1, but it cannot change the name that is sent.
        host = request.host.lower()
        if not is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]):
            abort(403, "This dashboard has no password, so it answers only at localhost or 127.0.0.1.")
        return user

    return create_app(authorize=authorize)


def _leave_at_once_when_stopped(_: Any) -> None:
    """A worker holds no state, and would otherwise wait for a browser's idle connections."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: os._exit(0))


class LocalDashboard(BaseApplication):  # type: ignore[misc]
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._parent = descriptor, os.getppid()
        self._web = create_local_app()
        super().__init__()

    def load_config(self) -> None:
        settings = {
            "bind": f"fd://{self._descriptor}",
            "workers": 1,
            "worker_class": "gthread",
            "threads": 8,
            "graceful_timeout": 1,
            "loglevel": "warning",
            "control_socket_disable": True,
            "when_ready": self._watch_parent,
            "post_worker_init": _leave_at_once_when_stopped,
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._web

    def _watch_parent(self, _: Any) -> None:
        def watch() -> None:
            while os.getppid() == self._parent:
                time.sleep(_PARENT_CHECK_SECONDS)
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback before gunicorn takes the signals over
    parser = argparse.ArgumentParser(
        prog="python -m duetime_web",
        description=__doc__,
        epilog="Elsewhere, set DUETIME_WEB_PASSWORD and run: gunicorn 'duetime_web:create_app()'",
    )
    parser.add_argument("--fd", type=int, required=True, help="an inherited socket that listens on loopback")
    descriptor = parser.parse_args().fd
    try:
        with socket.socket(fileno=os.dup(descriptor)) as listener:
            address = listener.getsockname()
    except OSError as error:
        parser.error(f"descriptor {descriptor} is not an open socket: {error.strerror}")
    if not (isinstance(address, tuple) and is_loopback(address[0])):
        parser.error(f"the socket is bound to {address!r}: with no password, only loopback is served")
    os.environ.pop("SCRIPT_NAME", None)
    try:
        LocalDashboard(descriptor).run()
    except DuetimeError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
