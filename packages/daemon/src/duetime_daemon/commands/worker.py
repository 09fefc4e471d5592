"""`duetime worker`."""

import gc
from typing import Any

import click
from setproctitle import setproctitle

from duetime import Duetime
from duetime.cli.options import (
    DurationType,
    app_given,
    app_options,
    schedule_option,
    source_option,
    was_typed,
)
from duetime_daemon.commands.log_options import log_options
from duetime_daemon.worker import DEFAULT_CONCURRENCY, DEFAULT_GRACE_S, DEFAULT_THREADS, Worker

COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.option(
    "--queues", metavar="A,B", help="In priority order; '*' for all. Else default and the jobs' own."
)
@click.option("--processes", type=COUNT, default=1, help="How many processes run jobs.")
@click.option("--threads", type=COUNT, default=DEFAULT_THREADS, help="`def` jobs at once, in each process.")
@click.option(
    "--concurrency",
    type=COUNT,
    default=DEFAULT_CONCURRENCY,
    help="`async def` jobs at once, in each process.",
)
@click.option("--max-jobs", type=COUNT, help="Replace a process after this many jobs.")
@click.option(
    "--grace", type=DurationType(), default=DEFAULT_GRACE_S, help="How long jobs may run after SIGTERM."
)
@click.option("--burst", is_flag=True, help="Exit once the queues are empty.")
@click.option("--with-daemon", is_flag=True, help="Also fire schedules and move due jobs.")
@schedule_option
@source_option
@log_options
@app_options
def worker(app: Duetime, schedule: str | None, with_daemon: bool, **options: Any) -> None:
    """Run the jobs of the application that --app names."""
    if not app_given():
        raise click.UsageError("Give --app, the module with your Duetime app: for example --app shop.jobs")
    typed = was_typed("schedule")
    if typed and not with_daemon:
        raise click.UsageError("--schedule needs --with-daemon.")
    setproctitle("duetime worker")  # the command line may hold a password
    gc.freeze()  # so that collecting in a child neither copies nor walks what the application imported
    Worker(app, with_daemon=with_daemon, schedule=schedule if with_daemon else None, **options).run()
