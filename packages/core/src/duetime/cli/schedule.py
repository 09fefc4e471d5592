"""`duetime schedule ...`."""

import sys
from datetime import timedelta
from typing import Any

import click

from duetime import Duetime, DuetimeError
from duetime.cli.diff import print_changes
from duetime.cli.options import (
    app_options,
    confirm,
    file_argument,
    json_option,
    read_arguments,
    read_moment,
    source_option,
)
from duetime.cli.output import print_json, print_table, say, show_time
from duetime.names import counted
from duetime.storage.processes import read_fleet
from duetime.storage.stored_entry import Run, StoredEntry
from duetime.timing.describe import describe, expression
from duetime.timing.durations import format_duration
from duetime.timing.moments import to_datetime


@click.group()
def schedule() -> None:
    """Load, list and control schedule entries."""


@schedule.command()
@file_argument
@source_option
@click.option("--reset", is_flag=True, help="Restart every entry's timing from now.")
@app_options
def load(app: Duetime, file: str, source: str, reset: bool) -> None:
    """Put a schedule file in force. Running daemons follow at once."""
    print_changes(app.schedules.load(file, source=source, reset=reset))


@schedule.command("list")
@click.option("--prefix", default="", metavar="TEXT", help="Only the entries whose names start so.")
@json_option
@app_options
def list_entries(app: Duetime, prefix: str, as_json: bool) -> None:
    """Show the entries, with their last and next runs."""
    leader = app.run(read_fleet()).leader
    entries, env = app.schedules.all(prefix), leader.env if leader else app.env
    if as_json:
        print_json([_entry_json(stored, env) for stored in entries])
    elif prefix and not entries:
        say(f"No entry's name starts with {prefix!r}.")
    else:
        print_entries(entries, env)


@schedule.command("queue-now")
@click.argument("name")
@click.argument("parameters", nargs=-1, metavar="[NAME=VALUE]...")
@app_options
def queue_now(app: Duetime, name: str, parameters: tuple[str, ...]) -> None:
    """Queue one run of an entry, and print its id."""
    unnamed, named = read_arguments(parameters)
    if unnamed:
        raise click.UsageError("Write each parameter as NAME=VALUE.")
    say(app.schedules.queue_now(name, **named))


@schedule.command()
@click.argument("name")
@app_options
def pause(app: Duetime, name: str) -> None:
    """Skip an entry's due times until it is resumed."""
    say(f"Paused {name}." if app.schedules.pause(name) else f"{name} was already paused.")


@schedule.command()
@click.argument("name")
@app_options
def resume(app: Duetime, name: str) -> None:
    """Let a paused entry fire again, from its next due time."""
    say(f"Resumed {name}." if app.schedules.resume(name) else f"{name} was not paused.")


@schedule.command()
@click.argument("name")
@app_options
def remove(app: Duetime, name: str) -> None:
    """Remove an entry and its history. One from a file or from code returns at the next load."""
    if not app.schedules.remove(name):
        raise DuetimeError(f"there is no schedule entry named {name!r}")
    say(f"Removed {name}.")


@schedule.command()
@click.argument("name")
@click.option("--count", type=click.IntRange(min=1), help="How many rows. Else 50, or with --json all.")
@json_option
@app_options
def history(app: Duetime, name: str, count: int | None, as_json: bool) -> None:
    """Show what became of an entry's due times, newest first."""
    rows = app.schedules.history(name)[: count or (None if as_json else 50)]
    if as_json:
        print_json([_run_json(row) for row in rows])
    elif rows:
        zone = _zone_of(app, name)
        print_table(["Due", "Outcome", "Late", "Took", "Id", "Note"], [_run_cells(row, zone) for row in rows])
    else:
        say(f"{name} has had no due time yet.")


