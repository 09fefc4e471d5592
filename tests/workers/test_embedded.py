"""Workers inside a program, where jobs run in its threads."""

import asyncio
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from duetime import DuetimeError
from duetime_daemon import Daemon, Worker
from duetime_daemon.worker import supervisor
from support import wait_for
from support.inspection import leftover_keys


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


@pytest.fixture
def ran():
    return []


@pytest.fixture
def note(app, ran):
    return app.job(name="note")(lambda value: ran.append(value))


def test_listed_queues_are_served_in_priority_order(app, note, ran):
    for queue in ("low", "other", "high", "low", "high"):
        note.using(queue=queue).enqueue(queue)
    Worker(app, ["high", "low"], threads=1, burst=True).run()
    assert ran == ["high", "high", "low", "low"]
    Worker(app, "*", burst=True).run()
    assert ran[4:] == ["other"]


def test_by_default_its_own_queues_take_turns(app, note, ran):
    mail = app.job(name="mail", queue="mail")(lambda: ran.append("mail"))
    with app.batch():
        for number in range(3000):
            note.enqueue(number)
        mail.enqueue()
        note.using(queue="elsewhere").enqueue("never")
    Worker(app, threads=1, burst=True).run()
    assert ran.index("mail") < 1500 and "never" not in ran


def test_a_paused_queue_waits(app, note, ran):
    assert [app.queues.pause("default"), app.queues.pause("default")] == [True, False]
    note.enqueue("paused")
    with Worker(app, "*"):
        note.using(queue="new").enqueue("other")
        wait_for(lambda: ran)
        assert (ran, app.queues.size("default")) == (["other"], 1)
        assert app.queues.resume("default")
        wait_for(lambda: "paused" in ran)


def test_threads_and_coroutines_all_run_at_once(app, ran):
    threads, coroutines = threading.Barrier(4), asyncio.Barrier(60)
    blocking = app.job(name="blocking")(lambda: ran.append(threads.wait(20)))

    @app.job
    async def waiting():
        ran.append(await coroutines.wait())

    for number in range(60):
        waiting.enqueue()
        if number % 15 == 0:
            blocking.enqueue()
    with Worker(app, threads=4, grace=0):
        wait_for(lambda: len(ran) == 64)


def test_async_jobs_go_on_while_every_thread_is_busy(app, gate, ran):
    slow = app.job(name="slow", queue="slow")(lambda: gate.wait())

    @app.job
    async def quick():
        ran.append(1)

    with Worker(app, threads=1):
        for _ in range(5):
            slow.enqueue()
        for _ in range(50):
            quick.enqueue()
        wait_for(lambda: len(ran) == 50)
        gate.set()


@pytest.mark.parametrize("is_async", [False, True])
def test_a_slow_job_does_not_hold_up_those_claimed_with_it(app, gate, ran, is_async):
    def work(number):
        gate.wait() if number == 1000 else ran.append(number)

    async def work_on_the_loop(number):
        work(number)

    job = app.job(name="job")(work_on_the_loop if is_async else work)
    with app.batch():
        for number in range(1200):
            job.enqueue(number)
    with Worker(app, threads=1):
        wait_for(lambda: len(ran) == 1000)
        with Worker(app, threads=1):
            wait_for(lambda: len(ran) == 1199)
        gate.set()
    assert sorted(ran) == [number for number in range(1200) if number != 1000]


def test_nothing_starts_early(app, ran):
    @app.job
    def note(due):
        ran.append(datetime.now(UTC).timestamp() - due)

    with Daemon(app), Worker(app):
        for number in range(200):
            due = time.time() + number / 700
            note.enqueue_at(due, due)
        wait_for(lambda: len(ran) == 200)
    assert min(ran) >= 0


