"""Duetime alone, feature by feature. Each case runs at two sizes, so that growth shows."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import Bench, say
from benchmarks.processes import Failed
from benchmarks.report import Growth, number
from benchmarks.wide import api, commands, features, network
from benchmarks.wide.case import Case
from benchmarks.wide.jobs import app
from duetime import DuetimeError

GROUPS: dict[str, list[Case]] = {
    "wide.blocking": api.BLOCKING,
    "wide.async": api.ASYNC,
    "wide.schedules": api.SCHEDULES,
    "wide.commands": commands.COMMANDS,
    "wide.startup": commands.STARTUP,
    "wide.payload": features.PAYLOAD,
    "wide.queues": features.QUEUES,
    "wide.ids": features.IDS,
    "wide.hooks": features.HOOKS,
    "wide.retries": features.RETRIES,
    "wide.debounce": features.DEBOUNCE,
    "wide.identical": features.IDENTICAL,
    "wide.network": network.NETWORK,
}


def measure(bench: Bench, group: str) -> Iterator[Growth]:
    for case in GROUPS[group]:
        small = bench.sized(case.small, least=10)
        sizes = small, 10 * small
        if case.warm_up:
            _once(bench, case, 10)
        rounds = [[_once(bench, case, size) for size in sizes] for _ in bench.rounds(1)]
        first, second = (median(one[which][0] for one in rounds) for which in (0, 1))
        longest = median(max(script for _, script in one) for one in rounds)
        say(f"  {case.work}: {number(first)} and {number(second)} µs per {case.per}")
        yield Growth(case.work, case.per, sizes, (first, second), longest)


def _once(bench: Bench, case: Case, size: int) -> tuple[float, float]:
    """The microseconds for each unit of work, and the milliseconds of the longest script."""
    bench.reset()
    app.configure(url=bench.url)
    app.delayed.count()  # connects
    try:
        seconds = case.run(bench, size)
    except (Failed, DuetimeError) as failure:
        raise Failed(f"{case.work}, at {size:,}: {failure}") from failure
    return seconds * 1e6 / (1 if case.per == "start" else size), bench.longest_script_ms()
