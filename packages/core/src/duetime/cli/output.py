"""Printing. Users' text is never taken for markup or for the terminal's own codes."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click
import msgspec

from duetime.record import JobRecord

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_MAX_ARGUMENTS_SHOWN = 80


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str) -> None:
    click.echo(printable(text))


def say_aside(text: str) -> None:
    click.echo(printable(text), err=True)


def warn(text: str) -> None:
    say_aside(f"Warning: {text}.")


def print_json(value: Any) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Wraps to fit a terminal; into a pipe or a file, lines stay whole. A cell may hold several lines."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Column, Table

    cells = [["\n".join(map(printable, str(cell).split("\n"))) for cell in row] for row in rows]
    console = Console(markup=False, emoji=False, highlight=False)
    if console.is_terminal and len(cells) <= 500:
        # An id or a name is never broken, so that it can be copied.
        least = [
            max(map(cell_len, " ".join(column).split()), default=0)
            for column in zip(headers, *cells, strict=True)
        ]
        if sum(least) + 2 * len(least) <= console.width:
            columns = (Column(header, min_width=width) for header, width in zip(headers, least, strict=True))
            table = Table(*columns, box=None, pad_edge=False)
            for row in cells:
                table.add_row(*row)
            with console.capture() as capture:
                console.print(table, crop=False)
            return click.echo(capture.get(), nl=False)
    # Laid out here, as rich takes seconds over thousands of rows.
    lines = [list(headers)]
    for row in cells:
        parts = [cell.split("\n") for cell in row]
        lines += [[part[n] if n < len(part) else "" for part in parts] for n in range(max(map(len, parts)))]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = (
        [cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True)] for line in lines
    )
    return click.echo("\n".join("  ".join(line).rstrip() for line in padded))


def show_time(moment: datetime | None, zone: str | None = None) -> str:
    from zoneinfo import ZoneInfo

    return (
        moment.astimezone(ZoneInfo(zone) if zone else None).strftime("%Y-%m-%d %H:%M:%S %Z")
        if moment
        else "-"
    )


def show_arguments(args: Sequence[Any], kwargs: dict[str, Any]) -> str:
    words = [msgspec.json.encode(value).decode() for value in args]
    words += [f"{name}={msgspec.json.encode(value).decode()}" for name, value in kwargs.items()]
    text = ", ".join(words)
    return text if len(text) <= _MAX_ARGUMENTS_SHOWN else text[: _MAX_ARGUMENTS_SHOWN - 1] + "…"


def job_json(job: JobRecord) -> dict[str, Any]:
    fields = ("id", "name", "queue", "args", "kwargs", "due_at", "retries", "schedule", "meta")
    return {name: getattr(job, name) for name in fields}
