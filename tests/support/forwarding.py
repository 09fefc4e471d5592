"""What the tests of the Celery, RQ and Sidekiq handlers share."""

import json

from duetime import Backoff
from duetime_daemon import Worker
from support.waiting import wait_for

QUICKLY = Backoff(attempts=None, min_delay="10ms", max_delay="10ms")


def runs(redis, count):
    """Wait until the other program's jobs have pushed this many reports on the list `runs`."""
    wait_for(lambda: redis.llen("runs") >= count, timeout=60)
    return [json.loads(report) for report in redis.lrange("runs", 0, -1)]


def forward_until_done(app, handler, name):
    """Forward one job, retrying until the handler returns. Give the job as that last attempt saw it."""
    done = []

    def hand_over(job):
        handler(job)
        done.append(job)

    app.forward("outside", hand_over, retry=QUICKLY)
    app.job_named(name, queue="outside").enqueue()
    with Worker(app, with_daemon=True):
        return wait_for(lambda: done)[0]
