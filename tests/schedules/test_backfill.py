from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from duetime import InvalidValue
from duetime.firing import plan
from duetime.storage import entries
from duetime.timing.moments import to_datetime
from duetime_daemon import Worker
from support.inspection import queued
from support.time_travel import age, fire_all


@pytest.fixture
def hour(app, redis):
    """An hourly entry that nothing has fired for five and a half hours, and its due times by number."""
    app.schedules.set("job", {"every": "1h", "expires_after": "45m"})
    age(redis, "job", "5h30m")
    anchor = to_datetime(app.schedules.get("job").anchor)
    return lambda number: anchor + timedelta(hours=number)


def test_it_previews_then_queues_what_did_not_run_with_the_original_times(app, redis, hour):
    seen = []
    app.job(name="job")(lambda scheduled_time: seen.append(scheduled_time))
    fire_all(app)
    assert app.schedules.backfill("job", hour(2), hour(99), preview=True) == [hour(2), hour(3), hour(4)]
    assert len(queued(redis)) == 1
    assert app.schedules.backfill("job", hour(2), hour(3)) == [hour(2), hour(3)]
    assert app.schedules.backfill("job", hour(1), hour(5)) == [hour(1), hour(4)]
    Worker(app, burst=True).run()
    assert app.schedules.backfill("job", hour(1), hour(5)) == []
    assert sorted(seen) == [hour(number) for number in range(1, 6)]


def test_concurrent_backfills_and_a_late_daemon_queue_each_time_once(app, redis, hour):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda _: app.schedules.backfill("job", hour(1), hour(5)), range(8))
        reported = sorted(time for result in results for time in result)
    fire_all(app)
    assert (
        reported == sorted(to_datetime(job["at"]) for job in queued(redis)) == [hour(n) for n in range(1, 6)]
    )


def test_with_no_daemon_it_queues_only_its_range_and_the_daemon_the_rest(app, redis, hour):
    app.schedules.set("job", {"every": "1h", "catch_up": "all"})
    assert app.schedules.backfill("job", hour(3), hour(3)) == [hour(3)]
    assert len(queued(redis)) == 1
    fire_all(app)
    assert [to_datetime(job["at"]) for job in queued(redis)] == [hour(n) for n in (3, 1, 2, 4, 5)]
    assert not redis.hexists("duetime:entry:job", "backfilled")


def test_what_it_queued_ahead_of_the_daemon_is_not_then_missed(app, hour):
    app.schedules.backfill("job", hour(2), hour(2))
    fire_all(app)
    missed = [row for row in app.schedules.history("job") if row.outcome == "missed"]
    assert [(row.due_at, row.through, row.count) for row in missed] == [(hour(1), hour(4), 3)]


def test_a_plan_made_before_a_backfill_doubles_nothing(app, redis, hour):
    stale = plan(app.schedules.get("job"), None)
    app.schedules.backfill("job", hour(5), hour(5))
    assert app.run(entries.fire([stale])) == []
    fire_all(app)
    assert len(queued(redis)) == 1


def test_a_daemon_that_fires_during_a_backfill_doubles_nothing(app, redis, hour, monkeypatch):
    call = app.client.call

    def let_a_daemon_in_first(request):
        if request.script == "queue_runs":
            fire_all(app)
        return call(request)

    monkeypatch.setattr(app.client, "call", let_a_daemon_in_first)
    assert app.schedules.backfill("job", hour(4), hour(5)) == [hour(4)]
    assert [to_datetime(job["at"]) for job in queued(redis)] == [hour(5), hour(4)]


def test_times_older_than_the_history_need_a_yes(app, redis, hour):
    with pytest.raises(InvalidValue, match=r"2 of these due times.*force=True"):
        app.schedules.backfill("job", hour(-1), hour(1))
    assert queued(redis) == []
    assert app.schedules.backfill("job", hour(-1), hour(1), force=True) == [hour(-1), hour(0), hour(1)]
    assert app.schedules.backfill("job", hour(-1), hour(1), force=True) == []


def test_times_whose_rows_were_forgotten_need_a_yes(app, hour):
    fire_all(app)
    for _ in range(1100):
        app.schedules.queue_now("job")
    with pytest.raises(InvalidValue, match="may have run"):
        app.schedules.backfill("job", hour(5), hour(5))


def test_a_range_that_is_too_long_or_backwards_is_refused(app, hour):
    with pytest.raises(InvalidValue, match="over 1,000"):
        app.schedules.backfill("job", hour(-100_000), hour(1), force=True)
    with pytest.raises(InvalidValue, match="ends before"):
        app.schedules.backfill("job", hour(2), hour(1))