def test_stopping_finishes_running_jobs_and_hands_back_the_rest(app, redis, gate, ran):
    @app.job
    def wait(for_ever):
        ran.append("started")
        gate.wait() if for_ever else wait_for(lambda: "stopping" in ran)

    wait.enqueue(True)
    wait.enqueue(False)
    with Worker(app, grace="1s"):
        wait_for(lambda: len(ran) == 2)
        ran.append("stopping")
    assert app.queues.size("default") == 1
    assert '"args":[true]' in redis.lindex("duetime:queue:default", 0)
    assert leftover_keys(redis) == ["queue:default"]


def test_another_thread_can_stop_a_worker_that_runs_in_the_main_one(app, ran):
    app.on_worker_stop(lambda: ran.append("stopped"))
    worker = Worker(app)
    stopper = threading.Thread(target=worker.stop)
    worker.run(on_ready=stopper.start)
    stopper.join()
    assert ran == ["stopped"]


def test_start_and_stop_hooks_share_the_jobs_event_loop(app, ran):
    async def note_loop():
        ran.append(asyncio.get_running_loop())

    app.on_worker_start(note_loop)
    app.on_worker_stop(note_loop)
    app.job(note_loop).enqueue()
    Worker(app, burst=True).run()
    assert len(ran) == 3 and len(set(ran)) == 1


def test_a_failing_start_hook_stops_the_worker_from_starting(app, note):
    app.on_worker_start(lambda: 1 / 0)
    note.enqueue(1)
    with pytest.raises(DuetimeError, match="on_worker_start"):
        Worker(app).start()
    assert app.queues.size("default") == 1


def test_a_stuck_thread_is_given_up_and_replaced(app, gate, note, ran):
    app.job(name="stuck", timeout="50ms", retry=None)(lambda: gate.wait()).enqueue()
    note.enqueue("after")
    Worker(app, threads=1, burst=True).run()
    assert ran == ["after"]
    assert [failure.error for failure in app.failed.find()] == [
        "JobTimeout: the job ran past its timeout of 50ms"
    ]


def test_a_timeout_never_lands_in_another_job(app, ran):
    @app.job(timeout="5ms", retry=None)
    def borderline(number):
        end = time.monotonic() + number % 60 / 1000
        while time.monotonic() < end:
            pass

    untimed = app.job(name="untimed", retry=None)(lambda: ran.append(sum(range(5000))))
    for number in range(0, 240, 7):
        borderline.enqueue(number)
        untimed.enqueue()
    Worker(app, threads=2, burst=True).run()
    assert len(ran) == 35
    assert {failure.name for failure in app.failed.find()} == {"borderline"}


def test_a_worker_that_sees_no_daemon_says_so(app, caplog, monkeypatch):
    monkeypatch.setattr(supervisor, "_NO_DAEMON_S", 0)
    with Daemon(app):
        Worker(app, burst=True).run()
    assert "No daemon" not in caplog.text
    with Worker(app):
        wait_for(lambda: "No daemon is running" in caplog.text)


def test_a_worker_for_all_queues_copes_with_thousands(app, redis):
    ran = []
    job = app.job(name="job")(lambda: ran.append(1))
    redis.sadd("duetime:queues", *(f"tenant:{n}" for n in range(8100)))
    app.queues.pause("tenant:1")
    job.using(queue="tenant:1").enqueue()
    job.using(queue="tenant:2").enqueue()
    with Worker(app, "*"):
        wait_for(lambda: ran, 10)
    assert app.queues.size("tenant:1") == 1


def test_a_coroutine_that_swallows_its_timeout_is_given_up_and_replaced(app, redis, gate):
    ended = threading.Event()

    @app.job(timeout="50ms", retry=None)
    async def stubborn():
        while not gate.is_set():
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(0.01)
        ended.set()

    @app.job
    async def opener():
        gate.set()

    stubborn.enqueue()
    with Worker(app, concurrency=1, grace=1):
        [failure] = wait_for(lambda: list(app.failed.find()), 15)
        opener.enqueue()
        assert ended.wait(30)
    assert "JobTimeout" in failure.error
    assert app.failed.discard_all() == 1
    assert leftover_keys(redis) == []
