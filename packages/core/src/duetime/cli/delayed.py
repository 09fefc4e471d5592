"""`duetime delayed ...`."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import click

from duetime import Duetime, DuetimeError
from duetime.cli.options import (
    Command,
    app_options,
    confirm,
    json_option,
    read_arguments,
    read_moment,
    yes_option,
)
from duetime.cli.output import job_json, print_json, print_table, say, show_arguments, show_time, warn
from duetime.names import counted, did_you_mean
from duetime.storage.processes import read_published_jobs

DEFAULT_LIMIT = 100
limit_option = click.option(
    "--limit",
    type=click.IntRange(0, 10**9),
    help=f"The most to show; 0 is all. Else {DEFAULT_LIMIT}, or with --json all.",
)


def most_shown(limit: int | None, as_json: bool) -> int | None:
    return (None if as_json else DEFAULT_LIMIT) if limit is None else limit or None


def each_id(ids: tuple[str, ...], change: Callable[[str], bool], done: str, place: str) -> None:
    missing = [id for id in ids if not change(id)]
    say(f"{done} {len(ids) - len(missing)}.")
    if missing:
        raise DuetimeError(f"not among the {place} jobs: {', '.join(missing)}")


def _filter_options(command: Command) -> Command:
    for option in (
        click.option(
            "--kwarg", "kwargs", multiple=True, metavar="NAME=VALUE", help="Only with this argument."
        ),
        click.option("--end", metavar="MOMENT", help="Only those due up to this."),
        click.option("--start", metavar="MOMENT", help="Only those due from this."),
        click.option("--queue", metavar="NAME", help="Only on this queue."),
        click.option("--job", metavar="NAME", help="Only this job."),
    ):
        command = option(command)
    return command


def _filters(app: Duetime, kwargs: tuple[str, ...], **given: str | None) -> dict[str, Any]:
    unnamed, named = read_arguments(kwargs)
    if unnamed:
        raise click.UsageError("Write --kwarg as NAME=VALUE.")
    filters: dict[str, Any] = {"kwargs": named} if named else {}
    for name, text in given.items():
        if text is not None:
            filters[name] = read_moment(app, text) if name in ("start", "end") else text
    return filters


@click.group()
def delayed() -> None:
    """List, cancel and promote delayed jobs."""


@delayed.command("list")
@_filter_options
@limit_option
@json_option
@app_options
def list_jobs(app: Duetime, limit: int | None, as_json: bool, **given: Any) -> None:
    """Show delayed jobs, earliest first."""
    found = app.delayed.find(**_filters(app, **given))
    jobs = list(islice(found, most_shown(limit, as_json)))
    if as_json:
        return print_json([job_json(job) for job in jobs])
    if not jobs:
        return say("No delayed job found.")
    rows = (
        [
            show_time(job.due_at, app.tz),
            job.name,
            show_arguments(job.args, job.kwargs),
            job.queue,
            job.retries,
            job.id,
        ]
        for job in jobs
    )
    print_table(["Due", "Job", "Arguments", "Queue", "Retries", "Id"], rows)
    return say("There are more: raise --limit.") if next(found, None) else None


def _change_command(verb: str, done: str, summary: str) -> None:
    @delayed.command(verb, help=f"{summary}: those with these ids, or all that pass the filters.")
    @click.argument("ids", nargs=-1)
    @_filter_options
    @click.option("--all", "everything", is_flag=True, help="Every delayed job.")
    @yes_option
    @app_options
    def change(app: Duetime, ids: tuple[str, ...], everything: bool, yes: bool, **given: Any) -> None:
        filters = _filters(app, **given)
        if [bool(ids), bool(filters), everything].count(True) != 1:
            raise click.UsageError("Give ids, or filters, or --all.")
        if ids:
            each_id(ids, getattr(app.delayed, verb), done, "delayed")
            return

        def question() -> str:
            count = sum(1 for _ in app.delayed.find(**filters)) if filters else app.delayed.count()
            return f"{verb.title()} {counted(count, 'delayed job')}?"

        confirm(question, yes)
        changed = getattr(app.delayed, f"{verb}_matching")(**filters)
        say(f"{done} {changed}.")
        if (
            not changed
            and "job" in filters
            and filters["job"] not in (known := app.run(read_published_jobs()))
        ):
            warn(
                f"no worker has published a job named {filters['job']!r}{did_you_mean(filters['job'], known)}"
            )


_change_command("cancel", "Cancelled", "Remove delayed jobs")
_change_command("promote", "Promoted", "Put delayed jobs on their queues now")
