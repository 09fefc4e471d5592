import threading
from datetime import UTC, datetime, timedelta

import pytest

from duetime import Backoff, Duetime, InvalidArguments, UnknownEntry, current_job
from duetime.firing import plan
from duetime.health import read_health
from duetime.storage import entries
from duetime.storage.entries import HISTORY_ROWS
from duetime.timing.durations import HOUR
from duetime_daemon import Daemon, Worker
from duetime_daemon.scheduler import Scheduler
from support import wait_for
from support.inspection import queued, server_time
from support.time_travel import age, fire_all, read_at


def rows(app, name="job"):
    return [(row.outcome, row.count) for row in reversed(app.schedules.history(name))]


def work(app):
    Worker(app, burst=True, with_daemon=True).run()


def test_a_run_sees_its_entry_and_gets_a_row(app):
    seen = []

    @app.job(queue="reports", every="50ms", times=2, args={"region": "eu"})
    def report(region, scheduled_time):
        seen.append((current_job().id, current_job().schedule, region, scheduled_time))

    assert app.schedules.all() == []
    with Daemon(app), Worker(app):
        wait_for(lambda: rows(app, "report") == [("succeeded", 1)] * 2)
    history = app.schedules.history("report")[::-1]
    assert sorted(seen) == [(row.id, "report", "eu", row.due_at) for row in history]
    assert history[1].due_at - history[0].due_at == timedelta(milliseconds=50)
    assert all(row.lateness >= timedelta(0) <= row.duration for row in history)
    assert app.schedules.next_runs("report") == []


def test_restarts_keep_the_phase_of_an_interval(app, redis):
    app.schedules.load({"job": {"every": "24h"}})
    anchor = app.schedules.get("job").anchor
    for hours in range(6, 73, 6):
        app.schedules.load({"job": {"every": "24h"}})
        app.run(entries.fire([plan(read_at(app, "job", anchor + hours * HOUR), None)]))
    assert [job["at"] - anchor for job in queued(redis)] == [24 * HOUR, 48 * HOUR, 72 * HOUR]


def test_a_run_missed_while_everything_was_down_happens_once_with_its_own_time(app, redis):
    seen = []
    missed = (server_time(redis) - timedelta(hours=2)).replace(minute=0, second=0, microsecond=0)
    job = app.job(name="job")(lambda scheduled_time: seen.append(scheduled_time))
    job.schedule("job", cron=f"0 {missed.hour} * * *")
    age(redis, "job", "5h")
    work(app)
    work(app)
    assert seen == [missed]


def test_a_long_gap_is_one_row_with_a_count(app, redis):
    app.schedules.set("job", {"every": "5s"})
    age(redis, "job", "14d")
    fire_all(app)
    (outcome, missed), *runs = rows(app)
    stored = app.schedules.get("job")
    assert outcome == "missed" and 13 <= len(runs) == len(queued(redis)) < 20
    assert missed + len(runs) == (stored.cursor - stored.anchor) // 5000 >= 14 * 24 * 720


@pytest.mark.parametrize(
    ("rule", "down", "missed", "runs"),
    [
        ("latest", "10h30m", 9, 1),
        ("none", "10h30m", 10, 0),
        ("all", "10h30m", 0, 10),
        ("4h", "10h30m", 6, 4),
        ("10m", "10h30m", 8, 2),
        ("all", "1200h30m", 200, 1000),
        ("none", "1h", 0, 1),
    ],
)
def test_catch_up(app, redis, rule, down, missed, runs):
    app.schedules.set("job", {"every": "1h", "catch_up": rule})
    age(redis, "job", down)
    fire_all(app)
    assert rows(app) == [("missed", missed)] * bool(missed) + [("queued", 1)] * runs
    anchor = app.schedules.get("job").anchor
    assert [(job["at"] - anchor) / HOUR for job in queued(redis)] == list(
        range(missed + 1, missed + runs + 1)
    )


def test_a_stale_plan_fires_nothing(app, redis):
    app.schedules.set("job", {"every": "1h"})
    age(redis, "job", "1h")
    [stored], _ = app.run(entries.read_due())
    assert [len(app.run(entries.fire([plan(stored, None)]))) for _ in range(2)] == [1, 0]
    age(redis, "job", "1h")
    [stored], _ = app.run(entries.read_due())
    app.schedules.pause("job")
    assert app.run(entries.fire([plan(stored, None)])) == []


