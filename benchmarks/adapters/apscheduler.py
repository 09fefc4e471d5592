"""APScheduler: the Redis job store, with jobs run in the scheduler's own thread."""

import logging
from functools import cache

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.jobstores.redis import RedisJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.schedulers.blocking import BlockingScheduler
from redis import ConnectionPool

from benchmarks.adapters import POLL_S, URL, moment
from benchmarks.ledger import note_start

logging.disable(logging.WARNING)
jobs = RedisJobStore(connection_pool=ConnectionPool.from_url(URL))
SETTINGS = {
    "jobstores": {"default": jobs, "memory": MemoryJobStore()},
    "executors": {"default": DebugExecutor()},
    "job_defaults": {"misfire_grace_time": None},
    "timezone": "UTC",
}


def noop(user_id):
    note_start(user_id)


@cache
def _client():
    scheduler = BackgroundScheduler(**SETTINGS)
    scheduler.start(paused=True)
    return scheduler


def store(users, due_ms):
    scheduler, due = _client(), moment(due_ms)
    for user_id in users:
        scheduler.add_job(noop, "date", run_date=due, kwargs={"user_id": user_id})


def delayed():
    return jobs.redis.zcard(jobs.run_times_key)


def work():
    scheduler = BlockingScheduler(**SETTINGS)
    # Nothing else tells it of jobs that another process adds. Once it has seen one, it times it exactly.
    scheduler.add_job(lambda: None, "interval", seconds=5 * POLL_S, jobstore="memory")
    scheduler.start()
