"""Redis's clock cannot be set, so these move an entry's own times instead."""

from duetime.storage import entries
from duetime.timing.durations import duration_ms
from duetime_daemon.scheduler import Scheduler

TIMES = ("anchor", "cursor", "quiet_until", "horizon", "next")


def age(redis, name, duration):
    """Make it as if the entry had been stored this much earlier, and no daemon had run since."""
    key = f"duetime:entry:{name}"
    for field in TIMES:
        if redis.hexists(key, field):
            redis.hincrby(key, field, -duration_ms(duration))
    for index in ("next", "expected"):
        redis.zadd(f"duetime:entries:{index}", {name: 0}, xx=True)


def fire_all(app):
    scheduler = Scheduler(app)
    while scheduler.fire_due() == 0:
        pass


def read_at(app, name, now_ms):
    """The entry as a daemon would read it at another time."""
    [stored] = app.run(entries.read_named([name]))
    stored.read_ms = now_ms
    return stored
