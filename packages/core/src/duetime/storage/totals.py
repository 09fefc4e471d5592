"""Figures about the whole namespace."""

import re
from typing import NamedTuple

from duetime.storage.scripts import Call, Steps


class Totals(NamedTuple):
    delayed: int
    failed: int
    entries: int
    delayed_lag_ms: int  # how long the earliest delayed job has been due
    entry_lag_ms: int
    outcomes: dict[str, int]  # since the namespace began
    broken_entries: list[str]  # the first hundred
    eviction_policy: str | None  # None if Redis does not say


def read_totals() -> Steps[Totals]:
    delayed, failed, entries, delayed_lag, entry_lag, counts, broken, memory = yield Call("read_totals")
    outcomes = {name.decode(): int(count) for name, count in zip(counts[::2], counts[1::2], strict=True)}
    report = dict(re.findall(r"(\w+):(\S+)", memory.decode()))
    names = [name.decode(errors="replace") for name in broken]
    policy = report.get("maxmemory_policy")
    return Totals(delayed, failed, entries, delayed_lag, entry_lag, outcomes, names, policy)
