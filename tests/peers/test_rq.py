"""A real RQ worker runs what the documented clock forwards."""

from urllib.parse import urlsplit

import pytest
from redis import Redis
from rq import Queue

from duetime.forwarding.rq import to_rq
from duetime_daemon import Worker
from support import FaultyProxy
from support.forwarding import forward_until_done, runs
from support.integrations_page import add_examples, add_to_files, start_command

TASKS = """
import json
from rq import get_current_job

def report(*args, **kwargs):
    job = get_current_job()
    run = {"id": job.id, "args": args, "kwargs": kwargs, "origin": job.meta["duetime"]}
    job.connection.rpush("runs", json.dumps(run | {"queue": job.origin, "timeout": job.timeout}))
"""
TICKS = "ticks: {every: [1s, {times: 2}], class: tasks.report, args: [tick]}\n"


@pytest.fixture
def start(spawn, tmp_path, url):
    add_to_files(tmp_path, {"tasks.py": TASKS})
    add_examples("RQ", tmp_path)

    def start():
        spawn("worker", "--url", url, "default", "slow", program="rq")
        start_command("RQ", spawn, RQ_REDIS_URL=url)

    return start


def test_entries_of_a_schedule_file(start, app, redis, tmp_path):
    add_to_files(tmp_path, {"schedule.yml": TICKS})
    start()
    first, second = sorted(runs(redis, 2), key=lambda run: run["origin"]["due_at"])
    assert (first["args"], first["origin"]["schedule"]) == (["tick"], "ticks")
    assert second["origin"]["due_at"] - first["origin"]["due_at"] == pytest.approx(1)

    app.schedules.queue_now("nightly_report")
    assert runs(redis, 3)[2]["kwargs"] == {"period": "day"}


def test_delayed_jobs_keep_their_ids_and_arguments(start, app, redis):
    # These keywords are also options of RQ's `enqueue`.
    id = app.job_named("tasks.report", queue="slow").enqueue_in("200ms", "Zoë", job_id=1, ttl=2)
    app.job_named("tasks.report").using(id="report:7").enqueue_in("200ms")
    start()
    permanent, slow = sorted(runs(redis, 2), key=lambda run: run["queue"])
    assert (slow["id"], slow["queue"], slow["timeout"]) == (id, "slow", 3600)
    assert (slow["args"], slow["kwargs"]) == (["Zoë"], {"job_id": 1, "ttl": 2})
    assert permanent["origin"]["id"] == "report:7"


def test_a_lost_reply_doubles_nothing(app, redis, url):
    # Made this way, a client resends commands on its own.
    with FaultyProxy(urlsplit(url).port) as proxy, Redis("127.0.0.1", proxy.port) as connection:
        lost = proxy.swallow_reply(b"RPUSH")
        job = forward_until_done(app, to_rq(Queue(connection=connection)), "tasks.report")
    assert lost.is_set()
    assert redis.lrange("rq:queue:default", 0, -1) == [job.id]
    assert redis.keys("*forwarded*") == []


def test_a_name_that_is_no_import_path_fails_here_with_the_fix(app, url):
    with Redis.from_url(url) as connection:
        app.forward("default", to_rq(Queue(connection=connection)))
        app.job_named("report").enqueue()
        Worker(app, burst=True).run()
    [failure] = app.failed.find()
    assert "import path, such as 'tasks.report'" in failure.error
