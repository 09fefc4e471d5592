"""One app, used from batches, threads, tasks, event loops and forks."""

import asyncio
import os
import threading
from datetime import UTC, datetime

import pytest

from duetime import Duetime

LATER = datetime(2100, 1, 1, tzinfo=UTC)


@pytest.fixture
def job(app):
    return app.job_named("job")


def stored(app):
    return sorted(job.args[0] for job in app.delayed.find())


def test_a_batch_is_sent_on_exit(app, job):
    with app.batch():
        ids = [job.enqueue_at(LATER, number) for number in range(1500)]
        job.enqueue(0)
        assert (app.delayed.count(), app.queues.sizes()) == (0, {})
    assert [found.id for found in app.delayed.find()] == ids
    assert app.queues.sizes() == {"default": 1}


def test_a_batch_that_raises_sends_nothing(app, job):
    with pytest.raises(KeyError), app.batch():
        job.enqueue_in(60, 1)
        job.debounce_in(60, 2)
        with app.batch():
            job.enqueue_in(60, 3)
        raise KeyError
    job.enqueue_in(60, 4)
    assert stored(app) == [4]


def test_a_batch_keeps_the_order_of_its_calls(app, job):
    with app.batch():
        job.enqueue_in(60, 1)
        job.debounce_at(LATER, 1)
        job.using(id="a").enqueue_in(60, 2)
        job.using(id="a").enqueue_in(60, 3)
        job.using(id="a", replace=False).enqueue_in(60, 4)
    assert stored(app) == [1, 3]
    assert job.due_times(1) == [LATER]


def test_a_batch_belongs_to_its_own_thread(app, job):
    with app.batch():
        job.enqueue_in(60, 1)
        thread = threading.Thread(target=job.enqueue_in, args=(60, 2))
        thread.start()
        thread.join()
        assert stored(app) == [2]


def test_a_batch_belongs_to_its_own_task(app, job):
    async def main():
        async with app.batch():
            await job.aio.enqueue_in(60, 1)
            await asyncio.create_task(job.aio.enqueue_in(60, 2))
            await asyncio.to_thread(job.enqueue_in, 60, 3)
            assert stored(app) == [2, 3]

    asyncio.run(main())
    assert stored(app) == [1, 2, 3]


def test_aio_does_what_the_blocking_client_does(app, job):
    async def main():
        id = await job.aio.using(queue="high").enqueue_at(LATER, 1)
        assert await job.aio.debounce_in(60, 1) == id
        assert (await app.aio.delayed.get(id)).queue == "high"
        assert [found.id async for found in app.aio.delayed.find()] == [id]
        assert len(await app.aio.delayed.find(job="job")) == len(await job.aio.due_times(1)) == 1
        assert await job.aio.promote(1) == 1
        assert await job.aio.cancel(1) == await app.aio.failed.count() == 0
        await job.aio.enqueue("x" * 100_000)
        await job.aio.schedule("nightly", cron="0 3 * * *")
        assert [entry.name for entry in await app.aio.schedules.all()] == ["nightly"]
        assert await app.aio.queues.sizes() == {"high": 1, "default": 1}
        await app.aclose()

    asyncio.run(main())


def test_many_event_loops_and_tasks_share_an_app(app, job, redis):
    async def send(start):
        await asyncio.gather(*(job.aio.enqueue_in(60, start + n) for n in range(500)))

    threads = [threading.Thread(target=lambda n=n: asyncio.run(send(n))) for n in (0, 500)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    asyncio.run(send(1000))
    assert stored(app) == list(range(1500))
    assert redis.info("clients")["connected_clients"] < 100


def test_a_cancelled_call_does_not_hand_its_reply_to_the_next(app, job, redis):
    job.enqueue_in(60, 1)

    async def main():
        redis.client_pause(200)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(app.aio.delayed.get("unknown"), 0.01)
        return await app.aio.delayed.count()

    assert asyncio.run(main()) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forks_share_an_app(app, job):
    job.enqueue_at(LATER, "same")
    children = []
    for _ in range(3):
        if (pid := os.fork()) == 0:
            try:
                for _ in range(300):
                    assert app.delayed.get(job.enqueue_at(LATER, "same"))
                os._exit(0)
            finally:
                os._exit(1)
        children.append(pid)
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
    assert app.delayed.count() == 901


def test_namespaces_are_apart(app, job, url):
    job.enqueue_in(60, 1)
    other = Duetime(url, namespace="other")
    assert (other.delayed.count(), other.job_named("job").cancel(1)) == (0, 0)
    other.close()


def test_importing_loads_no_heavy_library(spawn):
    heavy = {"yaml", "apscheduler", "click", "rich", "redis", "asyncio"}
    code = f"import sys, duetime; duetime.Duetime(); print(*{heavy} & set(sys.modules))"
    process = spawn("-c", code, program="python")
    assert (process.wait(), process.output) == (0, "\n")
