"""The logging options that every long-running command takes."""

import functools
import io
import logging
import sys
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from duetime.errors import InvalidValue
from duetime_daemon.logs import LogFormat, configure_logging

Result = TypeVar("Result")


def log_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """Add the options, and set up logging by them before the command runs. It does not receive them."""

    @click.option(
        "--log-format",
        type=click.Choice(get_args(LogFormat), case_sensitive=False),
        default="text",
        show_default=True,
        envvar="DUETIME_LOG_FORMAT",
        help="How log lines are written.",
    )
    @click.option(
        "--log-file", metavar="FILE", envvar="DUETIME_LOG_FILE", help="Append the log here, not to stderr."
    )
    @click.option("-q", "--quiet", is_flag=True, envvar="DUETIME_QUIET", help="Log only warnings and errors.")
    @click.option("-v", "--verbose", is_flag=True, envvar="DUETIME_VERBOSE", help="Log debugging detail too.")
    @functools.wraps(command)
    def with_logging(
        *args: Any, log_format: LogFormat, log_file: str | None, quiet: bool, verbose: bool, **kwargs: Any
    ) -> Result:
        try:
            configure_logging(format=log_format, file=log_file, level=_level(quiet, verbose))
        except InvalidValue as error:
            raise click.BadParameter(str(error), param_hint="--log-file") from error
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)  # or a killed process loses what its jobs printed
        return command(*args, **kwargs)

    return with_logging


def _level(quiet: bool, verbose: bool) -> int:
    if quiet and verbose:
        source = click.get_current_context().get_parameter_source
        if source("quiet") == source("verbose"):
            raise click.UsageError("Choose one of --quiet and --verbose.")
        quiet = source("quiet") == ParameterSource.COMMANDLINE
    if quiet:
        return logging.WARNING
    return logging.DEBUG if verbose else logging.INFO
