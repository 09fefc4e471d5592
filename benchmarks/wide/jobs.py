"""The application of the wide cases."""

from collections.abc import Iterator

from benchmarks.ledger import note_start
from duetime import Backoff, Duetime, Fail, JobRecord, current_job

APP = __name__
app = Duetime()


@app.job
def plain(user_id: int, text: str = "") -> None:
    note_start(user_id)


@app.job
async def plain_async(user_id: int) -> None:
    note_start(user_id)


@app.job(timeout="1m")
def with_timeout(user_id: int) -> None:
    note_start(user_id)


@app.job
def with_queueing_hooks(user_id: int) -> None:
    note_start(user_id)


@with_queueing_hooks.before_schedule
@with_queueing_hooks.before_enqueue
@with_queueing_hooks.after_enqueue
def allow(job: JobRecord) -> bool:
    return True


@app.job
def with_run_hook(user_id: int) -> None:
    note_start(user_id)


@with_run_hook.around_run
def around(job: JobRecord) -> Iterator[None]:
    yield


@app.job(retry=Backoff(min_delay="1ms", max_delay="1ms"))
def fails_once(user_id: int) -> None:
    note_start(user_id)
    if not current_job().retries:
        raise ValueError("the first try")


@app.job
def gives_up(user_id: int) -> None:
    raise Fail("no use")


_slots: dict[str, int] = {}


@app.job
def identical(user_id: int) -> None:
    """Its arguments do not tell it from the others, so each id that turns up takes the next slot."""
    note_start(_slots.setdefault(current_job().id, len(_slots)))
