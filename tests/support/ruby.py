"""What Ruby code that uses resque-scheduler does to Redis, command for command."""

import json

LOCK = "resque:resque:resque_scheduler_master_lock"
SECONDS = "resque:delayed_queue_schedule"
SCHEDULES = "resque:persistent_schedules"
CHANGED = "resque:schedules_changed"
LAST_RUNS = "resque:delayed:last_enqueued_at"


def encode(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Ruby:
    def __init__(self, redis):
        self.redis = redis

    def now(self):
        return self.redis.time()[0]

    def enqueue_at(self, second, name, *args, queue="mail"):
        self.delay([(second, encode({"class": name, "args": args, "queue": queue}))])

    def delay(self, jobs):
        """Takes (second, text) pairs."""
        with self.redis.pipeline(transaction=False) as pipeline:
            for second, text in jobs:
                text = text if isinstance(text, bytes) else text.encode()
                pipeline.rpush(f"resque:delayed:{second}", text)
                pipeline.sadd(b"resque:timestamps:" + text, f"delayed:{second}")
                pipeline.zadd(SECONDS, {second: second})
            pipeline.execute()

    def remove_delayed(self, name, *args, queue="mail"):
        text, removed = encode({"class": name, "args": args, "queue": queue}), 0
        for key in self.redis.smembers(f"resque:timestamps:{text}"):
            removed += self.redis.lrem(f"resque:{key}", 0, text)
            self.redis.srem(f"resque:timestamps:{text}", key)
        return removed

    def set_schedule(self, name, entry):
        self.redis.hset(SCHEDULES, name, entry if isinstance(entry, str) else encode(entry))
        self.redis.sadd(CHANGED, name)

    def remove_schedule(self, name):
        self.redis.hdel(SCHEDULES, name)
        self.redis.sadd(CHANGED, name)

    def take_lock(self, key=LOCK):
        self.redis.set(key, "ruby.example:4242", ex=180)

    def queued(self, queue="mail"):
        return [json.loads(text) for text in self.redis.lrange(f"resque:queue:{queue}", 0, -1)]

    def delayed_keys(self):
        keys = [*self.redis.scan_iter("resque:delayed*"), *self.redis.scan_iter("resque:timestamps:*")]
        return sorted(set(keys) - {LAST_RUNS})
