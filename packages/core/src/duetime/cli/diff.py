"""`duetime diff`."""

import click

from duetime import Duetime
from duetime.cli.options import app_options, file_argument, json_option, source_option
from duetime.cli.output import print_json, say
from duetime.entry import Entry
from duetime.loading import compare
from duetime.schedule_file import read_schedule
from duetime.storage.entries import Changes
from duetime.timing.describe import describe

_SIGNS = {"added": "+", "removed": "-", "retimed": "~", "edited": "*"}


@click.command()
@file_argument
@source_option
@json_option
@app_options
def diff(app: Duetime, file: str, source: str, as_json: bool) -> None:
    """Show what loading a schedule file would change."""
    schedule, stored = read_schedule(file, env=app.env, tz=app.tz), app.schedules.all()
    changes = app.run(compare(schedule, source, stored))
    if as_json:
        return print_json(changes)
    old = {one.name: one.entry for one in stored}
    new = {entry.name: entry for entry in schedule.entries}
    details = {name: _timing(new[name]) for name in changes.added}
    details |= {name: f"{_timing(old[name])} -> {_timing(new[name])}" for name in changes.retimed}
    details |= {name: _edits(old[name], new[name]) for name in changes.edited}
    return print_changes(changes, details)


def print_changes(changes: Changes, details: dict[str, str] | None = None) -> None:
    for change, sign in _SIGNS.items():
        for name in getattr(changes, change):
            say(f"{sign} {name}" + (f": {details[name]}" if details and name in details else ""))
    counts = [f"{len(names)} {change}" for change in _SIGNS if (names := getattr(changes, change))]
    say(", ".join(counts) + "." if counts else "No changes.")


def _timing(entry: Entry | None) -> str:
    if entry is None:
        return "broken"
    return describe(entry) + (f" ({entry.tz})" if entry.timing and entry.timing.follows_zone else "")


def _edits(old: Entry | None, new: Entry) -> str:
    before = old.written if old else {}
    keys = [key for key in before | new.written if before.get(key) != new.written.get(key)]
    return f"{', '.join(keys) or 'a file-wide setting'} changed, and its timing is kept"
