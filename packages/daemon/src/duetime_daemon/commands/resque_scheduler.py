"""`duetime resque-scheduler`."""

import logging
import runpy
from collections.abc import Callable
from typing import Any, get_args

import click
from setproctitle import setproctitle

from duetime import Duetime
from duetime.cli.options import Command, DurationType, schedule_option, source_option, was_typed
from duetime.errors import InvalidValue
from duetime.loading import DEFAULT_SOURCE
from duetime.timing.describe import describe
from duetime_daemon.daemon import Daemon
from duetime_daemon.logs import LogFormat, configure_logging
from duetime_daemon.resque.background import detached
from duetime_daemon.resque.options import for_resque, resque_options
from duetime_daemon.resque.stand_in import Settings, StandIn
from duetime_daemon.service import serve
from duetime_daemon.systemd import Watchdog

log = logging.getLogger("duetime.resque")
_USUAL = Settings()
_SHORTEST_INTERVAL_S = 0.01


class _Switch(click.Option):
    """Ruby takes any value of a variable for yes, as in BACKGROUND=please."""

    def value_from_envvar(self, ctx: click.Context) -> Any:
        value = self.resolve_envvar_value(ctx)
        return None if value is None else value.strip().lower() not in ("0", "false", "no", "off", "n", "")


def _option(*flags: str, variable: str, help: str, **details: Any) -> Callable[[Command], Command]:
    ours = "DUETIME_" + flags[-1].lstrip("-").replace("-", "_").upper()
    return click.option(*flags, envvar=[ours, variable], help=f"{help} [{variable}]", **details)


def _switch(*flags: str, variable: str, help: str) -> Callable[[Command], Command]:
    return _option(*flags, variable=variable, help=help, is_flag=True, cls=_Switch)


@click.command("resque-scheduler")
@schedule_option
@_option("-n", "--app-name", variable="APP_NAME", metavar="NAME", help="Shown in the process title.")
@_switch("-B", "--background", variable="BACKGROUND", help="Go on in the background once loaded.")
@_switch(
    "-D", "--dynamic-schedule", variable="DYNAMIC_SCHEDULE", help="Fire the entries that Ruby code stores."
)
@_option("-E", "--environment", variable="RAILS_ENV", metavar="NAME", help="The same as --env.")
@_option(
    *("-I", "--initializer-path"),
    variable="INITIALIZER_PATH",
    type=click.Path(exists=True, dir_okay=False),
    help="A Python file to run first. It is given `app`, for settings and hooks.",
)
@_option(
    *("-i", "--interval"),
    variable="RESQUE_SCHEDULER_INTERVAL",
    type=DurationType(),
    default=_USUAL.interval_s,
    help=f"Between looks at Ruby's keys. Else {_USUAL.interval_s} seconds.",
)
@_option("-l", "--logfile", variable="LOGFILE", metavar="FILE", help="Append the log here, not to stderr.")
@_option(
    *("-F", "--logformat"),
    variable="LOGFORMAT",
    type=click.Choice(get_args(LogFormat), case_sensitive=False),
    default="text",
    help="How log lines are written.",
)
@_option("-P", "--pidfile", variable="PIDFILE", metavar="FILE", help="Holds the process id while it runs.")
@_switch("-q", "--quiet", variable="QUIET", help="Log only warnings and errors.")
@_switch("-v", "--verbose", variable="VERBOSE", help="Log debugging detail too.")
@_option(
    "--lock-timeout",
    variable="LOCK_TIMEOUT",
    type=DurationType(),
    default=_USUAL.lock_timeout_s,
    help=f"How long Ruby waits if this process dies. Else {_USUAL.lock_timeout_s} seconds.",
)
@source_option
@resque_options
def resque_scheduler(
    app: Duetime,
    *,
    schedule: str | None,
    app_name: str | None,
    background: bool,
    dynamic_schedule: bool,
    environment: str | None,
    initializer_path: str | None,
    interval: float,
    logfile: str | None,
    logformat: LogFormat,
    pidfile: str | None,
    quiet: bool,
    verbose: bool,
    lock_timeout: float,
    source: str,
    default_queue: str | None,
    lock_prefix: str | None,
) -> None:
    """Stand in for Ruby's resque-scheduler.

    INT, TERM and QUIT stop it, USR1 logs the schedule, and USR2 reloads it.
    """
    if lock_timeout < 1:
        raise click.BadParameter("it must be 1 second or more", param_hint="--lock-timeout (LOCK_TIMEOUT)")
    _start_logging(logformat, logfile, quiet, verbose)
    if initializer_path:
        app = _initialized(app, initializer_path)
    if was_typed("environment") or not app.env:
        app.configure(env=environment)
    # It replaces the command line, which may hold a password.
    setproctitle("duetime resque-scheduler" + "".join(f"[{part}]" for part in (app_name, app.env) if part))

    settings = Settings(
        source=lock_prefix if lock_prefix and source == DEFAULT_SOURCE else source,
        default_queue=default_queue,
        dynamic=dynamic_schedule,
        interval_s=max(interval, _SHORTEST_INTERVAL_S),
        lock_prefix=lock_prefix,
        lock_timeout_s=lock_timeout,
    )
    stand_in = StandIn(app, schedule, settings)
    stand_in.load()  # before any fork, so that a mistake reaches the terminal and the exit status
    with detached(background=background, pidfile=pidfile):
        stand_in.on_turn = Watchdog().pet
        try:
            serve(stand_in, show=_log_schedule)
        except Exception as error:
            if background:  # nobody reads its stderr
                log.error("Stopped by an error: %s", error)
            raise


def _start_logging(format: LogFormat, file: str | None, quiet: bool, verbose: bool) -> None:
    """As in Ruby, quiet wins over verbose; but a flag wins over a variable."""
    quiet = quiet and (was_typed("quiet") or not was_typed("verbose"))
    level = logging.WARNING if quiet else logging.DEBUG if verbose else logging.INFO
    try:
        configure_logging(format=format, file=file, level=level)
    except InvalidValue as error:
        raise click.BadParameter(str(error), param_hint="--logfile (LOGFILE)") from None


def _initialized(app: Duetime, path: str) -> Duetime:
    """Run the file. Return the app that it made, if it made one."""
    if path.endswith((".rb", ".rake")):
        message = f"{path} is Ruby, which cannot run here: give its settings as options, or in a Python file"
        raise click.BadParameter(message, param_hint="--initializer-path (INITIALIZER_PATH)")
    names = runpy.run_path(path, {"app": app}, run_name="initializer")
    made = [value for value in names.values() if isinstance(value, Duetime) and value is not app]
    return for_resque(made[0] if made else app)


def _log_schedule(daemon: Daemon) -> None:
    level = max(logging.INFO, log.getEffectiveLevel())  # it was asked for, so even when quiet
    found = daemon.app.schedules.all()
    log.log(level, "The schedule has %d entries", len(found))
    for stored in found:
        entry, last = stored.entry, stored.history[0] if stored.history else None
        upcoming = stored.next_run if entry and entry.runs_in(daemon.app.env) and not stored.paused else None
        fields = {
            "entry": stored.name,
            "job": entry and entry.job,
            "queue": entry and stored.queue,
            "last": last and f"{last.through.isoformat()} {last.outcome}",
            "next": upcoming.isoformat() if upcoming else "none",
        }
        log.log(level, "%s", describe(entry) if entry else f"Broken: {stored.error}", extra=fields)
