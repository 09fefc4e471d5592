"""Celery: the solo pool, one producer held open, and no results, events, gossip or prefetch limit."""

from functools import partialmethod

from celery import Celery
from kombu.asynchronous import Hub
from redis import Redis

from benchmarks.adapters import POLL_S, URL, moment
from benchmarks.ledger import note_start

app = Celery("bench", broker=URL)
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=0, worker_enable_remote_control=False)


@app.task(name="noop")
def noop(user_id):
    note_start(user_id)


producer = app.producer_pool.acquire()


def store(users, due_ms):
    eta = moment(due_ms)
    for user_id in users:
        noop.apply_async(kwargs={"user_id": user_id}, eta=eta, producer=producer)


def delayed():
    return Redis.from_url(URL).llen("celery")


def work():
    # As shipped, its loop fires ten timers and then sleeps for a second, which no setting changes.
    Hub.fire_timers = partialmethod(Hub.fire_timers, max_timers=1000, min_delay=POLL_S)
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel", "ERROR"]
    app.worker_main(["worker", "--pool", "solo", *quiet])
