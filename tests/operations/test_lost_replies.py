"""What a caller sees when Redis is down, frozen, or does not answer."""

import asyncio
import os
import signal
from contextlib import closing

import pytest
from redis import Redis

from duetime import Duetime, OutcomeUnknown, Unavailable
from support import free_port, wait_for
from support.topologies import ask, follow


@pytest.fixture(params=["blocking", "aio"])
def call(request):
    """`call(job, "enqueue", 7)` is `job.enqueue(7)`, or its `.aio` twin run to its end."""

    def call(owner, path, *args):
        target = owner.aio if request.param == "aio" else owner
        for name in path.split("."):
            target = getattr(target, name)
        return asyncio.run(target(*args)) if request.param == "aio" else target(*args)

    return call


def test_a_server_that_is_down_is_named(call):
    url = f"redis://127.0.0.1:{free_port()}/0"
    with pytest.raises(Unavailable, match=f"cannot connect to Redis at {url}: .*refused"):
        call(Duetime(url).job_named("note"), "enqueue")


def test_a_caller_does_not_notice_a_restart_or_a_script_flush(own_server, call):
    server = own_server()
    with closing(Duetime(server.url)) as app:
        call(app.job_named("note"), "enqueue_in", 60)
        server.stop()
        server.start()
        call(app.job_named("note"), "enqueue_in", 60)
        ask(server, "SCRIPT", "FLUSH")
        call(app.job_named("note"), "enqueue_in", 60)
        assert app.delayed.count() == 3


@pytest.mark.parametrize("given", ["url", "client that retries"])
def test_a_write_whose_reply_is_lost_is_not_sent_again(proxy, call, given):
    settings = {"url": proxy.url} if given == "url" else {"redis": Redis(host="127.0.0.1", port=proxy.port)}
    with closing(Duetime(**settings)) as app:
        note = app.job_named("note")
        note.enqueue_in(60, "first")
        proxy.swallow_reply(b"second")
        with pytest.raises(OutcomeUnknown, match="may or may not") as doubt:
            call(note, "enqueue_in", 60, "second")
        assert doubt.value.id in str(doubt.value)
        assert app.delayed.get(doubt.value.id).args == ["second"]
        assert app.delayed.count() == 2


def test_a_batch_whose_reply_is_lost_names_every_job_in_doubt(proxy):
    with closing(Duetime(proxy.url)) as app:
        note = app.job_named("note")
        note.enqueue()
        proxy.swallow_reply(b"batched")
        with pytest.raises(OutcomeUnknown) as doubt, app.batch():
            ids = [note.enqueue_in(60, "batched", number) for number in range(5)]
        assert doubt.value.ids == ids == [job.id for job in app.delayed.find()]


def test_a_read_whose_reply_is_lost_is_sent_again(proxy, call):
    with closing(Duetime(proxy.url)) as app:
        assert app.delayed.count() == 0
        app.job_named("note").enqueue_in(60)
        swallowed = proxy.swallow_reply()
        assert call(app, "delayed.count") == 1
        assert swallowed.is_set()


def test_a_frozen_server_leaves_only_the_first_write_in_doubt(own_server, call):
    server = own_server()
    with closing(Duetime(f"{server.url}?socket_timeout=1")) as app:
        note = app.job_named("note")

        async def open_several_links():
            await asyncio.gather(*(note.aio.enqueue() for _ in range(20)))

        asyncio.run(open_several_links())
        os.kill(server.pid, signal.SIGSTOP)
        with pytest.raises(OutcomeUnknown) as doubt:
            call(note, "enqueue_in", 60, "in doubt")
        with pytest.raises(Unavailable, match=server.url):
            call(note, "enqueue_in", 60, "never sent")
        os.kill(server.pid, signal.SIGCONT)
        assert wait_for(lambda: [job.id for job in app.delayed.find()]) == [doubt.value.id]


def test_tasks_queued_behind_a_frozen_server_fail_together(proxy):
    # If each waited out a timeout of its own, this would outlast the test's limit.
    with closing(Duetime(f"{proxy.url}?socket_timeout=1")) as app:
        note = app.job_named("note")

        async def enqueue_many(count):
            return await asyncio.gather(*(note.aio.enqueue() for _ in range(count)), return_exceptions=True)

        proxy.freeze()
        assert {type(result) for result in asyncio.run(enqueue_many(5000))} == {Unavailable}
        proxy.thaw()
        assert {type(result) for result in asyncio.run(enqueue_many(50))} == {str}


def test_a_cancelled_task_leaves_no_reply_for_the_next(proxy):
    with closing(Duetime(proxy.url)) as app:
        first, second = (app.job_named("note").enqueue_in(60, number) for number in (1, 2))
        app.delayed.get(first)
        hold = proxy.hold_request(first.encode())

        async def give_up_then_ask():
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(app.aio.delayed.get(first), 0.05)
            hold.release()
            return await app.aio.delayed.get(second)

        assert asyncio.run(give_up_then_ask()).args == [2]


def test_a_replica_is_not_taken_for_a_primary(own_server):
    primary, replica = own_server("--repl-diskless-sync-delay", 0), own_server()
    follow(replica, primary)
    with pytest.raises(Unavailable, match="READONLY"):
        Duetime(replica.url).job_named("note").enqueue()
