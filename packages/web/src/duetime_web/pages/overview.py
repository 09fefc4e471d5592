"""The Overview: whether all is well, what has run, and what is to come."""

from collections import Counter
from itertools import pairwise

from flask import Blueprint
from werkzeug import Response

from duetime.health import read_health
from duetime.storage import browsing, entries
from duetime.storage.stored_entry import StoredEntry
from duetime.timing.durations import DAY, HOUR, MINUTE
from duetime_web import replies, visit
from duetime_web.charts import Bar, Chart, slot_edges, slot_labels, slot_name
from duetime_web.pages.schedule import fires_here
from duetime_web.timeline import read_timeline

PERIODS = {"1h": (HOUR, MINUTE), "6h": (6 * HOUR, 5 * MINUTE), "24h": (DAY, 15 * MINUTE)}
OUTCOMES = ("succeeded", "retried", "failed")
_UP_NEXT = 6
blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def index() -> Response:
    health = visit.run(read_health(visit.app().env))
    visit.current.fleet, visit.current.totals, visit.current.queues = (
        health.fleet,
        health.totals,
        health.queues,
    )
    period = visit.text("period") if visit.text("period") in PERIODS else "1h"
    throughput, sums = _throughput(*PERIODS[period])
    return replies.page(
        "overview.html",
        health=health,
        periods=PERIODS,
        period=period,
        throughput=throughput,
        sums=sums,
        up_next=_up_next(),
        timeline=read_timeline(),
    )


@blueprint.get("/timeline")
def timeline_step() -> Response:
    template = "timeline.html" if visit.current.by_htmx else "timeline_page.html"
    return replies.page(template, timeline=read_timeline())


def _throughput(length: int, width: int) -> tuple[Chart, Counter[str]]:
    now = visit.current.now
    edges = slot_edges(now - length + width, now + 1, width)
    slots = [Counter[str]() for _ in edges[1:]]
    sums = Counter[str]()
    for minute, outcome, number in visit.run(browsing.read_minutes(edges[0], edges[-1])):
        slots[(minute - edges[0]) // width][outcome] += number
        sums[outcome] += number
    bars = []
    for slot, counts, label in zip(pairwise(edges), slots, slot_labels(edges, width), strict=True):
        tip = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES if counts[outcome])
        parts = [(outcome, counts[outcome]) for outcome in OUTCOMES]
        bars.append(Bar(parts, f"{slot_name(*slot)}\n{tip or 'Nothing ran'}", label=label))
    return Chart(bars), sums


def _up_next() -> list[StoredEntry]:
    _, names = visit.run(browsing.page_entry_names("next", 0, 10 * _UP_NEXT))
    found = visit.run(entries.read_named(names))
    coming = [
        (due, stored)
        for stored in found
        if fires_here(stored, visit.current.env) and (due := stored.next_run)
    ]
    return [stored for _, stored in sorted(coming, key=lambda pair: pair[0])[:_UP_NEXT]]
