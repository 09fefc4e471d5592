"""The chart of what falls due when."""

from itertools import pairwise

from duetime.storage import browsing, payload
from duetime.storage.browsing import DelayedSearch
from duetime.timing.durations import MINUTE
from duetime.timing.moments import END_OF_TIME
from duetime_web import visit
from duetime_web.charts import Bar, Chart, slot_edges, slot_labels, slot_name, slot_width
from duetime_web.formats import absolute, count, iso

_SLOTS = 72
_SHARE_IN_VIEW = 0.95  # one job due next year must not squeeze the rest into a single bar


def due_chart(search: DelayedSearch) -> Chart | None:
    """All the jobs in the search's range of time. Its other filters would need a scan."""
    total = visit.run(browsing.page_delayed(search, 0, 0))[0]
    if not total:
        return None
    start, end = search.start or visit.current.now, search.end
    if end is None:
        most, last = (_due_time(search, rank) or start for rank in (int(total * _SHARE_IN_VIEW), total - 1))
        end = max(start + MINUTE, 1 + (last if last - start <= 2 * (most - start) else most))
    elif end <= start:
        start = _due_time(search, 0) or end - 1
    width = slot_width(end - start, _SLOTS)
    edges = slot_edges(start, end, width)
    labels = slot_labels(edges, width)

    bounds = [
        search.start,
        *(min(max(edge, search.start or 0), search.end or edge) for edge in edges),
        search.end,
    ]
    before = visit.run(visit.app().store.count_before([bounds[0] or 0, *bounds[1:]]))
    sizes = [later - earlier for earlier, later in pairwise(before)]
    names = [f"Before {absolute(edges[0])}", *(slot_name(*slot) for slot in pairwise(edges))]
    names.append(f"From {absolute(edges[-1])}")
    if sizes[-1]:
        labels[-3:] = [""] * len(labels[-3:])  # room for the last bar's own
    bars = []
    for slot, size, name, label in zip(pairwise(bounds), sizes, names, ["", *labels, "later"], strict=True):
        low, high = (edge and edge < END_OF_TIME and iso(edge) for edge in slot)
        tone = "late" if slot[1] is not None and slot[1] <= visit.current.now else "due" if high else "later"
        url = visit.here(start=low, end=high) if size else None
        bars.append(Bar([(tone, size)], f"{name}\n{count(size, 'job')}", url, label))
    return Chart(bars[0 if sizes[0] else 1 : None if sizes[-1] else -1])


def _due_time(search: DelayedSearch, rank: int) -> int | None:
    _, parts = visit.run(browsing.page_delayed(search, rank, 1))
    return payload.time_of(parts[0]) if parts else None
