import asyncio
import pickle
from datetime import UTC, datetime, timedelta

import pytest

import duetime
from duetime import Again, Duetime, DuetimeError, Retry, current_job
from support import wait_for

app = Duetime(url="redis://127.0.0.1:1")
calls = []


@app.job(queue="mail")
def remind(user_id: int):
    calls.append(user_id)


@app.job
async def poll(page):
    calls.append(page)
    remind.enqueue(page * 100)
    return Again(after="1h", kwargs={"page": page + 1})


@app.job
def fails(politely):
    if politely and current_job().retries:
        return
    raise Retry(after="1m") if politely else KeyError("oops")


@pytest.fixture
def q():
    calls.clear()
    with duetime.testing.fake(app) as queue:
        yield queue


def test_it_shows_what_was_enqueued_and_for_when(q):
    id = remind.enqueue_in("5d", user_id=7)
    asyncio.run(remind.aio.enqueue(8))
    assert [(job.name, job.queue, job.args, job.kwargs, job.due_at - q.now) for job in q.jobs] == [
        ("remind", "mail", [8], {}, timedelta(0)),
        ("remind", "mail", [], {"user_id": 7}, timedelta(days=5)),
    ]
    assert [job.id for job in app.delayed.find(kwargs={"user_id": 7})] == [app.delayed.get(id).id] == [id]


def test_it_runs_only_what_is_due(q):
    remind.enqueue_in("5d", 1)
    remind.enqueue_at(datetime.now(UTC) + timedelta(days=5), 2)
    q.advance("4d 23h")
    assert q.run_due() == []
    q.advance("1h")
    assert len(q.run_due()) == 2
    assert (calls, q.jobs) == ([1, 2], [])


def test_it_knows_cancelling_debouncing_and_ids(q):
    with app.batch():
        remind.enqueue_in("1h", 1)
        remind.using(id="one").enqueue_in("1h", 2)
        remind.using(id="one").enqueue_in("2h", 3)
        remind.using(id="one", replace=False).enqueue_in("1h", 4)
    assert remind.debounce_in("1h", 5) == remind.debounce_in("3h", user_id=5)
    assert remind.cancel(user_id=1) == 1
    assert [(job.args, (job.due_at - q.now).seconds / 3600) for job in q.jobs] == [([3], 2), ([5], 3)]
    assert app.delayed.promote("one") and app.delayed.count() == app.delayed.clear() == 1
    q.run_due()
    assert calls == [3]


def test_it_knows_again(q):
    id = poll.enqueue(1)
    q.run_due()
    q.advance("1h")
    q.run_due()
    assert calls == [1, 100, 2, 200]
    assert app.delayed.cancel(id)
    assert q.jobs == []


def test_a_jobs_exception_reaches_the_test_but_a_retry_is_scheduled(q):
    fails.enqueue(True)
    fails.enqueue(False)
    with pytest.raises(KeyError, match="oops"):
        q.run_due()
    assert [job.retries for job in q.jobs] == [1]
    q.advance("1m")
    assert len(q.run_due()) == 1


def test_what_needs_a_server_says_so_and_the_app_is_restored():
    with duetime.testing.fake(app), pytest.raises(DuetimeError, match="duetime_url"):
        app.failed.count()
    with pytest.raises(duetime.Unavailable):
        remind.enqueue(1)


def test_real_time_that_passes_makes_nothing_early_or_late(q):
    wait_for(lambda: datetime.now(UTC) > q.now + timedelta(seconds=1.1))
    remind.enqueue_at(q.now + timedelta(seconds=1), 1)
    remind.enqueue_at(datetime.now(UTC) + timedelta(seconds=1), 2)
    assert q.run_due() == []
    q.advance(1)
    q.run_due()
    assert calls == [1, 2]


def test_configuring_the_app_does_not_reach_a_server(q):
    app.configure(url="redis://127.0.0.1:1")
    with pytest.raises(DuetimeError, match="the fake holds only"):
        remind.schedule("daily", every="1d", args=[1])


def test_only_a_permanent_id_is_cancelled_while_it_runs():
    own = Duetime()

    @own.job
    def repeats():
        own.delayed.cancel(current_job().id)
        return Again(after="1h")

    with duetime.testing.fake(own) as q:
        plain = repeats.enqueue()
        repeats.using(id="permanent").enqueue()
        q.run_due()
        assert [job.id for job in q.jobs] == [plain]


def test_a_job_is_pickled_as_its_function_would_be():
    assert pickle.loads(pickle.dumps(remind)) is remind
