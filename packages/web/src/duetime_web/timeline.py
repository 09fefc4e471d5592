"""The next 24 hours: how many entries and delayed jobs are due in each quarter of an hour.

A large schedule is read in steps, and the counts so far travel in the address of the next.
"""

import re
import time
from dataclasses import dataclass
from itertools import pairwise

from duetime import InvalidValue
from duetime.storage import entries
from duetime.storage.stored_entry import StoredEntry
from duetime.timing.durations import DAY, MINUTE
from duetime_web import listing, visit
from duetime_web.charts import Bar, Chart, slot_edges, slot_labels, slot_name
from duetime_web.formats import count, cut, iso
from duetime_web.pages.schedule import fires_here

SLOT = 15 * MINUTE
SLOTS = DAY // SLOT
_STEP = 50
_SMALL_SCHEDULE = 500
_NAMES_IN_TIP = 4
_COUNTS = re.compile(rf"[0-9]{{1,9}}(-[0-9]{{1,9}}){{{SLOTS - 1}}}")


@dataclass(frozen=True)
class Timeline:
    entries: Chart
    delayed: Chart
    busiest: tuple[str, Bar] | None  # if some slot stands out
    more_url: str | None


def read_timeline() -> Timeline:
    start = visit.number("from") or visit.current.now
    edges = slot_edges(start, start + DAY, SLOT)[: SLOTS + 1]
    carried = visit.text("counts")
    if len(edges) <= SLOTS or (carried and not _COUNTS.fullmatch(carried)):
        raise InvalidValue("this is not the address of a timeline: start from the overview")
    counts = [int(number) for number in carried.split("-")] if carried else [0] * SLOTS
    names: list[list[str]] = [[] for _ in counts]
    # The overview comes first: it spends no time on a schedule that it could not finish.
    first_step = listing.FIRST_STEP_SECONDS if visit.current.totals.entries <= _SMALL_SCHEDULE else 0
    after = _count_entries(edges, counts, names, listing.STEP_SECONDS if carried else first_step)

    before = visit.run(visit.app().store.count_before(edges))
    slots = list(pairwise(edges))
    entry_bars, delayed_bars = [], []
    for index, (slot, label) in enumerate(zip(slots, slot_labels(edges, SLOT), strict=True)):
        name, due, jobs = slot_name(*slot), counts[index], before[index + 1] - before[index]
        query = {"start": iso(slot[0]), "end": iso(slot[1])}
        listed = "".join(f"\n{cut(entry, 40)}" for entry in names[index]) + "\n…" * (due > len(names[index]))
        tip = f"{name}\n{count(due, 'entry', 'entries')}{listed}"
        entry_bars.append(Bar([("due", due)], tip, visit.link("/schedule", **query) if due else None, label))
        url = visit.link("/delayed", **query) if jobs else None
        delayed_bars.append(Bar([("delayed", jobs)], f"{name}\n{count(jobs, 'delayed job')}", url, label))

    peak = counts.index(max(counts))
    stands_out = counts[peak] > max(1, sorted(counts)[SLOTS // 2])
    state = {"from": start, "after": after, "counts": "-".join(map(str, counts))}
    return Timeline(
        Chart(entry_bars),
        Chart(delayed_bars),
        (slot_name(*slots[peak]), entry_bars[peak]) if stands_out else None,
        None if after is None else visit.link("/timeline", **state),
    )


def _count_entries(edges: list[int], counts: list[int], names: list[list[str]], seconds: float) -> str | None:
    """Count an entry once in a slot, so that one that runs every second does not hide the rest."""
    deadline, after, env = time.monotonic() + seconds, visit.place(), visit.current.env
    while True:
        page = visit.run(entries.read_range("", after or None, _STEP))
        for stored in page:
            for index in _slots_of(stored, edges) if fires_here(stored, env) else ():
                counts[index] += 1
                if len(names[index]) < _NAMES_IN_TIP:
                    names[index].append(stored.name)
        if len(page) < _STEP:
            return None
        after = page[-1].name
        if time.monotonic() >= deadline:
            return after


def _slots_of(stored: StoredEntry, edges: list[int]) -> list[int]:
    times, found = stored.due_times, []
    due = times.after(max(stored.read_ms, edges[0] - 1)) if times else None
    while times and due is not None and due < edges[-1]:
        found.append((due - edges[0]) // SLOT)
        due = times.after(edges[found[-1] + 1] - 1)
    return found
