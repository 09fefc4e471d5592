"""Dramatiq: one thread, deep prefetch, a short poll, and no middleware but retries."""

import threading
import time

import dramatiq
from dramatiq.brokers.redis import RedisBroker
from dramatiq.middleware import Retries

from benchmarks.adapters import POLL_S, URL
from benchmarks.ledger import note_start

broker = RedisBroker(url=URL, middleware=[Retries()])
dramatiq.set_broker(broker)


@dramatiq.actor
def noop(user_id):
    note_start(user_id)


def store(users, due_ms):
    for user_id in users:
        noop.send_with_options(kwargs={"user_id": user_id}, delay=due_ms - time.time_ns() // 1_000_000)


def delayed():
    return broker.client.llen("dramatiq:default.DQ")


def work():
    worker = dramatiq.Worker(broker, worker_threads=1, worker_timeout=round(POLL_S * 1000))
    worker.queue_prefetch, worker.delay_prefetch = 1000, 65535
    worker.start()
    threading.Event().wait()
