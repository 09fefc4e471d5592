"""The form that enqueues a job, now or later."""

from typing import Any

from flask import Blueprint, request
from werkzeug import Response

from duetime import InvalidArguments, InvalidValue
from duetime.names import check_name
from duetime.sending import DEFAULT_QUEUE
from duetime.storage.processes import read_published_jobs
from duetime.timing.moments import to_datetime
from duetime_web import replies, typed, visit
from duetime_web.formats import absolute

blueprint = Blueprint("enqueue", __name__)


@blueprint.route("/delayed/new", methods=["GET", "POST"])
def form() -> Response:
    queues = visit.run(read_published_jobs())
    queues |= {name: job.options.own_queue or "" for name, job in visit.app().jobs.items()}
    error = None
    if request.method == "POST":
        try:
            return _enqueue(queues)
        except (InvalidValue, InvalidArguments) as refusal:
            error = refusal
    return replies.dialog("enqueue.html", error, jobs=sorted(queues))


def _enqueue(own_queues: dict[str, str]) -> Response:
    name = check_name("job's name", visit.text("job"))
    queue = check_name("queue", visit.text("queue") or own_queues.get(name) or DEFAULT_QUEUE)
    given = typed.json_value("the arguments", visit.text("args") or "[]")
    args, kwargs = (
        ([], given) if isinstance(given, dict) else (given if isinstance(given, list) else [given], {})
    )
    when = visit.text("when")
    due = None if when.lower() in ("", "now") else typed.due_time(when)
    with replies.only_once():
        id = _send(name, queue, due, args, kwargs)
        if id is None:
            raise InvalidValue(f"a hook of {name} vetoed it, so nothing was stored")
    replies.record("job.enqueue", id=id, job=name, queue=queue, **({"due": due} if due else {}))
    return replies.done(f"{name} is due at {absolute(due)}." if due else f"Queued {name} on {queue}.")


def _send(name: str, queue: str, due: int | None, args: list[Any], kwargs: dict[str, Any]) -> str | None:
    job = visit.app().job_named(name, queue)
    return job.enqueue_at(to_datetime(due), *args, **kwargs) if due else job.enqueue(*args, **kwargs)
