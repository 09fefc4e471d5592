"""The Workers tab."""

from flask import Blueprint
from werkzeug import Response

from duetime.storage import work
from duetime.storage.processes import Process
from duetime_web import listing, replies, visit
from duetime_web.job_rows import JobRow, job_row

_JOBS_SHOWN = 8
blueprint = Blueprint("workers", __name__)


@blueprint.get("/workers")
def index() -> Response:
    processes = visit.current.fleet.processes
    found = listing.in_memory([one for one in processes if one.role == "worker" or one.held], 25)
    found.rows = [(process, _held(process)) for process in found.rows]
    return replies.page("workers.html", listing=found)


def _held(process: Process) -> list[tuple[int, JobRow]]:
    """The jobs that it has held longest, and when it claimed each."""
    held = visit.run(work.read_held(process.id, whole=False)) if process.held else []
    return [(work.slot_numbers(slot)[0], job_row(part)) for slot, part in held[:_JOBS_SHOWN]]
