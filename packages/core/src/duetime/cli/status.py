"""`duetime status`."""

from typing import Any

import click

from duetime import Duetime, StorageError
from duetime.cli.options import app_options, json_option
from duetime.cli.output import print_json, say
from duetime.cli.queue import print_queues
from duetime.health import Health, read_health
from duetime.names import counted
from duetime.storage.processes import Process
from duetime.timing.durations import format_duration


@click.command()
@json_option
@app_options
def status(app: Duetime, as_json: bool) -> None:
    """Say whether all is well. Exits 1 if it is not."""
    try:
        health = app.run(read_health(app.env))
    except StorageError as error:
        if as_json:
            print_json({"healthy": False, "problems": [str(error)]})
        raise
    if as_json:
        print_json(_health_json(health))
    else:
        _print(app, health)
    click.get_current_context().exit(1 if health.problems else 0)


def _health_json(health: Health) -> dict[str, Any]:
    fleet, totals = health.fleet, health.totals
    return {
        "healthy": not health.problems,
        "problems": health.problems,
        "notices": health.notices,
        "leader": fleet.leader,
        "daemons": fleet.daemons,
        "workers": fleet.workers,
        "lag": health.lag_ms / 1000,
        "delayed": totals.delayed,
        "failed": totals.failed,
        "entries": totals.entries,
        "overdue": health.overdue,
        "queues": health.queues,
        "unserved": [queue.name for queue in health.unserved],
        "outcomes": totals.outcomes,
    }


def _print(app: Duetime, health: Health) -> None:
    fleet, totals = health.fleet, health.totals
    workers = [
        f"{_place(w)} on {', '.join(w.queues)}, holding {counted(w.held, 'job')}" for w in fleet.workers
    ]
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(totals.outcomes.items()))
    entries = counted(totals.entries, "entry", "entries")
    facts = {
        "Redis": [f"{app.client.address.label}, namespace {app.namespace}"],
        "Leader": [_place(fleet.leader)] if fleet.leader else [],
        "Daemons": [_place(daemon) + f", env {daemon.env}" * bool(daemon.env) for daemon in fleet.daemons],
        "Workers": workers,
        "Lag": [format_duration(health.lag_ms)],
        "Stored": [f"{entries}, {counted(totals.delayed, 'delayed job')}, {totals.failed:,} failed"],
        "Outcomes": [outcomes] if outcomes else [],
    }
    for label, lines in facts.items():
        for number, line in enumerate(lines or ["none"]):
            say(f"{'' if number else label:<10}{line}")
    if health.queues:
        say("")
        print_queues(health.queues)
    say("")
    for line in [*health.notices, *(f"Problem: {problem}" for problem in health.problems)]:
        say(line)
    if not health.problems:
        say("All is well.")


def _place(process: Process) -> str:
    return f"{process.host}:{process.pid}"
