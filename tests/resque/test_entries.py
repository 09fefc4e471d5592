"""Entries from the file, and those that Ruby code stores."""

from datetime import UTC, datetime

import pytest

from duetime import ScheduleError
from duetime.health import read_health
from duetime.storage import entries, resque
from duetime.storage.entries import Firing
from duetime_daemon import Daemon
from support.ruby import CHANGED, LAST_RUNS, LOCK
from support.waiting import wait_for

AT_ONCE = {"every": ["1h", {"first_in": "0s"}], "queue": "mail"}
HOURLY = {"every": "1h", "queue": "mail"}


@pytest.fixture
def followed(redis):
    return lambda: wait_for(lambda: not redis.exists(CHANGED))


def test_runs_have_the_class_and_arguments_that_ruby_gives_them(stand_in, ruby, caplog):
    stand_in(
        {
            "Nothing": AT_ONCE,
            "Scalar": AT_ONCE | {"args": "one"},
            "List": AT_ONCE | {"args": [1, {"a": 2}]},
            "Hash": AT_ONCE | {"args": {"days": 7}},
            "Empty": AT_ONCE | {"args": {}},
            "Asks": AT_ONCE | {"args": {"days": 7}, "parameters": {"days": {"default": 1}}},
            "status": AT_ONCE | {"class": "Inner", "custom_job_class": "WithStatus", "args": 5},
            "plain": AT_ONCE | {"class": "Plain", "custom_job_class": "Resque::Job"},
        }
    )
    wait_for(lambda: len(ruby.queued()) == 8)
    assert {job["class"]: job["args"] for job in ruby.queued()} == {
        "Nothing": [],
        "Scalar": ["one"],
        "List": [1, {"a": 2}],
        "Hash": [{"days": 7}],
        "Empty": [{}],
        "Asks": [{"days": 7}],
        "WithStatus": [5],
        "Plain": [],
    }
    assert [record.entry for record in caplog.records if "cannot run here" in record.message] == ["status"]


def test_catch_up_is_none_unless_asked_for(app, stand_in):
    daily = {"every": "1d", "at": "4:00", "queue": "mail"}
    stand_in({"a": HOURLY, "b": daily, "c": HOURLY | {"catch_up": "latest"}, "d": daily | {"queue_ahead": 1}})
    assert [stored.entry.catch_up for stored in app.schedules.all()] == ["none", "none", "latest", 60_000]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"every": "1h"}, "has no queue"),
        (HOURLY | {"overlap": False}, "overlap needs"),
        (HOURLY | {"every": ["1h", {":allow_overlapping": False}]}, "overlap needs"),
        (HOURLY | {"expect_within": "5m"}, "expect_within needs"),
        (HOURLY | {"expires_after": "5m"}, "expires_after needs"),
    ],
)
def test_what_resque_cannot_honour_is_refused(app, stand_in, entry, cause):
    with pytest.raises(ScheduleError, match=cause):
        stand_in({"good": HOURLY, "bad": entry})
    assert app.schedules.all() == []


def test_a_default_queue_comes_from_the_file_before_the_option(app, stand_in):
    stand_in({"a": {"every": "1h"}}, default_queue="option").stop()
    assert app.schedules.get("a").queue == "option"
    stand_in({"queue_name": "file", "a": {"every": "1h"}}, default_queue="option")
    assert app.schedules.get("a").queue == "file"


@pytest.mark.parametrize(
    "moment", ["2027-01-04 17:48:53", "2028-02-29 23:59:59", "2028-03-01 00:00:00", "2099-12-31 09:05:01"]
)
def test_the_last_run_is_written_as_ruby_writes_times(app, stand_in, redis, moment):
    stand_in({"a": HOURLY}).stop()
    stored, due = app.schedules.get("a"), int(datetime.fromisoformat(f"{moment}Z").timestamp()) * 1000
    run, _ = entries.run_text(stored.entry, "mail", {}, None)
    app.run(entries.fire([Firing("a", *stored.version, due + 999, runs=[(due + 999, "r" * 28)], run=run)]))
    assert redis.hgetall(LAST_RUNS) == {"a": f"{moment} +0000"}
    assert app.run(resque.read_last_runs()) == {"a": due}


def test_a_run_that_resque_took_never_blocks_a_later_overlap_rule(app, stand_in, ruby):
    often = {"every": "100ms", "queue": "mail"}
    running = stand_in({"a": often})
    wait_for(ruby.queued)
    running.stop()
    with Daemon(app, {"a": often | {"queue": "ours", "overlap": False}}):
        assert wait_for(lambda: ruby.queued("ours"))


