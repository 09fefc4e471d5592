"""The `duetime` command. Other packages add theirs through the `duetime.commands` entry points."""

from functools import cached_property
from importlib import import_module
from typing import Any

import click

from duetime import __version__
from duetime.errors import DuetimeError, InvalidArguments, InvalidValue

_OWN = ("check", "delayed", "diff", "enqueue", "failed", "queue", "schedule", "status")
_OF_THE_DAEMON = ("daemon", "dev", "worker", "resque-scheduler", "import-resque")


class _Root(click.Group):
    """Imports only the command that is asked for."""

    @cached_property
    def _added(self) -> dict[str, Any]:
        from importlib.metadata import entry_points

        return {point.name: point for point in entry_points(group="duetime.commands")}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_OWN, *self._added])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _OWN:
            command = getattr(import_module(f"duetime.cli.{cmd_name}"), cmd_name)
        elif cmd_name in self._added:
            command = self._added[cmd_name].load()
        elif cmd_name in _OF_THE_DAEMON:
            ctx.fail(f"`duetime {cmd_name}` comes with the duetime-daemon package, which is not installed.")
        if command:
            _read_environment(command)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DuetimeError as error:
            from duetime.cli.output import say_aside

            for line in [*str(error).split("\n"), *getattr(error, "__notes__", ())]:
                say_aside(line)
            ctx.exit(2 if isinstance(error, InvalidValue | InvalidArguments) else 1)


def _read_environment(command: click.Command) -> None:
    """Every option also reads DUETIME_<NAME>."""
    for option in command.params:
        if isinstance(option, click.Option) and option.envvar is None:
            option.envvar = "DUETIME_" + max(option.opts, key=len).lstrip("-").replace("-", "_").upper()
    for subcommand in getattr(command, "commands", {}).values():
        _read_environment(subcommand)


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="duetime")
def main() -> None:
    """Delayed jobs and recurring schedules on Redis. Every option also reads DUETIME_<NAME>."""
