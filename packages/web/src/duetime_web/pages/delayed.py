"""The Delayed tab."""

from functools import partial
from typing import cast

from flask import Blueprint, abort, request
from werkzeug import Response

from duetime import InvalidValue
from duetime.names import check_name
from duetime.storage import browsing, jobs, payload, resque
from duetime.storage.browsing import DelayedSearch
from duetime.storage.scripts import Steps
from duetime_web import bulk, listing, replies, typed, visit
from duetime_web.due_chart import due_chart
from duetime_web.formats import absolute
from duetime_web.job_rows import job_row, row_of

VERBS = [
    bulk.Verb("promote", "Queue {} now", "Queued {}", "Each goes to its queue at once, ahead of its time."),
    bulk.Verb(
        "reschedule",
        "Reschedule {}",
        "Rescheduled {}",
        "Each gets the due time that you give here.",
        needs_time=True,
    ),
    bulk.Verb(
        "cancel",
        "Cancel {}",
        "Cancelled {}",
        "A cancelled job never runs. This cannot be undone.",
        destroys=True,
    ),
]
_CHANGED_AT_ONCE = 1000
_GONE = "That job is no longer delayed: it fell due, or was cancelled."
blueprint = Blueprint("delayed", __name__, url_prefix="/delayed")


@blueprint.get("")
def index() -> Response:
    search = _asked()
    if search.is_range:
        found = listing.by_position(partial(browsing.page_delayed, search))
    else:
        found = listing.by_search(partial(_search, search, listing.PAGE + 1), browsing.place_of)
    found.rows = [job_row(part) for part in found.rows]
    if found.unsearched:
        found.reached = absolute(browsing.time_of_place(found.unsearched))

    def context() -> dict[str, object]:
        # A permanent id may lie many steps, or pages, into the search.
        query = visit.text("q")
        is_id = bool(search.terms) and visit.run(visit.app().store.get(query))
        return {
            "search": search,
            "chart": due_chart(search),
            "exact_id": query if is_id else None,
            "resque": visit.run(resque.count_waiting()),
        }

    return listing.show("delayed", found, context)


@blueprint.get("/job")
def show() -> Response:
    job = visit.app().delayed.get(_id()) or abort(404, _GONE)
    return replies.dialog("delayed_job.html", job=job, row=row_of(job, None))


@blueprint.post("/queue-now")
def queue_now() -> Response:
    return _change_one("promote", "Queued {job} on {queue}.")


@blueprint.post("/cancel")
def cancel() -> Response:
    return _change_one("cancel", "Cancelled {job}.")


@blueprint.route("/reschedule", methods=["GET", "POST"])
def reschedule() -> Response:
    error = None
    if request.method == "POST":
        try:
            due = typed.due_time(visit.text("when"))
        except InvalidValue as refusal:
            error = refusal
        else:
            return _change_one("reschedule", f"Rescheduled {{job}} to {absolute(due)}.", due)
    job = visit.app().delayed.get(_id()) or abort(404, _GONE)
    return replies.dialog("reschedule.html", error, job=job)


@blueprint.post("/bulk")
def change_many() -> Response:
    verb, store = bulk.verb_among(VERBS), visit.app().store
    name = cast(jobs.Verb, verb.name)
    if not bulk.is_for_all():
        return bulk.respond(
            "delayed", verb, bulk.ticked(lambda id, due: store.change(id, name, due or jobs.NOW))
        )

    def change(found: list[bytes], due: int, sweep: jobs.Sweep) -> Steps[int]:
        return store.change_found(found, name, sweep, due or jobs.NOW)

    search = _asked()
    size = visit.run(browsing.page_delayed(search, 0, 0))[0] if search.is_range else None
    return bulk.respond(
        "delayed", verb, bulk.Selection(partial(_search, search, _CHANGED_AT_ONCE), change, size)
    )


def _id() -> str:
    return check_name("id", request.args.get("job_id", ""))


def _change_one(verb: jobs.Verb, message: str, due: int = 0) -> Response:
    id, store = _id(), visit.app().store
    stored = visit.run(store.get(id))
    job = job_row(stored[: payload.PART_BYTES]).job if stored else None
    if not visit.run(store.change(id, verb, due or jobs.NOW)):
        return replies.not_done(_GONE)
    name = job.name if job else id  # a permanent id is cancelled even while it runs
    replies.record(f"delayed.{verb}", id=id, job=name, **({"due": due} if due else {}))
    return replies.done(message.format(job=name, queue=job.queue if job else "its queue"))


def _asked() -> DelayedSearch:
    job, queue, match = (request.args.get(name, "") for name in ("job", "queue", "match"))
    search = DelayedSearch(*typed.time_range(), job, queue, match, typed.search_terms())
    query = visit.text("q")
    if browsing.is_ref(query) and (stored := visit.run(visit.app().store.get(query))):
        return search._replace(terms=(), only=stored[: payload.PART_BYTES])
    return search


def _search(search: DelayedSearch, wanted: int, after: str) -> Steps[tuple[str | None, list[bytes]]]:
    return browsing.search_delayed(search, after, wanted)