def test_stored_entries_fire_and_follow_changes(app, stand_in, ruby, redis, followed):
    ruby.set_schedule("Report", AT_ONCE | {"args": {"days": 7}})
    stand_in(dynamic=True)
    assert [(job["class"], job["args"]) for job in wait_for(ruby.queued)] == [("Report", [{"days": 7}])]
    written = datetime.strptime(redis.hget(LAST_RUNS, "Report"), "%Y-%m-%d %H:%M:%S %z")
    assert abs((datetime.now(UTC) - written).total_seconds()) < 60

    next_run = app.schedules.get("Report").next_run
    ruby.set_schedule("Report", AT_ONCE | {"queue": "low"})
    ruby.set_schedule("Added", AT_ONCE | {"queue": "high"})
    followed()
    assert (app.schedules.get("Report").queue, app.schedules.get("Report").next_run) == ("low", next_run)
    assert wait_for(lambda: ruby.queued("high"))

    ruby.remove_schedule("Report")
    followed()
    assert [stored.name for stored in app.schedules.all()] == ["Added"]


def test_a_change_made_while_the_last_is_being_followed_stays_announced(app, ruby, redis):
    ruby.set_schedule("a", HOURLY)
    changes = app.run(resque.read_changes())
    ruby.remove_schedule("a")
    app.run(resque.mark_followed(changes))
    assert app.run(resque.read_changes()) == {b"a": None}


def test_stored_entries_need_the_dynamic_option(app, stand_in, ruby, caplog):
    ruby.set_schedule("a", HOURLY)
    stand_in(dynamic=True).stop()
    stand_in()
    assert app.schedules.all() == []
    assert "fire only with -D" in caplog.text


def test_a_bad_stored_entry_is_shown_as_broken_and_the_others_fire(app, stand_in, ruby, followed):
    bad = {"junk": "{", "cron": HOURLY | {"cron": "61 * * * *"}, "queueless": {"every": "1h"}}
    for name, entry in (bad | {"line\nbreak": HOURLY, "manual": {"queue": "mail"}}).items():
        ruby.set_schedule(name, entry)
    ruby.set_schedule("Good", AT_ONCE | {"tenant": 7})
    stand_in(dynamic=True)
    assert [job["class"] for job in wait_for(ruby.queued)] == ["Good"]
    wait_for(lambda: set(app.run(read_health(None)).totals.broken_entries) == bad.keys())
    assert "has no queue" in app.schedules.get("queueless").error
    assert app.schedules.get("manual").entry.timing is None

    ruby.set_schedule("junk", HOURLY)
    followed()
    assert app.schedules.get("junk").next_run


def test_a_stored_entry_stands_in_for_the_files_until_it_is_removed(app, stand_in, ruby, followed):
    ruby.set_schedule("a", {"every": "2h", "queue": "stored"})
    ruby.set_schedule("copied", {"every": "2h", "queue": "stale"})
    first = stand_in(dynamic=True)
    next_run = app.schedules.get("a").next_run
    first.stop()
    stand_in({"a": HOURLY, "copied": HOURLY | {"persist": True}}, dynamic=True)
    assert [stored.queue for stored in app.schedules.all()] == ["stored", "mail"]
    assert app.schedules.get("a").next_run == next_run
    ruby.remove_schedule("a")
    followed()
    assert app.schedules.get("a").queue == "mail"


def test_ruby_cannot_change_or_remove_an_entry_set_through_the_api(app, stand_in, ruby, followed):
    app.schedules.set("ours", HOURLY)
    stand_in(dynamic=True)
    ruby.set_schedule("ours", HOURLY | {"queue": "theirs"})
    followed()
    ruby.remove_schedule("ours")
    followed()
    assert app.schedules.get("ours").queue == "mail"


def test_the_file_and_the_lock_return_when_redis_comes_back_empty(app, stand_in, ruby, redis):
    ruby.set_schedule("a", HOURLY | {"queue": "stored"})
    stand_in({"a": HOURLY}, dynamic=True)
    redis.flushall()
    assert wait_for(lambda: app.schedules.get("a")).queue == "mail"
    wait_for(lambda: redis.get(LOCK))


def test_parameters_given_by_hand_are_merged_into_rubys_one_hash(stand_in, ruby):
    stand_in({"Report": HOURLY | {"args": {"days": 7, "kind": "full"}}}).app.schedules.queue_now(
        "Report", days=1
    )
    assert [job["args"] for job in ruby.queued()] == [[{"days": 1, "kind": "full"}]]
