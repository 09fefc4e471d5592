"""What a release stored opens, whole, in this one. `N.json` holds the keys as format N wrote them."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from duetime.storage.entries import Changes
from duetime.storage.scripts import FORMAT_VERSION
from duetime_daemon import Worker
from support.inspection import queued
from support.time_travel import fire_all

LATER = datetime(2100, 1, 1, tzinfo=UTC)
NIGHTLY = {"cron": "30 3 * * *", "tz": "Europe/Paris", "class": "job", "args": "scheduled"}
NIGHTLY |= {"expect_within": "1h", "overlap": False}


@pytest.fixture(autouse=True, params=range(1, FORMAT_VERSION + 1))
def stored(request, redis):
    write = {
        "string": redis.set,
        "hash": lambda key, fields: redis.hset(key, mapping=fields),
        "list": lambda key, items: redis.rpush(key, *items),
        "set": lambda key, members: redis.sadd(key, *members),
        "zset": redis.zadd,
    }
    for key, (kind, value) in json.loads(
        Path(__file__).with_name(f"{request.param}.json").read_text()
    ).items():
        write[kind](key, value)


def test_jobs_in_every_state_are_found_and_run(app):
    ran = []
    job = app.job(name="job")(lambda label, padding="": ran.append((label, len(padding))))
    assert (job.due_times("retry"), app.delayed.get("permanent").meta) == ([LATER], {"tenant": 7})
    assert job.cancel("twin") == 3
    assert app.failed.get("failure").error == "Fail: on purpose"
    assert app.failed.retry_all() == 1 and app.delayed.promote_matching() == 3 and app.queues.resume("mail")
    Worker(app, "*", burst=True).run()
    labels = ["failed", "held", "manual", "permanent", "queued", "retry", "tested"]
    assert sorted(ran) == sorted([("long", 1100), *((label, 0) for label in labels)])
    assert app.schedules.history("paused")[0].outcome == "succeeded"


def test_entries_keep_their_timing_history_and_pause(app):
    assert app.schedules.load({"nightly": NIGHTLY}) == Changes()
    assert [(row.kind, row.outcome) for row in app.schedules.history("nightly")] == [("manual", "succeeded")]
    paused = app.schedules.get("paused")
    assert (paused.paused, paused.next_run.weekday(), paused.next_run.hour) == (True, 0, 9)


def test_a_backfill_ahead_of_the_daemon_is_not_repeated(app, redis):
    assert app.schedules.get("tested").other_env
    app.configure(env="qa")
    fire_all(app)
    assert [row.outcome for row in app.schedules.history("tested")] == ["overlapping", "queued"]
    assert len(queued(redis, "qa")) == 1
