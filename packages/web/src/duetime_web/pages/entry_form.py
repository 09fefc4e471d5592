"""Creating, editing and deleting the entries that belong to the API."""

from typing import Any

from flask import Blueprint, request
from werkzeug import Response

from duetime import InvalidArguments, InvalidValue, ScheduleError
from duetime.loading import describe_source
from duetime.schedule_file import parse_entry
from duetime.storage.entries import API_SOURCE
from duetime.storage.processes import read_published_jobs
from duetime.storage.stored_entry import StoredEntry
from duetime.timing.clock_notes import clock_notes
from duetime.timing.due_times import due_times
from duetime_web import replies, typed, visit
from duetime_web.formats import to_json
from duetime_web.pages.entry import named_entry

PREVIEWED_RUNS = 5
_TEXT_KEYS = ("class", "queue", "tz", "description")
_TIMING_KEYS = {"cron": ("cron",), "every": ("every", "at"), "never": ()}
_FIELDS = ("name", "kind", "cron", "every", "at", *_TEXT_KEYS, "args", "more")
_REFUSALS = (InvalidValue, InvalidArguments, ScheduleError)
blueprint = Blueprint("entry_form", __name__, url_prefix="/schedule")


@blueprint.route("/new", methods=["GET", "POST"])
def new() -> Response:
    return _form(None)


@blueprint.route("/edit", methods=["GET", "POST"])
def edit() -> Response:
    return _form(_own_entry())


@blueprint.route("/delete", methods=["GET", "POST"])
def delete() -> Response:
    stored = _own_entry()
    if request.method != "POST":
        return replies.dialog("delete_entry.html", stored=stored)
    if visit.app().schedules.remove(stored.name):
        replies.record("entry.delete", entry=stored.name)
    return replies.done(f"Deleted {stored.name}.", go_to=visit.link("/schedule"))


def _own_entry() -> StoredEntry:
    stored = named_entry()
    if stored.source not in (API_SOURCE, ""):  # a broken entry may have lost its source
        raise InvalidValue(
            f"the entry {stored.name!r} belongs to {describe_source(stored.source)}: change it there"
        )
    return stored


def _form(stored: StoredEntry | None) -> Response:
    if request.method == "POST":
        fields = {key: request.form.get(key, "").replace("\r\n", "\n").strip() for key in _FIELDS}
    else:
        fields = _fields_of(stored)
    if stored:
        fields["name"] = stored.name
    error = None
    if request.method == "POST" and not request.form.get("preview"):
        try:
            return _save(fields, stored)
        except _REFUSALS as refusal:
            error = refusal
    elif request.method == "POST" and visit.current.by_htmx:
        return replies.page("dialogs/entry_preview.html", preview=_preview(fields, stored))
    jobs = sorted({*visit.run(read_published_jobs()), *visit.app().jobs})
    preview = _preview(fields, stored)
    return replies.dialog("entry_form.html", error, stored=stored, fields=fields, preview=preview, jobs=jobs)


def _save(fields: dict[str, str], stored: StoredEntry | None) -> Response:
    name, mapping, schedules = fields["name"], _mapping(fields), visit.app().schedules
    with replies.only_once():
        if not stored and schedules.get(name):
            raise InvalidValue(f"an entry named {name!r} exists already: edit it, or choose another name")
        schedules.set(name, mapping)
    timing = {key: mapping[key] for key in ("cron", "every", "at", "never", "tz") if key in mapping}
    replies.record("entry.edit" if stored else "entry.create", entry=name, timing=timing)
    if stored:
        return replies.done(f"Saved {name}.")
    return replies.done(f"Created {name}.", go_to=visit.link("/schedule/entry", name=name))


def _fields_of(stored: StoredEntry | None) -> dict[str, str]:
    """Every key that has no field of its own goes in `more`, so that an edit loses nothing."""
    fields = dict.fromkeys(_FIELDS, "") | {"kind": "cron", "tz": visit.current.zone.key}
    entry = stored.entry if stored else None
    if entry is None:
        return fields
    written = dict(entry.written)
    kind = fields["kind"] = "never" if entry.timing is None else "cron" if entry.timing.cron else "every"
    for key in (*_TIMING_KEYS[kind], *_TEXT_KEYS):
        value = written.pop(key, None)
        fields[key] = "" if value is None else value if isinstance(value, str) else to_json(value)
    args = written.pop("args", None)
    written.pop("never", None)
    return fields | {
        "tz": entry.tz,
        "args": "" if args is None else to_json(args),
        "more": to_json(written, 2) if written else "",
    }


def _mapping(fields: dict[str, str]) -> dict[str, Any]:
    kind = fields["kind"]
    if kind not in _TIMING_KEYS:
        raise InvalidValue("choose a timing: cron, every or never")
    mapping = typed.json_value("the other keys", fields["more"] or "{}")
    if not isinstance(mapping, dict):
        raise InvalidValue('the other keys must be a JSON object, as in {"overlap": false}')
    mapping |= {key: fields[key] for key in (*_TIMING_KEYS[kind], *_TEXT_KEYS) if fields[key]}
    if kind == "never":
        mapping["never"] = True
    elif not fields[kind]:
        raise InvalidValue("give the cron expression" if kind == "cron" else "give the interval")
    elif fields[kind].startswith("["):  # [value, {options}]
        mapping[kind] = typed.json_value(kind, fields[kind])
    if kind == "every" and "cron" in mapping:
        raise InvalidValue("cron wins over every: take it out of the other keys")
    if fields["args"]:
        mapping["args"] = typed.json_value("the arguments", fields["args"])
    return mapping


def _preview(fields: dict[str, str], stored: StoredEntry | None) -> dict[str, Any]:
    if fields["kind"] != "never" and not fields.get(fields["kind"]):
        return {}
    name = fields["name"] or "new"
    try:
        entry = parse_entry(name, _mapping(fields), tz=visit.app().tz)
    except _REFUSALS as error:
        return {"problem": str(error).replace(f"entry {name!r}: ", "")}
    if entry.timing is None:
        return {"entry": entry, "runs": [], "notes": []}
    anchor = now = visit.current.now
    before = stored.entry if stored else None
    if (
        stored
        and before
        and before.timing == entry.timing
        and (before.tz == entry.tz or not entry.timing.follows_zone)
    ):
        anchor = stored.anchor  # it keeps its phase
    times = due_times(entry.timing, entry.tz, anchor)
    return {
        "entry": entry,
        "runs": times.upcoming(now, PREVIEWED_RUNS),
        "notes": clock_notes(entry, times, now),
    }
