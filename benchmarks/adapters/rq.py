"""RQ: SimpleWorker, which does not fork for each job, no results, and a scheduler that polls often."""

import threading
import time

from redis import Redis
from rq import Queue, SimpleWorker
from rq.scheduler import RQScheduler

from benchmarks.adapters import BULK, POLL_S, URL, moment
from benchmarks.ledger import note_start

redis = Redis.from_url(URL)
queue = Queue(connection=redis)


def noop(user_id):
    note_start(user_id)


def store(users, due_ms, pipeline=None):
    due = moment(due_ms)
    for user_id in users:
        queue.enqueue_at(due, noop, user_id=user_id, result_ttl=0, pipeline=pipeline)


def store_many(users, due_ms):
    for first in range(0, len(users), BULK):
        with redis.pipeline(transaction=False) as pipeline:
            store(users[first : first + BULK], due_ms, pipeline)
            pipeline.execute()


def delayed():
    return queue.scheduled_job_registry.count


def _schedule():
    scheduler = RQScheduler([queue], connection=redis, logging_level="ERROR")
    scheduler.acquire_locks()
    while True:
        scheduler.enqueue_scheduled_jobs()
        time.sleep(POLL_S)


def work():
    threading.Thread(target=_schedule, daemon=True).start()
    SimpleWorker([queue], connection=redis, log_job_description=False).work(logging_level="ERROR")
