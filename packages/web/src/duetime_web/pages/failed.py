"""The Failed tab."""

import re
from functools import partial

import msgspec
from flask import Blueprint, abort, request
from werkzeug import Response

from duetime import InvalidValue
from duetime.names import check_name
from duetime.storage import failures
from duetime.storage.failures import Failure
from duetime.storage.scripts import Steps
from duetime_web import bulk, listing, replies, typed, visit
from duetime_web.job_rows import JobRow, row_of, unreadable_row

PAGE = 25
VERBS = [
    bulk.Verb("retry", "Retry {}", "Queued {} again", "Each goes back to its queue, with all its attempts."),
    bulk.Verb(
        "discard",
        "Discard {}",
        "Discarded {}",
        "A discarded job never runs. This cannot be undone.",
        destroys=True,
    ),
]
_GONE = "That job is no longer in the failed list: it was retried or discarded."
blueprint = Blueprint("failed", __name__, url_prefix="/failed")


@blueprint.get("")
def index() -> Response:
    if _is_filtered():
        found = listing.by_search(_search, _place_of, PAGE)
    else:
        found = listing.by_position(partial(failures.read_page, whole=False), PAGE)
    found.rows = [(failure, _row(failure)) for failure in found.rows]
    return listing.show("failed", found)


@blueprint.get("/job")
def show() -> Response:
    failure = visit.app().failed.get(_id()) or abort(404, _GONE)
    return replies.dialog("failed_job.html", failure=failure, row=_row(failure))


@blueprint.post("/retry")
def retry() -> Response:
    return _change_one("retry", "Queued {} again.")


@blueprint.post("/discard")
def discard() -> Response:
    return _change_one("discard", "Discarded {}.")


@blueprint.post("/bulk")
def change_many() -> Response:
    verb = bulk.verb_among(VERBS)

    def change_by_id(id: str, _: int) -> Steps[int]:
        failure = yield from failures.get(id)
        return (yield from _change(verb.name, [failure] if failure else []))

    if not bulk.is_for_all():
        return bulk.respond("failed", verb, bulk.ticked(change_by_id))
    size = None if _is_filtered() else visit.current.totals.failed
    return bulk.respond(
        "failed", verb, bulk.Selection(_search, lambda found, *_: _change(verb.name, found), size)
    )


def _id() -> str:
    return check_name("id", request.args.get("job_id", ""))


def _row(failure: Failure) -> JobRow:
    return row_of(failure.job, failure.cut_arguments) if failure.job else unreadable_row(failure.text)


def _change(verb: str, found: list[Failure]) -> Steps[int]:
    return failures.retry(found) if verb == "retry" else failures.discard([failure.id for failure in found])


def _change_one(verb: str, message: str) -> Response:
    failure = visit.app().failed.get(_id())
    if not failure or not visit.run(_change(verb, [failure])):
        return replies.not_done(_GONE)
    replies.record(f"failed.{verb}", id=failure.id, job=failure.name)
    return replies.done(message.format(failure.name or failure.id))


def _is_filtered() -> bool:
    return any(visit.text(name) for name in ("q", "job", "queue"))


def _place_of(failure: Failure) -> str:
    return f"{failure.failed_ms}.{failure.id}"


def _search(after: str) -> Steps[tuple[str | None, list[Failure]]]:
    last = None
    if after:
        place = re.fullmatch(r"([0-9]{1,13})\.(.+)", after)
        if not place:
            raise InvalidValue(f"{after!r:.80} is not a place in the failed list: start the search again")
        last = Failure(place[2], "", "", "", int(place[1]), None, b"")
    page = yield from failures.read_after(last)
    terms, job, queue = typed.search_terms(), request.args.get("job"), request.args.get("queue")
    found = [
        failure
        for failure in page
        if (not job or failure.name == job)
        and (not queue or failure.queue == queue)
        and (not terms or failure.id == visit.text("q") or typed.holds_terms(terms, *_texts(failure)))
    ]
    return _place_of(page[-1]) if page else None, found


def _texts(failure: Failure) -> list[str | None]:
    """Not a random id or the traceback, where a short word would be found by chance."""
    job = failure.job
    if job is None:
        return [failure.queue, failure.error, failure.text.decode(errors="replace")]
    arguments = msgspec.json.encode(job.wire_args).decode()
    return [failure.queue, failure.error, job.name, job.permanent_id, job.schedule, arguments]
