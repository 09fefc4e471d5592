import asyncio
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

import pytest

from duetime import Backoff, Duetime
from duetime_daemon import Daemon, Worker
from support import wait_for
from support.inspection import leftover_keys, queued

PAST = datetime(2020, 1, 1, tzinfo=UTC)
QUEUEING = ["before_schedule", "after_schedule", "before_delayed_enqueue", "before_enqueue", "after_enqueue"]


@pytest.fixture
def events():
    return []


@pytest.fixture
def job(app, events):
    job = app.job(name="job")(lambda *args: events.append("run"))
    for event in QUEUEING:
        getattr(job, event)(lambda job, event=event: events.append(event))
    return job


@pytest.fixture
def bare(url):
    """The same Redis, with none of the application's code."""
    app = Duetime(url)
    yield app
    app.close()


def work(app):
    Worker(app, burst=True, with_daemon=True).run()


def test_hooks_around_an_immediate_job(app, job, events):
    app.before_enqueue(lambda job: events.append("the app's"))
    job.enqueue()
    work(app)
    assert events == ["the app's", "before_enqueue", "after_enqueue", "run"]


def test_a_daemon_without_the_code_does_not_bypass_hooks(app, bare, redis, job, events):
    job.enqueue_at(PAST)
    assert events == ["before_schedule", "after_schedule"]
    Daemon(bare).run_once()
    assert (app.delayed.count(), queued(redis)) == (0, [])
    Daemon(app).run_once()
    assert events == QUEUEING
    work(app)
    assert events == [*QUEUEING, "run"]
    assert leftover_keys(redis) == []


def test_a_worker_serves_hooks_for_runs_and_promotions_made_without_the_code(app, bare, job, events):
    bare.schedules.set("job", {"never": True})
    with Worker(app, "elsewhere"):
        bare.schedules.queue_now("job")
        wait_for(lambda: len(events) == 4)
        bare.delayed.promote(bare.job_named("job").enqueue_in("1d"))
        wait_for(lambda: len(events) == 7)
    assert events[:4] == ["before_schedule", "before_enqueue", "after_enqueue", "after_schedule"]
    assert events[4:] == QUEUEING[2:]
    assert app.queues.size("default") == 2


def test_false_vetoes_in_the_caller_and_exceptions_reach_it(app, redis):
    job = app.job_named("job")
    job.before_schedule(lambda job: 1 / job.args[0] > 0)
    job.before_enqueue(lambda job: False)
    assert [job.enqueue_in(60, -1), job.debounce_in(60, -1), job.enqueue(1)] == [None] * 3
    with pytest.raises(ZeroDivisionError):
        job.enqueue_in(60, 0)
    assert leftover_keys(redis) == []


def test_when_due_only_before_enqueue_vetoes(app, redis):
    ran = []
    job = app.job(name="job")(lambda label: ran.append(label))
    job.before_delayed_enqueue(lambda job: False)
    job.before_enqueue(lambda job: job.args != ["vetoed"])
    job.using(id="one").enqueue_at(PAST, "vetoed")
    job.using(id="two").enqueue_at(PAST, "allowed")
    work(app)
    assert ran == ["allowed"]
    assert leftover_keys(redis) == []


def test_after_hooks_wait_for_the_batch(app, job, events):
    with app.batch():
        job.enqueue_in(60)
        assert events == ["before_schedule"]
    assert events == ["before_schedule", "after_schedule"]


def test_hooks_may_be_async(app, events):
    job = app.job_named("job")

    @app.before_schedule
    async def check(job):
        await asyncio.sleep(0)
        return job.args[0]

    assert [bool(job.enqueue_in(60, allow)) for allow in (True, False)] == [True, False]
    assert [bool(asyncio.run(job.aio.enqueue_in(60, allow))) for allow in (True, False)] == [True, False]


def test_scheduled_takes_the_job_in_place_of_its_queue(app, redis, events):
    wrapper = app.job_named("Wrapper")
    wrapper.scheduled(lambda job, cls=None: events.append((job.name, job.queue, job.args, cls)))
    app.schedules.set("custom", {"never": True, "custom_job_class": "Wrapper", "class": "Real", "args": 1})
    wrapper.using(queue="low").enqueue_at(PAST, 2)
    app.schedules.queue_now("custom")
    Daemon(app).run_once()
    assert sorted(events) == [("Wrapper", "default", [1], "Real"), ("Wrapper", "low", [2], None)]
    assert app.queues.sizes() == {}