def test_entries_planned_ahead_fire_once_on_time_and_heed_later_changes(app, redis):
    due = int(server_time(redis).timestamp()) + 3
    app.schedules.load({f"e{n}": {"every": "1h", "first_at": due, "args": n} for n in range(350)})
    scheduler = Scheduler(app)
    while scheduler.fire_due() == 0:
        pass
    app.schedules.pause("e1")
    app.schedules.remove("e2")
    app.schedules.set("added", {"every": "1h", "first_at": due, "args": 2})

    def done():
        scheduler.fire_due()
        count = app.queues.size("default")
        assert not count or server_time(redis).timestamp() >= due
        return count >= 349 and rows(app, "e1")

    assert wait_for(done) == [("paused", 1)]
    assert sorted((job["at"], job["args"]) for job in queued(redis)) == [
        (due * 1000, [n]) for n in range(350) if n != 1
    ]
    assert [job["class"] for job in queued(redis) if job["args"] == [2]] == ["added"]


def test_a_pause_survives_a_deploy_and_ends_with_no_burst(app, redis):
    schedule = {"job": {"every": "1h", "catch_up": "all"}}
    app.schedules.load(schedule)
    assert [app.schedules.pause("job"), app.schedules.pause("job")] == [True, False]
    age(redis, "job", "3h")
    fire_all(app)
    app.schedules.load({})
    app.schedules.load(schedule)
    assert app.schedules.get("job").paused
    age(redis, "job", "2h")  # with no daemon to see it
    assert app.schedules.resume("job")
    fire_all(app)
    assert (rows(app), queued(redis)) == ([("paused", 5)], [])
    age(redis, "job", "1h")
    fire_all(app)
    assert len(queued(redis)) == 1


def test_no_overlap_skips_while_a_run_waits_runs_or_retries(app, redis):
    started, gate = threading.Event(), threading.Event()

    @app.job(retry=Backoff(min_delay="1d"))
    def job():
        started.set()
        gate.wait()
        raise ValueError

    def an_hour_passes():
        age(redis, "job", "1h")
        fire_all(app)

    job.schedule("job", every="1h", overlap=False)
    an_hour_passes()
    an_hour_passes()
    with Worker(app):
        started.wait()
        an_hour_passes()
        gate.set()
    an_hour_passes()
    assert rows(app) == [("retrying", 1), ("overlapping", 3)]
    assert job.cancel() == 1
    an_hour_passes()
    assert rows(app) == [("cancelled", 1), ("overlapping", 3), ("queued", 1)]


def test_no_overlap_catches_up_with_the_newest_due_time(app, redis):
    job = app.job(name="job")(lambda: None)
    job.schedule("job", every="1m", overlap=False, catch_up="all", expires_after="1m")
    age(redis, "job", "3h")
    work(app)
    assert rows(app) == [("overlapping", 179), ("succeeded", 1)]


@pytest.mark.parametrize("unfinished", ["scheduled", "manual"])
def test_no_overlap_waits_for_every_run_not_only_the_last(app, redis, unfinished):
    job = app.job(name="job", retry=Backoff(min_delay="1d"))(lambda divisor: 1 / divisor)
    job.schedule("job", every="1h", overlap=False, args={"divisor": int(unfinished != "scheduled")})
    age(redis, "job", "1h")
    work(app)
    app.schedules.queue_now("job", divisor=int(unfinished != "manual"))
    app.schedules.queue_now("job", divisor=1)
    work(app)
    age(redis, "job", "1h")
    fire_all(app)
    assert rows(app)[-1] == ("overlapping", 1)
    assert app.delayed.clear() == 1
    age(redis, "job", "1h")
    fire_all(app)
    assert (rows(app)[-1], redis.keys("*also_active*")) == (("queued", 1), [])