@schedule.command()
@click.argument("name")
@click.argument("bounds", nargs=-1, metavar="START [END]")
@click.option("--from", "--start", "start", metavar="MOMENT", help="START, as an option.")
@click.option("--to", "--end", "end", metavar="MOMENT", help="END, as an option. Else now.")
@click.option("--dry-run", "--preview", "dry_run", is_flag=True, help="Only show the due times.")
@click.option("--yes", is_flag=True, help="Do not ask, even about times older than the history.")
@app_options
def backfill(
    app: Duetime,
    name: str,
    bounds: tuple[str, ...],
    start: str | None,
    end: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Queue the due times in a range that did not run, each with its original time.

    A moment with no offset is read in --tz, else this machine's zone. A bare date is the start of that day.
    """
    texts = [text for text in (start, *bounds, end) if text is not None]
    if not 1 <= len(texts) <= 2 or (end and len(texts) == 1):
        raise click.UsageError("Give the start of the range, and its end unless that is now.")
    first, last = (read_moment(app, text) for text in [*texts, "now"][:2])
    gaps = app.schedules.gaps(name, first, last)
    unknown, zone = set(gaps.unknown), _zone_of(app, name)
    for due in gaps.times:
        say(
            show_time(to_datetime(due), zone) + "  older than the history: it may have run" * (due in unknown)
        )
    if dry_run or not gaps.times:
        return say(f"{name} has {counted(len(gaps.times), 'due time')} with no run in its history.")
    if unknown and not yes and not sys.stdin.isatty():
        raise DuetimeError(
            f"{len(unknown)} of these times may have run: to queue them all the same, add --yes"
        )
    confirm(lambda: f"Queue {counted(len(gaps.times), 'run')}?", yes)
    queued = app.schedules.backfill(name, first, last, force=bool(unknown))
    return say(f"Queued {counted(len(queued), 'run')} of {name}.")


def _zone_of(app: Duetime, name: str) -> str | None:
    stored = app.schedules.get(name)
    return stored.entry.tz if stored and stored.entry else app.tz


def print_entries(entries: list[StoredEntry], env: str | None) -> None:
    if not entries:
        return say("The schedule is empty.")
    rows = []
    for stored in entries:
        entry, last = stored.entry, stored.history[0] if stored.history else None
        zone = entry.tz if entry else None
        state = _state(stored, env)
        rows.append(
            [
                stored.name,
                describe(entry) if entry else stored.error,
                entry.job if entry else "-",
                stored.queue,
                f"{show_time(last.through, zone)} {last.outcome}" if last else "-",
                show_time(stored.next_run if state in ("active", "overdue") else None, zone),
                state,
            ]
        )
    return print_table(["Entry", "When", "Job", "Queue", "Last", "Next", "State"], rows)


def _state(stored: StoredEntry, env: str | None) -> str:
    if stored.entry is None:
        return "broken"
    if stored.paused:
        return "paused"
    if not stored.entry.runs_in(env):
        return "skipped"
    if stored.entry.timing is None:
        return "manual"
    return "overdue" if stored.overdue_since(env) else "active"


def _entry_json(stored: StoredEntry, env: str | None) -> dict[str, Any]:
    fields = {
        "name": stored.name,
        "source": stored.source,
        "state": _state(stored, env),
        "paused": stored.paused,
    }
    entry = stored.entry
    if entry is None:
        return fields | {"error": stored.error}
    return fields | {
        "class": entry.job,
        "queue": stored.queue,
        "args": entry.kwargs or entry.args,
        "description": entry.description,
        "timing": expression(entry),
        "tz": entry.tz,
        "last": _run_json(stored.history[0]) if stored.history else None,
        "next": stored.next_runs(1),
    }


def _run_json(row: Run) -> dict[str, Any]:
    fields = {
        name: getattr(row, name) for name in ("due_at", "through", "count", "outcome", "kind", "id", "reason")
    }
    spans = {"lateness": row.lateness, "duration": row.duration}
    return fields | {name: None if span is None else span.total_seconds() for name, span in spans.items()}


def _run_cells(row: Run, zone: str | None) -> list[str]:
    notes = [row.kind] * (row.kind != "scheduled") + [row.reason] * bool(row.reason)
    notes += [f"{row.count} times, through {show_time(row.through, zone)}"] * (row.count > 1)
    spans = [
        "-" if span is None else format_duration(span // timedelta(milliseconds=1))
        for span in (row.lateness, row.duration)
    ]
    return [show_time(row.due_at, zone), row.outcome, *spans, row.id or "-", "; ".join(notes)]
