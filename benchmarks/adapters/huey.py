"""Huey: one thread with blocking reads, and no results. Its scheduler cannot poll more than once a second."""

from huey import RedisHuey

from benchmarks.adapters import URL, moment
from benchmarks.ledger import note_start

huey = RedisHuey("bench", url=URL, results=False)


@huey.task()
def noop(user_id):
    note_start(user_id)


def store(users, due_ms):
    eta = moment(due_ms)
    for user_id in users:
        noop.schedule(kwargs={"user_id": user_id}, eta=eta)


def delayed():
    return huey.pending_count() + huey.scheduled_count()


def work():
    huey.create_consumer(workers=1, periodic=False, check_worker_health=False).run()
