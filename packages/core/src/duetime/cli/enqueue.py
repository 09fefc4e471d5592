"""`duetime enqueue`."""

from datetime import UTC, datetime
from typing import Any

import click
import msgspec

from duetime import Duetime, DuetimeError
from duetime.cli.options import DurationType, app_given, app_options, read_arguments, read_moment
from duetime.cli.output import say, show_time, warn
from duetime.names import did_you_mean
from duetime.storage.processes import read_published_jobs


def _json_of(kind: type) -> Any:
    def read(context: click.Context, option: click.Parameter, text: str | None) -> Any:
        try:
            return msgspec.json.decode(text, type=kind) if text else kind()
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(str(error)) from None

    return read


@click.command()
@click.argument("job")
@click.argument("arguments", nargs=-1, metavar="[VALUE | NAME=VALUE]...")
@click.option("--args", metavar="JSON", callback=_json_of(list), help="Positional arguments, as a list.")
@click.option("--kwargs", metavar="JSON", callback=_json_of(dict), help="Keyword arguments, as an object.")
@click.option("--in", "delay", type=DurationType(), help="Run it after this long.")
@click.option("--at", "moment", metavar="MOMENT", help="Run it then.")
@click.option("--queue", metavar="NAME", help="Else the job's own.")
@click.option("--id", metavar="ID", help="A permanent id.")
@app_options
def enqueue(
    app: Duetime,
    job: str,
    arguments: tuple[str, ...],
    args: list[Any],
    kwargs: dict[str, Any],
    delay: float | None,
    moment: str | None,
    queue: str | None,
    id: str | None,
) -> None:
    """Enqueue a job, and print its id. A value is read as JSON if it can be, else as text.

    With --app, the job's name and arguments are checked first.
    """
    if delay is not None and moment is not None:
        raise click.UsageError("Give --in or --at, not both.")
    known = {name: one.queue or "" for name, one in app.jobs.items()} or app.run(read_published_jobs())
    if known and job not in known:
        hint = did_you_mean(job, known)
        if app_given() and not queue:
            raise DuetimeError(
                f"the app has no job named {job!r}{hint}: for one defined elsewhere, give --queue"
            )
        warn(f"no worker has published a job named {job!r}{hint}")

    sender = app.job_named(job, (known.get(job) or None) if queue is None else queue).using(id=id)
    typed_args, typed_kwargs = read_arguments(arguments)
    args, kwargs = args + typed_args, kwargs | typed_kwargs
    if moment is not None:
        due = read_moment(app, moment)
        if (datetime.now(UTC) - due).total_seconds() > 1:
            warn(f"{show_time(due, app.tz)} has passed, so the job is due at once")
        job_id = sender.enqueue_at(due, *args, **kwargs)
    elif delay is not None:
        job_id = sender.enqueue_in(delay, *args, **kwargs)
    else:
        job_id = sender.enqueue(*args, **kwargs)
    if job_id is None:
        raise DuetimeError("a hook vetoed the job")
    say(job_id)