@pytest.mark.parametrize("event", ["before_delayed_enqueue", "before_enqueue", "scheduled", "after_enqueue"])
def test_a_hook_that_fails_when_due_loses_no_job(app, events, event):
    job = app.job_named("job")
    getattr(job, event)(lambda job: 1 / 0)
    job.on_enqueue_failure(lambda job, error: events.append((job.id, type(error))))
    id = job.enqueue_at(PAST)
    Daemon(app).run_once()
    assert events == [(id, ZeroDivisionError)]
    was_queued = event == "after_enqueue"
    assert (app.queues.size("default"), app.failed.count()) == (int(was_queued), int(not was_queued))


def test_the_apps_hooks_do_not_take_another_apps_jobs(app, bare, job, events):
    bare.before_enqueue(lambda job: events.append("the other app's"))
    work(app)
    job.enqueue_at(PAST)
    Daemon(bare).run_once()
    assert events == ["before_schedule", "after_schedule"]


def test_jobs_whose_hooks_are_gone_can_be_released(app, bare, redis):
    app.before_enqueue(lambda job: True)
    for number in range(150):
        app.job_named("Legacy").enqueue_at(PAST, number)
    Daemon(bare).run_once()
    assert bare.queues.forget_hooks("Legacy") == 150
    bare.job_named("Legacy").enqueue(150)
    assert [job["args"] for job in queued(redis)] == [[number] for number in range(151)]
    assert leftover_keys(redis) == ["queue:default"]


def test_on_failure_runs_once_when_a_job_fails_for_good(app, events):
    job = app.job(name="job", retry=Backoff(attempts=3, min_delay=0))(lambda: 1 / 0)
    job.on_failure(lambda job, error: events.append((job.retries, type(error))))
    job.on_failure(lambda job, error: 1 / 0)
    job.enqueue()
    with Worker(app, with_daemon=True):
        wait_for(app.failed.count)
    assert events == [(2, ZeroDivisionError)]


@pytest.mark.parametrize("is_async", [False, True])
def test_around_run_wraps_each_run_in_a_context_of_its_own(app, events, is_async):
    tenant = ContextVar("tenant", default=None)

    @app.around_run
    def set_tenant(job):
        events.append(("before", tenant.get()))
        tenant.set(job.meta["tenant"])
        yield

    def work_for_tenant():
        raise ValueError(tenant.get())

    async def work_later():
        work_for_tenant()

    job = app.job(name="job", retry=None)(work_later if is_async else work_for_tenant)

    @job.around_run
    @contextmanager
    def report(job):
        try:
            yield
        except ValueError as error:
            events.append(("error", *error.args))
            raise

    for name in "ab":
        job.using(meta={"tenant": name}).enqueue()
    Worker(app, burst=True, threads=1).run()
    assert events == [("before", None), ("error", "a"), ("before", None), ("error", "b")]
    assert app.failed.count() == 2


@pytest.mark.parametrize("id", [None, "unique"])
def test_enqueueing_without_the_code_does_not_bypass_hooks(app, url, cli, events, id):
    job = app.job(name="job")(lambda n: events.append(n))
    job.before_enqueue(lambda job: job.args != [1])
    Worker(app, burst=True).run()
    elsewhere = Duetime(url)
    elsewhere.job_named("job").using(id=id).enqueue(1)
    elsewhere.job_named("job").enqueue(2)
    elsewhere.close()
    assert cli("enqueue", "job", "1").returncode == 0
    Worker(app, burst=True).run()
    assert events == [2]


@pytest.mark.parametrize("how", ["set", "load", "queue_now"])
def test_a_caller_with_hooks_publishes_them_for_its_entries(app, url, events, how):
    app.job(name="job")(lambda: events.append("ran")).before_schedule(lambda job: False)
    elsewhere = Duetime(url)
    storer, queuer = (elsewhere, app) if how == "queue_now" else (app, elsewhere)
    if how == "load":
        storer.schedules.load({"job": {"every": "1h"}})
    else:
        storer.schedules.set("job", {"every": "1h"})
    queuer.schedules.queue_now("job")
    elsewhere.close()
    Worker(app, burst=True).run()
    assert (events, app.schedules.history("job")[0].outcome) == ([], "vetoed")


@pytest.mark.parametrize("error", [asyncio.CancelledError, SystemExit])
def test_no_exception_from_an_async_hook_leaves_a_job_held(app, redis, error):
    async def hook(job, *details):
        raise error

    app.job(name="fails", retry=None)(lambda: 1 / 0).on_failure(hook)
    app.job(name="delayed")(lambda: None).before_delayed_enqueue(hook)
    app.jobs["fails"].enqueue()
    app.jobs["delayed"].enqueue_at(PAST)
    with Worker(app, with_daemon=True, grace=0):
        wait_for(lambda: app.failed.count() == 2, 5)