def test_later_runs_follow_one_that_failed_expired_or_was_vetoed(app, redis):
    fates = ["fail", "veto", "expire", "succeed"]
    expired = []
    job = app.job(name="job", retry=None)(lambda: 1 / (fates[0] != "fail"))
    job.before_schedule(lambda job: fates[0] != "veto")
    job.on_expired(lambda job, due, now: expired.append(now - due))
    job.schedule("job", every="1h", overlap=False, expires_after="10m")
    while fates:
        age(redis, "job", {"expire": "1h30m", "succeed": "30m"}.get(fates[0], "1h"))
        work(app)
        del fates[0]
    assert rows(app) == [("failed", 1), ("vetoed", 1), ("expired", 1), ("succeeded", 1)]
    assert app.schedules.history("job")[-1].reason == "ZeroDivisionError: division by zero"
    assert [round(late / timedelta(minutes=30)) for late in expired] == [1]


def test_one_corrupt_entry_is_shown_as_broken_and_the_others_fire(app, redis):
    schedule = {name: {"every": "1h"} for name in ("definition", "zone", "cursor", "type", "good")}
    schedule["zone"] = {"cron": "0 * * * *"}
    app.schedules.load(schedule)
    for name in schedule:
        age(redis, name, "1h")
        if name != "good":
            redis.hset(f"duetime:entry:{name}", name, "{oops")
    redis.set("duetime:entry:type", "not a hash")
    fire_all(app)
    assert [job["class"] for job in queued(redis)] == ["good"]
    assert [stored.name for stored in app.schedules.all() if not stored.error] == ["good"]
    assert app.run(read_health(None)).totals.broken_entries == ["cursor", "definition", "type", "zone"]
    app.schedules.load(schedule)
    assert not any(stored.error for stored in app.schedules.all())


def test_an_entry_fires_only_in_its_environments(app, redis, url):
    app.schedules.load(
        {"here": {"every": "1h", "env": "staging, production"}, "there": {"every": "1h", "env": "qa"}}
    )
    age(redis, "here", "1h")
    age(redis, "there", "1h")
    production = Duetime(url, env="production")
    fire_all(production)
    production.close()
    assert [job["class"] for job in queued(redis)] == ["here"]


def test_a_daemon_in_the_wrong_environment_drops_no_due_time_silently(app, redis, url, caplog):
    production = Duetime(url, env="production")
    production.schedules.load(
        {
            name: {"every": "1h", "env": env, "expect_within": "1m"}
            for name, env in [("job", "production"), ("qa", "qa")]
        }
    )
    production.close()
    for _ in range(2):
        age(redis, "job", "1h5m")
        age(redis, "qa", "1h5m")
        fire_all(app)
    [row] = app.schedules.history("job")
    assert (row.outcome, row.count, row.reason) == ("missed", 2, "the daemon was given no --env")
    assert row.reason in caplog.text
    assert (queued(redis), rows(app, "qa"), list(app.run(read_health(None)).overdue)) == ([], [], ["job"])


def test_the_queue_is_the_entrys_else_the_jobs_else_the_files(app):
    app.job(name="known", queue="own")(print)
    Worker(app, burst=True).run()
    entries = {"a": {"class": "known", "queue": "given"}, "b": {"class": "known"}, "c": {}}
    app.schedules.load({"queue_name": "file", **{name: {"never": True, **e} for name, e in entries.items()}})
    app.schedules.set("d", {"never": True})
    assert [stored.queue for stored in app.schedules.all()] == ["given", "own", "file", "default"]


def test_queue_now_merges_parameters_over_args(app, redis):
    parameters = {"region": {"default": "eu"}, "note": {"description": "Optional"}}
    app.schedules.set("job", {"never": True, "args": {"region": "all", "days": 1}, "parameters": parameters})
    ids = [app.schedules.queue_now("job"), app.schedules.queue_now("job", region="us", note="", days=2)]
    assert [job["args"] for job in queued(redis)] == [
        [{"region": "eu", "days": 1}],
        [{"region": "us", "days": 2, "note": ""}],
    ]
    assert [(row.id, row.kind) for row in app.schedules.history("job")] == [
        (id, "manual") for id in ids[::-1]
    ]
    with pytest.raises(InvalidArguments, match="did you mean 'region'"):
        app.schedules.queue_now("job", regoin="us")
    for method in ("queue_now", "pause", "history", "next_runs"):
        with pytest.raises(UnknownEntry, match="'missing'"):
            getattr(app.schedules, method)("missing")


