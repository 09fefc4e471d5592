"""The Queues tab, and one queue's jobs."""

from collections import Counter
from functools import partial

from flask import Blueprint, request
from werkzeug import Response

from duetime.names import check_name
from duetime.storage import browsing
from duetime.storage.lists import Queue, read_lists
from duetime_web import listing, replies, visit
from duetime_web.job_rows import job_row

blueprint = Blueprint("queues", __name__, url_prefix="/queues")


@blueprint.get("")
def index() -> Response:
    known = {queue.name: queue for queue in visit.current.queues}
    workers = Counter(name for worker in visit.current.fleet.workers for name in worker.queues)
    served = workers.keys() - {"*"}
    queues = [known.get(name) or Queue(name, 0, False, None) for name in sorted(served | known.keys())]
    return replies.page(
        "queues.html",
        listing=listing.in_memory(queues),
        workers_of=lambda name: workers[name] + workers["*"],
        hook_queues=[hooks for hooks in visit.run(read_lists("hooks")) if hooks.size],
        alone=[alone for alone in visit.run(read_lists("alone")) if alone.size],
    )


@blueprint.get("/jobs")
def show() -> Response:
    name = _name()
    found = listing.by_position(partial(browsing.page_queue, name))
    found.rows = [job_row(part) for part in found.rows]
    queue = next((queue for queue in visit.current.queues if queue.name == name), Queue(name, 0, False, None))
    return replies.page("queue.html", queue=queue, listing=found)


@blueprint.post("/pause")
def pause() -> Response:
    if visit.app().queues.pause(name := _name()):
        replies.record("queue.pause", queue=name)
    return replies.done(f"Paused {name}. Its jobs wait until it is resumed.")


@blueprint.post("/resume")
def resume() -> Response:
    if visit.app().queues.resume(name := _name()):
        replies.record("queue.resume", queue=name)
    return replies.done(f"Resumed {name}.")


def _name() -> str:
    return check_name("queue", request.args.get("name", ""))
