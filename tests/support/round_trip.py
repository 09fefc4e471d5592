import asyncio
from contextlib import closing
from queue import SimpleQueue

from duetime import Duetime
from duetime_daemon import Daemon, Worker


def assert_round_trip(**settings):
    """With these settings, delayed jobs from blocking and async callers reach a worker whole."""
    long_text = "é" * 100_000
    arrived = SimpleQueue()
    with closing(Duetime(tz="UTC", **settings)) as app:
        note = app.job(name="note")(lambda text: arrived.put(text))

        async def from_a_loop():
            await note.aio.enqueue_in(0.01, "async")
            id = await note.aio.enqueue_in(60, long_text)
            assert (await app.aio.delayed.get(id)).args == [long_text]
            assert await app.aio.delayed.promote(id)
            assert await app.aio.delayed.get(id) is None

        note.enqueue_in(0.01, "blocking")
        asyncio.run(from_a_loop())
        with Daemon(app), Worker(app, threads=1):
            assert {arrived.get(timeout=30) for _ in range(3)} == {"blocking", "async", long_text}
