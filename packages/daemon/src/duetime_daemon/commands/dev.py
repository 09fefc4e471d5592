"""`duetime dev`."""

import logging
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import click
from setproctitle import setproctitle

from duetime import Duetime, DuetimeError, Unavailable
from duetime.cli.options import app_given, app_options, schedule_option, source_option
from duetime.storage.processes import read_fleet
from duetime_daemon.commands.log_options import log_options
from duetime_daemon.daemon import Daemon
from duetime_daemon.local_server import LocalServer
from duetime_daemon.service import serve
from duetime_daemon.worker import Worker

log = logging.getLogger("duetime.dev")
DATA_FOLDER = Path(".duetime")
DEFAULT_PORT = 8484
_GRACE_S = 5


@click.command()
@schedule_option
@source_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"The dashboard's; 0 is any. Else {DEFAULT_PORT}, if it is free.",
)
@click.option(
    "--private", is_flag=True, help="Use a new, empty server whatever URL is set, and delete it after."
)
@log_options
@app_options
def dev(app: Duetime, schedule: str | None, source: str, port: int | None, private: bool) -> None:
    """Run a daemon, a worker and the dashboard together.

    With no URL set and no Redis at the default one, it starts a server with its data in .duetime/.
    The schedule file is reloaded whenever it is saved; new code needs a restart.
    """
    setproctitle("duetime dev")  # the command line may hold a password
    if log.isEnabledFor(logging.INFO):
        logging.getLogger("duetime.worker").setLevel(logging.DEBUG)  # a line for each job
    with ExitStack() as stack:
        if private or not (app.url or _answers(app)):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) if private else _data_folder()
            # On the default port where it can be, so that the application finds it with no setting.
            server = stack.enter_context(LocalServer(folder, port=None if private else _if_free(6379)))
            app.configure(url=server.url)
            os.environ["DUETIME_URL"] = server.url
        fleet = app.run(read_fleet())  # fails here, before anything else starts, if Redis cannot be used
        click.echo(f"Redis: {app.client.address.label}")
        if fleet.workers:
            log.warning(
                "Another worker uses this Redis and namespace, and the two will take each other's jobs. "
                "If it is another application's, set DUETIME_NAMESPACE for this one."
            )
        stack.enter_context(_dashboard(app, port))
        if app_given():
            Worker(
                app,
                "*",
                processes=1,
                grace=_GRACE_S,
                with_daemon=True,
                schedule=schedule,
                source=source,
                watch=True,
            ).run()
        else:
            log.warning("No --app was given, so there is no worker: jobs will wait on their queues")
            serve(Daemon(app, schedule, source=source), watch=True)


def _answers(app: Duetime) -> bool:
    try:
        app.delayed.count()
    except Unavailable:
        return False
    return True


def _data_folder() -> Path:
    DATA_FOLDER.mkdir(exist_ok=True)
    (DATA_FOLDER / ".gitignore").write_text("*\n", encoding="utf-8")
    return DATA_FOLDER


def _if_free(port: int) -> int | None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return None
    return port


@contextmanager
def _dashboard(app: Duetime, port: int | None) -> Iterator[None]:
    if find_spec("duetime_web") is None:
        log.warning("There is no dashboard, as the duetime-web package is not installed")
        yield
        return
    try:
        listener = socket.create_server(("127.0.0.1", _if_free(DEFAULT_PORT) or 0 if port is None else port))
    except OSError as error:
        raise DuetimeError(
            f"the dashboard cannot use port {port} ({error.strerror}): give another --port"
        ) from None
    settings = {"URL": app.url, "NAMESPACE": app.namespace, "ENV": app.env, "TZ": app.tz}
    with listener:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "duetime_web", "--fd", str(listener.fileno())],
            pass_fds=[listener.fileno()],
            env=os.environ | {f"DUETIME_{name}": value for name, value in settings.items() if value},
            start_new_session=True,  # so that Ctrl-C comes here, and things stop in order
        )
        click.echo(f"Dashboard: http://127.0.0.1:{listener.getsockname()[1]}/")
    try:
        yield
    finally:
        process.terminate()
        process.wait()
