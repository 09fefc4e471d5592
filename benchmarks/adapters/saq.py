"""SAQ: uvloop, many jobs at once, and no results. It cannot look for due jobs more than once a second."""

from saq import Queue, Worker

from benchmarks.adapters import URL
from benchmarks.ledger import note_start

queue = Queue.from_url(URL)


async def noop(context, *, user_id):
    note_start(user_id)


async def store(users, due_ms):
    for user_id in users:
        await queue.enqueue("noop", user_id=user_id, scheduled=due_ms / 1000, ttl=-1)


async def delayed():
    return await queue.count("incomplete") - await ready()


async def ready():
    return await queue.count("queued")


async def move():
    await queue.schedule()


async def work():
    await Worker(queue, [noop], concurrency=100).start()
