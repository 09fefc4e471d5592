import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from duetime import Again, Backoff, InvalidValue, Retry, current_job
from duetime_daemon import Daemon, Worker
from support import wait_for
from support.inspection import leftover_keys, move_all, queued, server_time

PAST = datetime(2020, 1, 1, tzinfo=UTC)
LATER = datetime(2100, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)


@pytest.fixture
def remind(app):
    @app.job(queue="mail")
    def remind(user_id, topic="", **more): ...

    return remind


def test_a_delay_is_timed_by_the_servers_clock(app, redis, remind):
    before = server_time(redis)
    job = app.delayed.get(remind.enqueue_in("5d", user_id=7))
    assert before + 5 * DAY <= job.due_at <= server_time(redis) + 5 * DAY + timedelta(milliseconds=1)
    assert (job.name, job.queue, job.args, job.kwargs) == ("remind", "mail", [], {"user_id": 7})
    move_all(app)
    assert app.delayed.count() == 1


def test_queues_speak_resque(app, redis):
    app.job_named("Billing::Invoice", queue="billing").enqueue_at(PAST, 7, [])
    move_all(app)
    [job] = queued(redis, "billing")
    assert (job["class"], job["args"]) == ("Billing::Invoice", [7, []])
    assert redis.smembers("duetime:queues") == {"billing"}


def test_jobs_move_by_due_time_and_then_first_in_first_out(app, redis, remind):
    with app.batch():
        for number in range(1200):
            remind.enqueue_at(PAST + DAY * (number % 2), number)
    move_all(app)
    assert [job["args"][0] for job in queued(redis, "mail")] == [*range(0, 1200, 2), *range(1, 1200, 2)]


def test_a_match_ignores_key_order_position_and_queue(app, remind):
    remind.enqueue_at(LATER, 7, "sale", tags={"a": 1, "b": 2})
    remind.using(queue="high").enqueue_at(LATER + DAY, tags={"b": 2, "a": 1}, topic="sale", user_id=7)
    others = [
        remind.enqueue_at(LATER, 7, "sale"),
        remind.enqueue_at(LATER, "7", "sale", tags={"a": 1, "b": 2}),
    ]
    others.append(app.job_named("other").enqueue_at(LATER, 7, "sale", tags={"a": 1, "b": 2}))

    call = {"topic": "sale", "tags": {"a": 1, "b": 2}}
    assert remind.due_times(7, **call) == [LATER, LATER + DAY]
    assert remind.using(queue="high").due_times(7, **call) == [LATER + DAY]
    assert remind.using(queue="low").cancel(7, **call) == 0
    assert remind.cancel(7, **call) == 2
    assert remind.due_times(7, **call) == []
    assert [job.id for job in app.delayed.find()] == others


def test_thousands_of_identical_jobs_are_all_found(app, redis, remind):
    with app.batch():
        ids = [remind.enqueue_at(LATER, 7) for _ in range(2000)]
    assert app.delayed.cancel(ids[0]) and app.delayed.cancel(ids[1500])
    remind.debounce_at(LATER + DAY, 7)
    assert remind.due_times(7) == [LATER + DAY] * 1998
    assert remind.promote(7) == 1998
    assert len(queued(redis, "mail")) == 1998
    assert leftover_keys(redis) == ["queue:mail"]


def test_changes_by_id_say_whether_they_happened(app, redis, remind):
    first, second = remind.enqueue_at(LATER, 1), remind.enqueue_at(LATER, 2, big="x" * 5000)
    assert app.delayed.reschedule(second, LATER + DAY)
    assert app.delayed.get(second).due_at == LATER + DAY
    assert app.delayed.cancel(first) and app.delayed.promote(second)
    for id in (first, second, "unknown"):
        changes = app.delayed.cancel(id), app.delayed.promote(id), app.delayed.reschedule(id, LATER)
        assert changes == (False, False, False)
        assert app.delayed.get(id) is None
    assert [job["args"] for job in queued(redis, "mail")] == [[2, {"big": "x" * 5000}]]
    assert leftover_keys(redis) == ["queue:mail"]


def test_a_hundred_concurrent_debounces_leave_one_job(app, remind):
    start = threading.Barrier(100)

    def debounce(_):
        start.wait()
        return remind.debounce_in("2m", user_id=7)

    with ThreadPoolExecutor(100) as threads:
        ids = set(threads.map(debounce, range(100)))
    assert [job.id for job in app.delayed.find()] == list(ids)


def test_debouncing_leaves_a_pending_retry_alone(app):
    @app.job(retry=Backoff(min_delay="1h"))
    def flaky():
        raise ValueError

    failing = flaky.enqueue()
    Worker(app, burst=True).run()
    [retry_at] = flaky.due_times()
    assert flaky.debounce_at(LATER) != failing
    assert flaky.due_times() == [retry_at, LATER]


def test_filters(app, remind):
    a = remind.enqueue_at(LATER, 1, account=7)
    b = remind.using(queue="high").enqueue_at(LATER + DAY, user_id=1, account=True)
    c = app.job_named("other").enqueue_at(LATER + 2 * DAY, {"class": "remind"}, account=1)

    def ids(**filters):
        return [job.id for job in app.delayed.find(**filters)]

    assert (
        ids(job=remind) == ids(job="remind") == ids(end=LATER + DAY) == ids(kwargs={"user_id": 1}) == [a, b]
    )
    assert ids(queue="high") == ids(start=LATER + DAY, end=LATER + DAY) == [b]
    assert ids(kwargs={"account": 1}) == ids(where=lambda job: job.name == "other") == [c]
    with pytest.raises(InvalidValue, match="no filter 'account'"):
        app.delayed.cancel_matching(account=7)
    assert app.delayed.promote_matching(kwargs={"account": 7}) == 1
    assert app.delayed.cancel_matching(job="other") == 1
    assert ids() == [b]
    assert app.delayed.clear() == 1


