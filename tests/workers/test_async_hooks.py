"""`async def` hooks beside blocking code."""

import asyncio
import functools
import threading
from contextvars import ContextVar
from datetime import UTC, datetime

import pytest

from duetime_daemon import Daemon, Worker
from support import wait_for

PAST = datetime(2020, 1, 1, tzinfo=UTC)


def test_a_worker_awaits_everything_on_one_loop(app):
    loops = {}

    def noting(name):
        async def note(*_):
            loops[name] = asyncio.get_running_loop()

        return note

    def wrapped(function):
        return functools.wraps(function)(lambda: function())

    coroutine = app.job(name="coroutine")(noting("coroutine"))
    behind_a_wrapper = app.job(name="wrapped")(wrapped(noting("wrapped")))
    failing = app.job(name="failing", retry=None)(lambda: 1 / 0)
    app.on_worker_start(noting("start"))
    app.on_worker_stop(noting("stop"))
    coroutine.before_delayed_enqueue(noting("due"))
    failing.on_failure(noting("failure"))
    for job in (coroutine, behind_a_wrapper, failing):
        job.enqueue_at(PAST)
    with Worker(app, with_daemon=True):
        wait_for(lambda: len(loops) == 5)
    assert (len(loops), len(set(loops.values()))) == (6, 1)


def test_a_daemon_keeps_one_loop_for_its_hooks(app):
    loops, job = [], app.job(name="job")(lambda: None)

    @job.before_delayed_enqueue
    async def note(_):
        loops.append(asyncio.get_running_loop())

    for _ in range(3):
        job.enqueue_at(PAST)
    with Daemon(app):
        wait_for(lambda: len(loops) == 3)
    assert len(set(loops)) == 1


def test_a_coroutine_may_make_a_blocking_call_that_has_an_async_hook(app):
    ran = []
    inner = app.job(name="inner")(lambda: ran.append("inner"))

    @inner.before_enqueue
    async def allow(_):
        await asyncio.sleep(0)

    @app.job
    async def outer():
        inner.enqueue()

    outer.enqueue()
    Worker(app, burst=True).run()
    assert ran == ["inner"]


def test_a_hook_that_is_cut_off_by_a_stop_fails_no_job(app, caplog):
    began, job = threading.Event(), app.job(name="job")(lambda: None)

    @job.before_delayed_enqueue
    async def slow_at_first(_):
        if not began.is_set():
            began.set()
            await asyncio.sleep(1000)

    job.enqueue_at(PAST)
    with Worker(app, with_daemon=True):
        assert began.wait(30)
    Daemon(app).run_once()
    assert (app.failed.count(), app.queues.size("default")) == (0, 1)
    assert "ERROR" not in caplog.text


def test_a_def_job_stays_in_its_thread_inside_an_async_around_run(app):
    tenant, events = ContextVar("tenant"), []

    @app.around_run
    async def trace(job):
        token = tenant.set("acme")
        try:
            yield
        except ZeroDivisionError:
            events.append("seen")
            raise
        finally:
            tenant.reset(token)

    @app.job(retry=None)
    def plain():
        events.append((tenant.get(), asyncio.run(asyncio.sleep(0, "no loop here"))))
        return 1 / 0

    plain.enqueue()
    Worker(app, burst=True).run()
    assert events == [("acme", "no loop here"), "seen"]
    assert [failure.error for failure in app.failed.find()] == ["ZeroDivisionError: division by zero"]


@pytest.mark.parametrize(("mode", "errors"), [("refuses", ["KeyError: 'no'"]), ("swallows", [])])
def test_an_async_around_run_may_refuse_a_def_job_or_swallow_its_error(app, mode, errors):
    @app.around_run
    async def guard(job):
        if mode == "refuses":
            raise KeyError("no")
        try:
            yield
        except ZeroDivisionError:
            return

    app.job(name="job", retry=None)(lambda: 1 / 0).enqueue()
    Worker(app, burst=True).run()
    assert [failure.error for failure in app.failed.find()] == errors


def test_a_timeout_stops_a_def_job_inside_an_async_around_run(app):
    events = []

    @app.around_run
    async def trace(job):
        try:
            yield
        finally:
            events.append("hook ended")

    @app.job(retry=None, timeout="100ms")
    def spin():
        try:
            while True:
                pass
        finally:
            events.append("job ended")

    spin.enqueue()
    Worker(app, burst=True).run()
    assert events == ["job ended", "hook ended"]
    assert [failure.error.partition(":")[0] for failure in app.failed.find()] == ["JobTimeout"]
