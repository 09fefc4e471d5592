import threading
from datetime import UTC, datetime

import pytest

from duetime import Again, Backoff, StorageError, current_job
from duetime_daemon import Worker
from support import wait_for
from support.inspection import leftover_keys

LATER = datetime(2100, 1, 1, tzinfo=UTC)


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


def test_adding_an_id_again_replaces_it_in_any_state(app, redis):
    ran = []
    job = app.job(name="job")(lambda value: ran.append(value)).using(id="one")
    assert job.enqueue_at(LATER, 1) == "one"
    job.enqueue(2)
    job.using(queue="other").enqueue(3)
    job.enqueue(4)
    job.using(replace=False).enqueue_at(LATER, 5)
    Worker(app, "*", burst=True).run()
    assert ran == [4]
    assert leftover_keys(redis) == []


def test_an_id_is_cancelled_when_delayed_queued_or_failed(app, redis):
    job = app.job(name="fails", retry=None)(lambda: 1 / 0)
    job.using(id="failed").enqueue()
    Worker(app, burst=True).run()
    job.using(id="delayed").enqueue_at(LATER)
    job.using(id="queued").enqueue()
    for id in ("failed", "delayed", "queued"):
        assert [app.delayed.cancel(id), app.delayed.cancel(id)] == [True, False]
    Worker(app, burst=True).run()
    assert leftover_keys(redis) == []


def test_an_id_does_not_run_twice_at_once(app, redis, gate):
    events = []

    @app.job
    def job(value):
        events.append(f"start {value}")
        gate.wait()
        events.append(f"end {value}")

    with Worker(app), Worker(app):
        job.using(id="one").enqueue(1)
        wait_for(lambda: events)
        for value in (2, 3):
            job.using(id="one").enqueue(value)
            wait_for(lambda: app.queues.size("default") == 0)
        gate.set()
        wait_for(lambda: len(events) == 4)
    assert events == ["start 1", "end 1", "start 3", "end 3"]
    assert leftover_keys(redis) == []


@pytest.mark.parametrize("ending", ["again", "retry", "fail"])
@pytest.mark.parametrize("change", ["cancel", "add"])
def test_a_change_made_while_it_runs_wins(app, redis, gate, change, ending):
    started = threading.Event()

    @app.job(retry=Backoff(attempts=1 if ending == "fail" else 5))
    def job(value):
        started.set()
        gate.wait()
        assert ending == "again"
        return Again(after="1h", args=["from the run"])

    job.using(id="one").enqueue("first")
    with Worker(app):
        started.wait()
        assert (
            app.delayed.cancel("one") if change == "cancel" else job.using(id="one").enqueue_at(LATER, "new")
        )
        gate.set()
    assert [found.args for found in app.delayed.find()] == [["new"]] * (change == "add")
    app.delayed.clear()
    assert leftover_keys(redis) == []


def test_retries_and_failures_of_an_id_never_pile_up(app):
    job = app.job(name="fails")(lambda: 1 / 0).using(id="one")
    for retry, counts in [(Backoff(), (1, 0)), (Backoff(), (1, 0)), (None, (0, 1)), (None, (0, 1))]:
        job.enqueue()
        Worker(app, burst=True, retry=retry).run()
        assert (app.delayed.count(), app.failed.count()) == counts


@pytest.mark.parametrize("id", [None, "poller"])
def test_a_job_repeats_under_its_id_with_new_data(app, redis, id):
    seen = []

    @app.job
    async def poll(page):
        seen.append((current_job().id, page))
        if len(seen) == 1:
            return Again(after=0)
        return Again(after="1ms", kwargs={"page": page + 1}) if page < 3 else Again(at=LATER, args=[99])

    id = poll.using(id=id).enqueue(1)
    with Worker(app, with_daemon=True):
        wait_for(lambda: poll.due_times(99))
    assert seen == [(id, 1), (id, 1), (id, 2), (id, 3)]
    assert app.delayed.cancel(id)
    assert leftover_keys(redis) == []


def test_repeating_with_data_that_does_not_fit_is_a_failure(app):
    app.job(name="poll", retry=None)(lambda page: Again(after=1, kwargs={"pgae": 2})).enqueue(1)
    Worker(app, burst=True).run()
    assert "pgae" in next(app.failed.find()).error


def test_an_add_that_redis_refuses_leaves_the_id_as_it_was(app, redis):
    job = app.job_named("job")
    job.using(id="old").enqueue_in("1d")
    redis.set("duetime:queue:default", "not a list")
    for id in ("old", "new"):
        with pytest.raises(StorageError, match="WRONGTYPE"):
            job.using(id=id).enqueue()
    job.using(id="new", replace=False).enqueue_in("2d")
    assert [job.id for job in app.delayed.find()] == ["old", "new"]


def test_an_id_alone_picks_the_job_to_list_promote_or_cancel(app):
    job, due = app.job(name="job")(lambda user_id: None), datetime(2100, 1, 1, tzinfo=UTC)
    for id in "abc":
        job.using(id=id).enqueue_at(due, 1)
    assert job.using(id="a").due_times(1) == [due]
    assert (job.using(id="a").cancel(1), job.using(id="b").promote(), job.using(id="a").cancel()) == (1, 1, 0)
    assert job.using(id="b").due_times() == []
    assert [one.id for one in app.delayed.find()] == ["c"]