def test_a_search_misses_nothing_while_jobs_come_and_go(app, remind):
    with app.batch():
        for number in range(3000):
            remind.enqueue_at(LATER, number)

    def odd_and_meddling(job):
        if job.args[0] % 100 == 0:
            remind.cancel(job.args[0])
            remind.enqueue_at(LATER - DAY, -2)
        return job.args[0] % 2

    assert app.delayed.cancel_matching(where=odd_and_meddling) == 1500
    assert {job.args[0] for job in app.delayed.find(start=LATER)} == {n for n in range(0, 3000, 2) if n % 100}


@pytest.mark.parametrize(
    "result", [Again(at=LATER + DAY), Again(at=LATER + DAY, args=[0]), Retry(at=LATER + DAY)]
)
def test_promoting_many_runs_each_once_though_they_come_back_meanwhile(app, redis, result):
    ran = []

    @app.job
    def poll(number):
        ran.append(current_job().id)
        if isinstance(result, Retry):
            raise Retry(at=LATER + DAY)
        return result

    with app.batch():
        ids = [poll.enqueue_at(LATER, number) for number in range(2100)]

    def after_the_first_page_has_run(job):
        if job.id == ids[1000]:
            Worker(app, burst=True).run()
        return True

    assert app.delayed.promote_matching(where=after_the_first_page_has_run) == 2100
    Worker(app, burst=True).run()
    assert sorted(ran) == sorted(ids)
    app.delayed.clear()
    assert leftover_keys(redis) == []


@pytest.mark.parametrize("change", [lambda job: job.promote(), lambda job: job.debounce_at(PAST)])
def test_many_identical_jobs_are_each_moved_once_though_they_come_back_meanwhile(
    app, redis, monkeypatch, change
):
    ran, call = [], app.client.call

    @app.job
    def poll():
        ran.append(current_job().id)
        return Again(at=LATER)

    def call_then_work(request):
        reply = call(request)
        if request.script in ("change_matches", "debounce"):
            move_all(app)
            poll.using(queue="idle").enqueue_at(LATER)  # takes the place in the index that was freed
            Worker(app, queues="default", burst=True).run()
        return reply

    with app.batch():
        ids = [poll.enqueue_at(LATER) for _ in range(1500)]
    monkeypatch.setattr(app.client, "call", call_then_work)
    change(poll.using(queue="default"))
    assert sorted(ran) == sorted(ids)
    app.delayed.clear()
    assert leftover_keys(redis) == []


def test_a_predicate_does_not_cancel_a_job_that_was_replaced_meanwhile(app, remind):
    remind.using(id="one").enqueue_at(LATER, 1)
    assert app.delayed.cancel_matching(where=lambda job: remind.using(id="one").enqueue_at(LATER, 2)) == 0
    assert app.delayed.get("one").args == [2]


def test_a_job_reported_cancelled_never_runs(app, redis):
    ran = []
    job = app.job(name="race")(lambda number: ran.append(number))
    cancelled = set()
    with Daemon(app), Worker(app):
        for number in range(1500):
            job.enqueue_in(0.002 * (number % 3), number)
            if number >= 5 and job.cancel(number - 5):
                cancelled.add(number - 5)
        wait_for(lambda: len(ran) + len(cancelled) >= 1500)
    assert sorted([*ran, *cancelled]) == list(range(1500))


def test_storing_cancelling_and_running_leaves_no_keys(app, redis):
    ran = []
    job = app.job(name="count")(lambda number, text: ran.append(number))
    with app.batch():
        ids = [
            job.using(id=f"id:{n}" if n % 10 < 2 else None).enqueue_at(
                PAST, n % 7000, "x" * (2000 * (n % 50 < 2))
            )
            for n in range(10_000)
        ]
    assert sum(app.delayed.cancel(id) for id in ids[::2]) == 5000
    Worker(app, burst=True, with_daemon=True).run()
    assert sorted(ran) == sorted(n % 7000 for n in range(1, 10_000, 2))
    assert leftover_keys(redis) == []


def test_a_queue_whose_key_is_taken_loses_no_job_and_blocks_no_other(app, redis, remind):
    redis.set("duetime:queue:mail", "not a list")
    blocked = remind.enqueue_at(PAST, 1)
    remind.using(queue="default").enqueue_at(PAST, 2)
    move_all(app)
    assert len(queued(redis)) == 1
    assert "WRONGTYPE" in app.failed.get(blocked).error
    redis.delete("duetime:queue:mail")
    assert app.failed.retry(blocked)
    assert json.loads(redis.lpop("duetime:queue:mail"))["args"] == [1]


def test_an_async_predicate_is_refused_and_cancels_nothing(app, remind):
    async def never(job):
        return False

    remind.enqueue_at(LATER, 1)
    for where in (never, lambda job: never(job)):
        with pytest.raises(InvalidValue, match="async def"):
            app.delayed.cancel_matching(where=where)
    assert app.delayed.count() == 1


def test_a_debounce_that_is_not_yet_sent_makes_up_no_id(app, remind):
    first = remind.debounce_at(LATER, 1)
    with app.batch():
        assert remind.debounce_at(LATER + DAY, 1) is None
    assert app.delayed.get(first).due_at == LATER + DAY


def test_a_filter_finds_a_set_in_any_order(app, remind):
    ids = [remind.enqueue_at(LATER, 1, tags=list(tags)) for tags in ("abc", "cba", "ab")]
    assert [job.id for job in app.delayed.find(kwargs={"tags": set("abc")})] == ids[:2]
    assert [job.id for job in app.delayed.find(kwargs={"tags": list("abc")})] == ids[:1]
