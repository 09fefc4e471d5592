"""`duetime daemon`."""

import click
from setproctitle import setproctitle

from duetime import Duetime
from duetime.cli.options import app_options, schedule_option, source_option
from duetime_daemon.commands.log_options import log_options
from duetime_daemon.daemon import Daemon
from duetime_daemon.service import serve
from duetime_daemon.systemd import Watchdog


@click.command()
@schedule_option
@source_option
@click.option("--once", is_flag=True, help="Do what is due and exit, for an outside cron.")
@log_options
@app_options
def daemon(app: Duetime, schedule: str | None, source: str, once: bool) -> None:
    """Fire schedules and move due jobs. It needs no application code, and several may run.

    SIGHUP or SIGUSR2 reloads the schedule file, and SIGUSR1 prints the schedule.
    """
    setproctitle("duetime daemon")  # the command line may hold a password
    running = Daemon(app, schedule, source=source)
    if once:
        running.run_once()
    else:
        running.on_turn = Watchdog().pet
        serve(running)
