"""The options that the two Resque commands share."""

import functools
import os
from typing import Any

import click

from duetime import Duetime
from duetime.cli.options import Command, app_options, typed_settings
from duetime.errors import InvalidValue
from duetime.names import check_name

NAMESPACE = "resque"
_USUAL_NAMESPACE = "duetime"


def resque_options(command: Command) -> Command:
    """Add the connection options with Resque's namespace, `default_queue` and `lock_prefix`."""

    @click.option(
        "--default-queue",
        "--queue",
        metavar="NAME",
        callback=_name,
        help="The queue of entries and jobs that name none.",
    )
    @click.option(
        "--lock-prefix",
        metavar="TEXT",
        envvar=["DUETIME_LOCK_PREFIX", "RESQUE_SCHEDULER_MASTER_LOCK_PREFIX"],
        callback=_name,
        help="Tells apart applications that share a namespace. [RESQUE_SCHEDULER_MASTER_LOCK_PREFIX]",
    )
    @app_options
    @functools.wraps(command)
    def with_namespace(app: Duetime, **options: Any) -> Any:
        return command(app=for_resque(app), **options)

    for option in with_namespace.__click_params__:  # type: ignore[attr-defined]
        if option.name == "namespace":
            option.help = f"The prefix of all keys: Resque's namespace. Else {NAMESPACE}."
    return with_namespace


def for_resque(app: Duetime) -> Duetime:
    """Give an app this command's default namespace, and the settings that were typed as flags."""
    if app.namespace == _USUAL_NAMESPACE and not os.environ.get("DUETIME_NAMESPACE"):
        app.configure(namespace=NAMESPACE)
    app.configure(**typed_settings())
    return app


def _name(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    try:
        return check_name("name", value) if value else None
    except InvalidValue as error:
        raise click.BadParameter(str(error)) from None
