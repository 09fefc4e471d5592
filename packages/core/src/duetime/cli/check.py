"""`duetime check`: validate a schedule file without Redis, and show when it will run."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import click

from duetime.app import Duetime
from duetime.cli.options import app_given, app_options, file_argument, json_option, read_moment
from duetime.cli.output import print_json, print_table, say
from duetime.entry import Entry
from duetime.errors import ScheduleError
from duetime.loading import check_storable, declared_entries
from duetime.schedule_file import read_schedule
from duetime.schedule_file.fit import unfit_entries
from duetime.timing.clock_notes import clock_notes
from duetime.timing.describe import describe, describe_catch_up
from duetime.timing.due_times import due_times
from duetime.timing.moments import moment_ms, to_datetime

MAX_COUNT = 10_000


@click.command()
@file_argument
@click.option(
    "--from",
    "start",
    metavar="MOMENT",
    help="Treat the entries as first stored at this moment.  [default: now]",
)
@click.option(
    "--count",
    type=click.IntRange(0, MAX_COUNT),
    default=3,
    show_default=True,
    help="How many runs to show for each entry.",
)
@json_option
@app_options
def check(app: Duetime, file: str, start: str | None, count: int, as_json: bool) -> None:
    """Validate a schedule file and show its next runs.

    Needs no Redis. With --app, also checks each entry's job name and arguments.
    """

    now = moment_ms(read_moment(app, start) if start else datetime.now(UTC).replace(microsecond=0))
    schedule = read_schedule(file, env=app.env, tz=app.tz)
    check_storable(schedule, declared_entries(app))
    if app_given() and (problems := unfit_entries(schedule, app)):
        raise ScheduleError(problems)
    runs = {
        entry.name: due_times(entry.timing, entry.tz, now).upcoming(now, count)
        for entry in schedule.entries
        if entry.timing and entry.runs_in(app.env)
    }
    if as_json:
        print_json([_as_json(entry, app, runs.get(entry.name, [])) for entry in schedule.entries])
        return
    if schedule.entries:
        _print_entries(schedule.entries, app, runs, count)
        _print_notes(schedule.entries, app.env, now)
    total = len(schedule.entries)
    summary = (
        f"{total:,} {'entry' if total == 1 else 'entries'}" if total else "no entries, so nothing will run"
    )
    say(f"The schedule is valid: {summary}.")


def _queue(entry: Entry, app: Duetime) -> str:
    job = app.jobs.get(entry.job)
    return entry.queue or (job and job.queue) or entry.default_queue or "default"


def _as_json(entry: Entry, app: Duetime, runs: list[int]) -> dict[str, Any]:
    return {
        "name": entry.name,
        "class": entry.job,
        "queue": _queue(entry, app),
        "args": entry.kwargs or entry.args,
        "tz": entry.tz,
        "next": [to_datetime(run).isoformat().replace("+00:00", "Z") for run in runs],
    }


def _print_entries(entries: list[Entry], app: Duetime, runs: dict[str, list[int]], count: int) -> None:

    rows = []
    for entry in entries:
        if not entry.runs_in(app.env):
            upcoming = f"Skipped: runs only in {', '.join(entry.envs)}"
        elif entry.name in runs:
            upcoming = _local_times(runs[entry.name], entry.tz, count)
        else:
            upcoming = ""
        when = [describe(entry)]
        if entry.timing:
            when += [f"Zone: {entry.tz}"] * entry.timing.follows_zone + [describe_catch_up(entry)]
        what = f"{entry.name}\n  job {entry.job}\n  queue {_queue(entry, app)}"
        rows.append([what, "\n".join(when), upcoming])
    print_table(["Entry", "When", "Next runs"], rows)


def _local_times(runs: list[int], tz: str, count: int) -> str:
    times = [to_datetime(run).astimezone(ZoneInfo(tz)) for run in runs]
    clock = "%H:%M:%S" if any(time.second for time in times) else "%H:%M"
    shown = [f"{time:%a %Y-%m-%d {clock} %Z}" for time in times]
    return "\n".join(shown + ["No more runs"] * (len(runs) < count))


def _print_notes(entries: list[Entry], env: str | None, now: int) -> None:

    guessed = None
    for entry in entries:
        if entry.timing and entry.runs_in(env):
            for note in clock_notes(entry, due_times(entry.timing, entry.tz, now), now):
                say(f"{entry.name}: {note}")
            if entry.timing.follows_zone and not entry.tz_given:
                guessed = entry.tz
    if guessed:
        say(f"Entries without a zone use this machine's, {guessed}. To choose one, set tz in the file.")
