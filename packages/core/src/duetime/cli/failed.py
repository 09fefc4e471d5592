"""`duetime failed ...`."""

from itertools import islice
from typing import Any

import click

from duetime import Duetime
from duetime.cli.delayed import each_id, limit_option, most_shown
from duetime.cli.options import app_options, confirm, json_option, yes_option
from duetime.cli.output import job_json, print_json, print_table, say, show_arguments, show_time
from duetime.names import counted
from duetime.storage.failures import Failure


@click.group()
def failed() -> None:
    """List, retry and discard the jobs that failed for good."""


@failed.command("list")
@click.option("--job", metavar="NAME", help="Only this job.")
@click.option("--queue", metavar="NAME", help="Only on this queue.")
@limit_option
@json_option
@app_options
def list_failures(app: Duetime, job: str | None, queue: str | None, limit: int | None, as_json: bool) -> None:
    """Show failed jobs, newest first. The JSON has their tracebacks."""
    found = app.failed.find(job=job, queue=queue)
    failures = list(islice(found, most_shown(limit, as_json)))
    if as_json:
        return print_json([_failure_json(failure) for failure in failures])
    if not failures:
        return say("No failed job found.")
    rows = (
        [
            show_time(f.failed_at, app.tz),
            f.name or "-",
            show_arguments(f.args, f.kwargs),
            f.queue,
            f.error,
            f.id,
        ]
        for f in failures
    )
    print_table(["Failed", "Job", "Arguments", "Queue", "Error", "Id"], rows)
    return say("There are more: raise --limit.") if next(found, None) else None


def _failure_json(failure: Failure) -> dict[str, Any]:
    fields = job_json(failure.job) if failure.job else {"text": failure.text.decode(errors="replace")}
    return fields | {
        name: getattr(failure, name) for name in ("id", "queue", "error", "traceback", "failed_at")
    }


def _change_command(verb: str, done: str, summary: str) -> None:
    @failed.command(verb, help=summary)
    @click.argument("ids", nargs=-1)
    @click.option("--all", "everything", is_flag=True, help="Every failed job.")
    @yes_option
    @app_options
    def change(app: Duetime, ids: tuple[str, ...], everything: bool, yes: bool) -> None:
        if bool(ids) == everything:
            raise click.UsageError("Give ids, or --all.")
        if ids:
            each_id(ids, getattr(app.failed, verb), done, "failed")
        else:
            confirm(lambda: f"{verb.title()} {counted(app.failed.count(), 'failed job')}?", yes)
            say(f"{done} {getattr(app.failed, f'{verb}_all')()}.")


_change_command("retry", "Retried", "Queue failed jobs again, with all their attempts.")
_change_command("discard", "Discarded", "Remove failed jobs for good.")
