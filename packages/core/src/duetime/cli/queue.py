"""`duetime queue ...`."""

import click

from duetime import Duetime
from duetime.cli.options import app_options, json_option
from duetime.cli.output import print_json, print_table, say, warn
from duetime.names import check_name, did_you_mean
from duetime.storage.lists import Queue
from duetime.timing.durations import format_duration


@click.group()
def queue() -> None:
    """List, pause and resume queues."""


@queue.command("list")
@json_option
@app_options
def list_queues(app: Duetime, as_json: bool) -> None:
    """Show each queue's size and longest wait."""
    queues = app.queues.all()
    return print_json(queues) if as_json else print_queues(queues)


@queue.command()
@click.argument("name")
@app_options
def pause(app: Duetime, name: str) -> None:
    """Stop workers from taking a queue's jobs."""
    if check_name("queue", name) not in (known := app.queues.sizes()):
        warn(f"no job has been queued on {name!r} yet{did_you_mean(name, known)}")
    say(f"Paused {name}." if app.queues.pause(name) else f"{name} was already paused.")


@queue.command()
@click.argument("name")
@app_options
def resume(app: Duetime, name: str) -> None:
    """Let workers take a queue's jobs again."""
    say(f"Resumed {name}." if app.queues.resume(name) else f"{name} was not paused.")


@queue.command("forget-hooks")
@click.argument("job")
@app_options
def forget_hooks(app: Duetime, job: str) -> None:
    """Stop a job from waiting for queueing hooks that no code has any more."""
    say(f"Queued {app.queues.forget_hooks(job)} jobs that waited.")


def print_queues(queues: list[Queue]) -> None:
    if not queues:
        return say("No job has been queued yet.")
    rows = (
        [
            q.name,
            q.size,
            "-" if q.oldest_wait_ms is None else format_duration(q.oldest_wait_ms),
            "paused" * q.paused,
        ]
        for q in queues
    )
    return print_table(["Queue", "Jobs", "Longest wait", ""], rows)