def test_history_is_bounded(app):
    app.job(name="job")(lambda: None).schedule("job", never=True)
    for _ in range(HISTORY_ROWS + 5):
        app.schedules.queue_now("job")
    work(app)
    assert rows(app) == [("succeeded", 1)] * HISTORY_ROWS


def test_an_entry_is_overdue_with_no_daemon_alive_and_until_it_succeeds(app, redis):
    def overdue():
        return list(app.run(read_health(None)).overdue)

    app.job(name="job")(lambda: None).schedule("job", every="1h", expect_within="10m")
    age(redis, "job", "1h5m")
    assert overdue() == []
    age(redis, "job", "10m")
    assert overdue() == ["job"]
    fire_all(app)
    assert overdue() == ["job"]
    assert app.schedules.get("job").overdue_since(None) < datetime.now(UTC) - timedelta(minutes=14)
    work(app)
    assert overdue() == []


def test_changes_from_another_process_reach_a_running_daemon_without_its_poll(app, redis, monkeypatch):
    monkeypatch.setattr("duetime_daemon.daemon.POLL_S", 1000)
    with Daemon(app):
        wait_for(lambda: redis.pubsub_numsub("duetime:wake:daemons")[0][1])
        app.schedules.set("job", {"every": "20ms"})
        wait_for(lambda: queued(redis))
        app.schedules.pause("job")
        wait_for(lambda: rows(app)[-1][0] == "paused")
        app.schedules.resume("job")
        wait_for(lambda: rows(app)[-1][0] == "queued")
        assert app.schedules.remove("job")
        app.job_named("delayed", queue="other").enqueue_in("10ms")
        wait_for(lambda: queued(redis, "other"))


def test_a_run_that_another_program_took_does_not_block_its_entry_for_ever(app, redis):
    def an_hour_passes():
        age(redis, "job", "1h")
        fire_all(app)

    app.schedules.set("job", {"every": "1h", "overlap": False, "queue": "ruby"})
    an_hour_passes()
    app.schedules.set("job", {"every": "1h", "overlap": False, "queue": "other"})
    an_hour_passes()
    assert rows(app) == [("queued", 1), ("overlapping", 1)]
    redis.lpop("duetime:queue:ruby")
    an_hour_passes()
    assert len(queued(redis, "other")) == 1


@pytest.mark.parametrize("damage", ["entry", "history", "row", "anchor", "rows", "revision", "quiet_until"])
def test_a_corrupt_entry_costs_no_other_its_run_stops_no_worker_and_is_mended_by_a_load(app, redis, damage):
    ran = []
    app.job(name="job")(lambda name: ran.append(name))
    schedule = {name: {"every": "1h", "class": "job", "args": name, "expect_within": "1h"} for name in "abc"}

    def an_hour_passes():
        for name in schedule:
            age(redis, name, "1h")

    app.schedules.load(schedule)
    an_hour_passes()
    fire_all(app)
    an_hour_passes()
    if damage in ("entry", "history"):
        redis.set(f"duetime:{damage}:b", "{oops")
    elif damage == "row":
        redis.lset("duetime:history:b", 0, "{oops")
    else:
        redis.hset("duetime:entry:b", damage, "{oops")
    fire_all(app)
    with Worker(app, grace=0):
        wait_for(lambda: [row.outcome for row in app.schedules.history("c")] == ["succeeded"] * 2, 10)
        wait_for(lambda: ran.count("a") == 2 and not redis.keys("duetime:held:*"), 10)
    assert [stored.name for stored in app.schedules.all()] == ["a", "b", "c"]

    app.schedules.load(schedule)
    assert not app.schedules.get("b").error
    an_hour_passes()
    fire_all(app)
    assert {job["args"][0] for job in queued(redis)} == {"a", "b", "c"}
    assert app.run(read_health(None)).totals.broken_entries == []


def test_a_failed_run_that_is_retried_by_hand_counts_as_under_way(app, redis):
    app.job(name="job", retry=None)(lambda: 1 / 0).schedule("job", every="1h", overlap=False)
    id = app.schedules.queue_now("job")
    Worker(app, burst=True).run()
    assert app.failed.retry(id)
    for _ in range(2):
        age(redis, "job", "1h")
        fire_all(app)
        redis.delete("duetime:queue:default")
    assert rows(app) == [("queued", 1), ("overlapping", 1), ("queued", 1)]
