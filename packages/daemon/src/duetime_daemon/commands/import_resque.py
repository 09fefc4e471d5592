"""`duetime import-resque`."""

import logging
import time
from collections.abc import Iterable

import click

from duetime import Duetime
from duetime.cli.output import say, say_aside
from duetime.errors import DuetimeError
from duetime.storage import resque
from duetime_daemon.logs import configure_logging
from duetime_daemon.resque.entries import EntryReader
from duetime_daemon.resque.importing import Step, import_entries, import_jobs
from duetime_daemon.resque.options import resque_options

_PROGRESS_S = 1
_CAUSES_SHOWN = 20


@click.command("import-resque")
@click.option("--dry-run", is_flag=True, help="Say what would be moved, and change nothing.")
@resque_options
def import_resque(app: Duetime, dry_run: bool, default_queue: str | None, lock_prefix: str | None) -> None:
    """Move resque-scheduler's jobs and entries into Duetime.

    Ruby code can no longer cancel or change them. It is safe to interrupt this, and to run it again.
    Exits 1 if anything has to stay in Ruby's keys.
    """
    configure_logging(level=logging.WARNING)
    texts = app.run(resque.read_entries())
    if texts and (holder := app.run(resque.read_ruby_holder(resque.lock_name(lock_prefix)))):
        refusal = (
            f"resque-scheduler at {holder} holds the lock, and could fire the entries too: stop it first."
        )
        if not dry_run:
            raise DuetimeError(refusal)
        say_aside(refusal)
    waiting = app.run(resque.count_waiting(exact=True)).jobs
    say(f"Found {waiting:,} delayed jobs and {len(texts):,} entries in the namespace {app.namespace}.")

    reader = EntryReader(app, default_queue)
    left = _work_through("entries", len(texts), import_entries(reader, texts, dry_run=dry_run), dry_run)
    left += _work_through("delayed jobs", waiting, import_jobs(app, default_queue, dry_run=dry_run), dry_run)
    if dry_run:
        say("This was a dry run: nothing was changed.")
    click.get_current_context().exit(1 if left else 0)


def _work_through(what: str, total: int, steps: Iterable[Step], dry_run: bool) -> int:
    """Take the steps, and return how many were left behind."""
    moved = left = 0
    shown_at = -float("inf")
    try:
        for step in steps:
            for cause in step.left[: max(0, _CAUSES_SHOWN - left)]:
                say_aside(cause)
            moved, left = moved + step.moved, left + len(step.left)
            if moved + left < total and time.monotonic() - shown_at > _PROGRESS_S:
                shown_at = time.monotonic()
                say_aside(f"{moved + left:,} of {total:,} {what} ({(moved + left) / total:.0%})")
    except KeyboardInterrupt:
        say_aside("Interrupted. Nothing is lost: run it again for the rest.")
        raise
    staying = f", and {'leave' if dry_run else 'left'} {left:,} in Ruby's keys" if left else ""
    say(f"{'Would move' if dry_run else 'Moved'} {moved:,} {what}{staying}.")
    return left
