"""arq: uvloop, a short poll, many jobs at once, and no results."""

from arq.connections import ArqRedis
from arq.constants import default_queue_name
from arq.worker import Worker, func

from benchmarks.adapters import POLL_S, URL, moment
from benchmarks.ledger import note_start

redis = ArqRedis.from_url(URL)


async def noop(context, user_id):
    note_start(user_id)


async def store(users, due_ms):
    due = moment(due_ms)
    for user_id in users:
        await redis.enqueue_job("noop", user_id=user_id, _defer_until=due)


async def delayed():
    return await redis.zcard(default_queue_name)


async def work():
    worker = Worker(
        [func(noop, name="noop")],
        redis_pool=redis,
        max_jobs=500,
        poll_delay=POLL_S,
        keep_result=0,
        log_results=False,
        handle_signals=False,
    )
    await worker.async_run()
