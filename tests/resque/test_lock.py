"""Sharing the lock with Ruby, and with other stand-ins."""

import os
import signal
import socket
from datetime import UTC, datetime

import pytest

from duetime.health import read_health
from duetime_daemon import Daemon
from support.ruby import LAST_RUNS, LOCK, SCHEDULES, encode
from support.waiting import wait_for

TICK = {"tick": {"every": "100ms", "class": "Tick", "queue": "ticks"}}
US = f"{socket.gethostname()}:{os.getpid()}"


def now_ms(redis):
    seconds, microseconds = redis.time()
    return seconds * 1000 + microseconds // 1000


def due_times(ruby):
    return [job["at"] for job in ruby.queued("ticks")]


def pass_due_times(app, redis):
    """Wait until a daemon has dealt with a few more."""
    until = now_ms(redis) + 200
    wait_for(lambda: app.schedules.get("tick").cursor > until)


def stopped_for(seconds, redis):
    """Make it look as if the entry had last been dealt with so long ago."""
    for field in ("anchor", "cursor", "quiet_until"):
        redis.hincrby("resque:entry:tick", field, -seconds * 1000)


@pytest.mark.parametrize(
    ("prefix", "key"), [(None, LOCK), ("App", "resque:resque:App:resque_scheduler_master_lock")]
)
def test_it_takes_rubys_lock_leads_and_lets_go(app, stand_in, redis, prefix, key):
    running = stand_in(lock_prefix=prefix)
    assert redis.get(key) == US
    assert 100 < redis.ttl(key) <= 180
    assert app.run(read_health(None)).fleet.leader.id == running.process.id
    running.stop()
    assert redis.keys("*lock") == []


def test_it_leaves_rubys_work_alone_and_takes_over_from_now(app, stand_in, ruby, redis):
    ruby.take_lock()
    ruby.enqueue_at(1, "Mail")
    ruby.set_schedule("stored", {"every": "100ms", "queue": "ticks"})
    stand_in(TICK, dynamic=True)
    pass_due_times(app, redis)
    assert ruby.queued("ticks") == ruby.queued() == []
    assert redis.smembers("resque:schedules_changed") == {"stored"}
    health = wait_for(lambda: (health := app.run(read_health(None))).notices and health)
    assert "ruby.example:4242" in health.notices[0]
    assert health.fleet.leader

    # Ruby deals with a change itself, and then stops.
    redis.hdel(SCHEDULES, "stored")
    redis.hset(SCHEDULES, "later", encode({"every": "1h", "queue": "ticks"}))
    redis.delete("resque:schedules_changed")
    released = now_ms(redis)
    redis.delete(LOCK)
    assert min(wait_for(lambda: due_times(ruby))) > released
    assert wait_for(ruby.queued)
    assert [stored.name for stored in app.schedules.all()] == ["later", "tick"]
    assert {job["class"] for job in ruby.queued("ticks")} == {"Tick"}


def test_firing_ends_the_moment_ruby_has_the_lock_whichever_daemon_leads(app, stand_in, ruby, redis):
    running = stand_in(TICK)
    wait_for(lambda: due_times(ruby))
    ruby.take_lock()
    before = due_times(ruby)
    pass_due_times(app, redis)
    running.stop()
    assert redis.get(LOCK) == "ruby.example:4242"
    with Daemon(app, TICK):
        pass_due_times(app, redis)
    assert due_times(ruby) == before


def test_entries_that_ruby_does_not_have_go_on_while_it_leads(app, stand_in, ruby):
    ruby.take_lock()
    app.schedules.set("tick", TICK["tick"])
    stand_in()
    assert wait_for(lambda: due_times(ruby))


def test_a_restart_loses_no_due_time(stand_in, ruby, redis):
    hourly = {"tick": TICK["tick"] | {"every": "1h"}}
    stand_in(hourly).stop()
    stopped_for(3610, redis)
    stand_in(hourly)
    assert wait_for(lambda: due_times(ruby))[0] < now_ms(redis) - 9000


def test_what_ruby_fired_while_no_stand_in_ran_is_not_repeated(app, stand_in, ruby, redis):
    stand_in(TICK).stop()
    redis.delete("resque:queue:ticks")
    stopped_for(30, redis)
    redis.hset(LAST_RUNS, "tick", datetime.now(UTC).astimezone().strftime("%Y-%m-%d %H:%M:%S %z"))
    restarted = now_ms(redis)
    stand_in(TICK)
    assert min(wait_for(lambda: due_times(ruby))) > restarted


def test_a_killed_stand_in_is_replaced_at_once_with_no_gap_or_double(spawn, ruby, redis, tmp_path):
    (tmp_path / "schedule.yml").write_text(encode(TICK))
    first = spawn("resque-scheduler", "--schedule", "schedule.yml")
    first.wait_for_output("Daemon started")
    second = spawn("resque-scheduler", "--schedule", "schedule.yml")
    second.wait_for_output("standing by")
    first.send(signal.SIGKILL)
    killed = now_ms(redis)
    wait_for(lambda: due_times(ruby)[-1] > killed + 1000)
    assert redis.get(LOCK).endswith(f":{second.pid}")
    times = due_times(ruby)
    assert times == list(range(times[0], times[-1] + 1, 100))


def test_a_lock_with_no_expiry_is_given_one(stand_in, redis):
    redis.set(LOCK, "dead:1")
    stand_in(lock_timeout_s=1)
    wait_for(lambda: redis.get(LOCK) == US)


def test_applications_with_their_own_prefixes_switch_one_at_a_time(app, stand_in, ruby, redis):
    ruby.take_lock("resque:resque:One:resque_scheduler_master_lock")
    stand_in(TICK, lock_prefix="One", source="One")
    stand_in({"other": {"every": "100ms", "queue": "mail"}}, lock_prefix="Two", source="Two")
    wait_for(ruby.queued)
    pass_due_times(app, redis)
    assert due_times(ruby) == []
