"""One entry: its page, and queueing, pausing and backfilling it."""

from typing import Any

from flask import Blueprint, request
from werkzeug import Response

from duetime import InvalidArguments, InvalidValue, UnknownEntry
from duetime.entry import Entry
from duetime.names import check_name
from duetime.storage import entries
from duetime.storage.entries import HISTORY_ROWS
from duetime.storage.stored_entry import Run, StoredEntry
from duetime.timing.clock_notes import clock_notes
from duetime.timing.durations import DAY
from duetime.timing.moments import to_datetime
from duetime_web import listing, replies, typed, visit
from duetime_web.charts import Bar, Chart
from duetime_web.formats import absolute, count, elapsed, local, to_json

NEXT_RUNS = 6
_CHARTED_RUNS = 60
blueprint = Blueprint("entry", __name__, url_prefix="/schedule")


def named_entry(history: int = 0) -> StoredEntry:
    name = check_name("entry's name", request.args.get("name", ""))
    for stored in visit.run(entries.read_named([name], history)):
        return stored
    raise UnknownEntry(f"there is no entry named {name!r}: it may have been renamed or removed")


@blueprint.get("/entry")
def show() -> Response:
    stored = named_entry(HISTORY_ROWS)
    times = stored.due_times
    return replies.page(
        "entry.html",
        stored=stored,
        listing=listing.in_memory(stored.history, 25),
        next_runs=stored.next_runs(NEXT_RUNS),
        notes=clock_notes(stored.entry, times, stored.read_ms) if stored.entry and times else [],
        durations=_duration_chart(stored.history),
    )


@blueprint.post("/pause")
def pause() -> Response:
    name = named_entry().name
    if visit.app().schedules.pause(name):
        replies.record("entry.pause", entry=name)
    return replies.done(f"Paused {name}.")


@blueprint.post("/resume")
def resume() -> Response:
    name = named_entry().name
    if visit.app().schedules.resume(name):
        replies.record("entry.resume", entry=name)
    return replies.done(f"Resumed {name}.")


@blueprint.route("/queue-now", methods=["GET", "POST"])
def queue_now() -> Response:
    stored = named_entry()
    defaults = _defaults(stored.entry) if stored.entry else {}
    sent = {key: request.form.get(f"parameters[{key}]") for key in defaults}
    typed_in = {key: text.replace("\r\n", "\n") for key, text in sent.items() if text is not None}
    fields = {key: _as_text(default) for key, default in defaults.items()} | typed_in
    if request.method != "POST":
        return replies.dialog("queue_now.html", stored=stored, fields=fields)
    try:
        parameters = {key: _like(defaults[key], key, text) for key, text in typed_in.items()}
        with replies.only_once():
            id = visit.app().schedules.queue_now(stored.name, **parameters)
    except (InvalidValue, InvalidArguments) as error:
        return replies.dialog("queue_now.html", error, stored=stored, fields=fields)
    replies.record("entry.queue_now", entry=stored.name, id=id)
    return replies.done(f"Queued {stored.name} on {stored.queue}.")


@blueprint.get("/backfill")
def ask_backfill() -> Response:
    stored, now = named_entry(), visit.current.now
    start = visit.text("start") or f"{local(now - DAY):%Y-%m-%d %H:%M}"
    end = visit.text("end") or "now"
    context: dict[str, Any] = {"stored": stored, "start": start, "end": end, "gaps": None, "problem": None}
    try:
        moments = to_datetime(typed.moment(start)), to_datetime(typed.moment(end))
        context["gaps"] = visit.app().schedules.gaps(stored.name, *moments)
    except InvalidValue as error:
        context["problem"] = error
    if visit.current.by_htmx and request.headers.get("HX-Target", "").endswith("#preview"):
        return replies.page("dialogs/backfill_preview.html", **context)
    return replies.dialog("backfill.html", **context)


@blueprint.post("/backfill")
def backfill() -> Response:
    """The range is that of the times previewed, so none that fell due since is added."""
    name = named_entry().name
    first, last = to_datetime(visit.number("first")), to_datetime(visit.number("last"))
    queued = visit.app().schedules.backfill(name, first, last, force=bool(visit.text("force")))
    replies.record(
        "entry.backfill", entry=name, start=first.isoformat(), end=last.isoformat(), count=len(queued)
    )
    return replies.done(f"Queued {count(len(queued), 'run')} of {name}.")


def _defaults(entry: Entry) -> dict[str, Any]:
    return {
        key: entry.kwargs.get(key) if parameter.default is None else parameter.default
        for key, parameter in entry.parameters.items()
    }


def _as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value)


def _like(default: object, key: str, text: str) -> Any:
    """A field is text, unless its default is a number, a flag or the like."""
    if default is None or isinstance(default, str) or not text:
        return text
    try:
        return typed.json_value(key, text.strip().lower() if isinstance(default, bool) else text)
    except InvalidValue:
        raise InvalidValue(
            f"{key} takes a value like {to_json(default):.60}: to send text, put it in double quotes"
        ) from None


def _duration_chart(history: list[Run]) -> Chart:
    bars = []
    for run in reversed([run for run in history if run.started_ms][:_CHARTED_RUNS]):
        took = run.finished_ms - run.started_ms
        tip = f"{absolute(run.due_ms)}\n{run.outcome} after {elapsed(took)}"
        bars.append(Bar([(run.outcome, max(took, 1))], tip))
    return Chart(bars)
