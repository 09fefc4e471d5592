"""npm's node-resque, which has Resque's and resque-scheduler's keys, on the other side of Redis."""

import json
import time
from contextlib import closing
from pathlib import Path

import pytest

from duetime import Duetime
from duetime.health import read_health
from duetime_daemon import Daemon, Worker
from support.ruby import Ruby
from support.waiting import wait_for

DRIVER = Path(__file__).with_name("node_resque.js")
HOUR_MS = 3_600_000


@pytest.fixture
def app(url):
    with closing(Duetime(url=url, namespace="resque", tz="UTC")) as app:
        yield app


@pytest.fixture
def node(spawn):
    """`node(["enqueue", ...], ...)` makes those calls on a node-resque Queue, and gives their results."""

    def call(*calls):
        process = spawn(DRIVER, "call", json.dumps(calls), program="node")
        assert process.wait() == 0
        return json.loads(process.output.splitlines()[-1])

    return call


@pytest.fixture
def ran_in_node(spawn):
    """Starts a node-resque worker. Called with a count, it gives the arguments of that many jobs."""
    worker = spawn(DRIVER, "work", "mail", program="node")

    def ran(count):
        wait_for(lambda: worker.output.count("\n") >= count)
        return [json.loads(line) for line in worker.output.splitlines()]

    return ran


def test_it_runs_our_queued_delayed_and_scheduled_jobs(app, ran_in_node):
    send = app.job_named("Mail::Send", queue="mail")
    send.enqueue("now", [1.5, None], "é\n")
    send.enqueue_in("200ms", "delayed", user_id=7)
    app.schedules.set(
        "once",
        {"every": ["1h", {"first_in": "1s"}], "class": "Mail::Send", "queue": "mail", "args": {"days": 7}},
    )
    with Daemon(app):
        assert ran_in_node(3) == [["now", [1.5, None], "é\n"], ["delayed", {"user_id": 7}], [{"days": 7}]]
        assert app.run(read_health(None)).fleet.serves("mail")


def test_we_move_and_run_its_queued_and_delayed_jobs(app, node, spawn, redis):
    ran = {}

    @app.job(name="Mail::Send", queue="mail")
    def send(label, details=None):
        ran[label] = details, time.time()

    spawn("resque-scheduler").wait_for_output("Daemon started")
    with Worker(app):
        due = int(time.time()) + 2
        node(
            ["enqueue", "mail", "Mail::Send", ["queued", {"id": 7}]],
            ["enqueueAt", due * 1000, "mail", "Mail::Send", ["delayed", [1, "é"]]],
        )
        wait_for(lambda: len(ran) == 2)
    assert (ran["queued"][0], ran["delayed"][0]) == ({"id": 7}, [1, "é"])
    assert ran["delayed"][1] >= due
    assert Ruby(redis).delayed_keys() == []


def test_it_still_finds_and_cancels_what_it_delayed(node, spawn, ran_in_node):
    spawn("resque-scheduler").wait_for_output("Daemon started")
    job = ["mail", "Mail::Send", ["twice"]]
    later = (int(time.time()) + 3600) * 1000
    node(["enqueueAt", later, *job], ["enqueueIn", 0, *job])
    assert ran_in_node(1) == [["twice"]]
    found, cancelled, left = node(["scheduledAt", *job], ["delDelayed", *job], ["scheduledAt", *job])
    assert [int(second) * 1000 for second in (*found, *cancelled)] == [later, later]
    assert left == []


def test_its_delayed_jobs_can_be_imported(app, node, cli, ran_in_node):
    node(["enqueueIn", HOUR_MS, "mail", "Mail::Send", [{"id": 7}]])
    assert cli("import-resque").returncode == 0
    assert node(["timestamps"]) == [[]]
    assert app.job_named("Mail::Send").promote({"id": 7}) == 1
    assert ran_in_node(1) == [[{"id": 7}]]
