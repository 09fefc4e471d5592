"""Looking at what is in Redis."""

import json
from datetime import UTC, datetime

from duetime.storage.jobs import move_due

# What may remain once every job is gone: it does not grow with the number of jobs.
BOUNDED_KEYS = ("format", "born", "counts", "queues", "jobs", "hooked")


def leftover_keys(redis):
    names = (key.removeprefix("duetime:") for key in redis.scan_iter())
    return sorted(name for name in names if name.partition(":")[0] not in BOUNDED_KEYS)


def queued(redis, queue="default"):
    return [json.loads(text) for text in redis.lrange(f"duetime:queue:{queue}", 0, -1)]


def move_all(app):
    while app.run(move_due())[0]:
        pass


def server_time(redis):
    seconds, microseconds = redis.time()
    return datetime.fromtimestamp(seconds, UTC).replace(microsecond=microseconds)
