"""The options that commands share."""

import functools
import os
import sys
import traceback
from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from typing import Any

import click
import msgspec
from click.core import ParameterSource

from duetime.app import Duetime
from duetime.errors import InvalidValue
from duetime.loading import DEFAULT_SOURCE
from duetime.running import without_our_frames
from duetime.timing.durations import duration_ms
from duetime.timing.moments import parse_moment

Command = Callable[..., Any]
_SETTINGS = ("url", "namespace", "env", "tz")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
source_option = click.option(
    "--source", default=DEFAULT_SOURCE, show_default=True, help="Whose entries the schedule file replaces."
)
yes_option = click.option("--yes", is_flag=True, help="In a terminal, do not ask first.")
schedule_option = click.option(
    "--schedule",
    metavar="FILE",
    envvar=["DUETIME_SCHEDULE", "SIMPLE_SCHEDULER_CONFIG"],
    help="The schedule file.",
)


class DurationType(click.ParamType[float]):
    """Gives seconds."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return duration_ms(value) / 1000
        except InvalidValue as error:
            self.fail(str(error), param, ctx)


def app_options(command: Command) -> Command:
    """Add the connection options, and pass the command an `app` in their place."""

    @click.option("--url", metavar="URL", help="Redis. Else REDIS_URL, else redis://localhost:6379/0.")
    @click.option("--namespace", metavar="NAME", help="The prefix of all keys. Else duetime.")
    @click.option("--env", metavar="NAME", help="The environment, such as production.")
    @click.option("--tz", metavar="ZONE", help="The time zone of entries that name none.")
    @click.option(
        "--app", "app_path", metavar="MODULE[:NAME]", help="The application, from the current folder."
    )
    @functools.wraps(command)
    def with_app(app_path: str | None, **options: Any) -> Any:
        flags = typed_settings()
        try:
            app = load_app(app_path) if app_path else Duetime(**flags)
            app.configure(**flags)
        except InvalidValue as error:
            raise click.UsageError(str(error)) from None
        click.get_current_context().call_on_close(app.close)
        return command(app=app, **{name: value for name, value in options.items() if name not in _SETTINGS})

    return with_app


def file_argument(command: Command) -> Command:
    """Pass the command a `file`: its argument, else what --schedule or its variables name."""

    @click.argument("file", required=False)
    @schedule_option
    @functools.wraps(command)
    def with_file(file: str | None, schedule: str | None, **options: Any) -> Any:
        if not (path := file or schedule):
            raise click.UsageError("Name the schedule file.")
        return command(file=path, **options)

    return with_file


def was_typed(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def typed_settings() -> dict[str, Any]:
    """An app reads the variables itself, and what its code sets wins over them; a flag wins over both."""
    return {name: click.get_current_context().params[name] for name in _SETTINGS if was_typed(name)}


def app_given() -> bool:
    return click.get_current_context().params["app_path"] is not None


def load_app(path: str) -> Duetime:
    module_name, _, attribute = path.partition(":")
    module_name = module_name.removesuffix(".py").removeprefix("./").replace("/", ".")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    if not module_name.strip(".") or module_name.startswith("."):
        raise _bad_app(f"{path!r} is not a module's name: write it like shop.jobs or shop.jobs:app")
    try:
        module = import_module(module_name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise _bad_app(
                f"there is no module {module_name!r} in {os.getcwd()} or on Python's path"
            ) from None
        if type(error).__name__ == "AppRegistryNotReady":  # by name, as Django may not be installed
            raise _bad_app(f"{module_name} needs Django set up first: use --app duetime.django") from error
        if without_our_frames(error).__traceback__ is None and isinstance(error, InvalidValue):
            raise  # about a setting, not a line of the application's code
        traceback.print_exception(error)
        raise click.ClickException(f"importing {module_name}, which --app names, failed as above.") from None
    apps = {name: value for name, value in vars(module).items() if isinstance(value, Duetime)}
    if attribute:
        found = getattr(module, attribute.removesuffix("()"), None)
        found = found() if attribute.endswith("()") and callable(found) else found
    elif len({id(app) for app in apps.values()}) == 1:
        found = next(iter(apps.values()))
    else:
        found = apps.get("app")
    if isinstance(found, Duetime):
        found.prepare()
        return found
    choices = " or ".join(f"{module_name}:{name}" for name in apps)
    raise _bad_app(
        f"{path!r} does not name one Duetime app: " + (f"use {choices}" if apps else "the module has none")
    )


def confirm(question: Callable[[], str], yes: bool) -> None:
    """Ask a person at a terminal before a change to many jobs. A script is not asked."""
    if not yes and sys.stdin.isatty():
        click.confirm(question(), abort=True)


def read_moment(app: Duetime, text: str) -> datetime:
    """Read a typed moment. One with no offset is in the app's zone, else the machine's."""
    from duetime.timing.zones import find_zone, machine_zone

    try:
        return parse_moment(text, find_zone(app.tz or machine_zone()))
    except InvalidValue as error:
        raise click.UsageError(str(error)) from None


def read_arguments(texts: tuple[str, ...]) -> tuple[list[Any], dict[str, Any]]:
    """Read VALUE and NAME=VALUE words. A value is JSON if it can be, else text."""
    args, kwargs = [], {}
    for text in texts:
        name, equals, value = text.partition("=")
        if equals and name.replace("-", "_").isidentifier():
            kwargs[name] = _json_or_text(value)
        else:
            args.append(_json_or_text(text))
    return args, kwargs


def _json_or_text(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return text


def _bad_app(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="--app")
