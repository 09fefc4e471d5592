"""A real Celery worker runs what the documented clock forwards."""

import json

import pytest
from redis import Redis

from support import wait_for
from support.forwarding import runs
from support.integrations_page import add_examples, add_to_files, start_command

TASKS = """
import json, os
from celery import Celery
from redis import Redis

URL = os.environ["BROKER_URL"]
celery = Celery(broker=URL, backend=URL, include=["more_tasks"])
celery.conf.task_routes = {"routed": {"queue": "by_route"}}

def record(task, *args, **kwargs):
    request = task.request
    run = {"id": request.id, "args": args, "kwargs": kwargs, "origin": request.headers["duetime"]}
    Redis.from_url(URL).rpush("runs", json.dumps(run | {"queue": request.delivery_info["routing_key"]}))

celery.task(name="tasks.report", bind=True)(record)
celery.task(name="routed", bind=True)(record)
"""
MORE_TASKS = """
from tasks import celery, record
celery.task(name="own_queue", bind=True, queue="by_task")(record)
"""
TICKS = "ticks: {every: [1s, {times: 2}], class: tasks.report, args: [tick]}\n"


@pytest.fixture
def start(spawn, tmp_path, url):
    add_to_files(tmp_path, {"tasks.py": TASKS, "more_tasks.py": MORE_TASKS})
    add_examples("Celery", tmp_path)

    def start():
        options = ["--pool", "solo", "--without-mingle", "--queues", "celery,priority,by_route,by_task"]
        spawn("--app", "tasks", "worker", *options, program="celery", env={"BROKER_URL": url})
        return start_command("Celery", spawn, BROKER_URL=url)

    return start


def test_entries_of_a_schedule_file(start, app, redis, tmp_path):
    add_to_files(tmp_path, {"schedule.yml": TICKS})
    start()
    first, second = sorted(runs(redis, 2), key=lambda run: run["origin"]["due_at"])
    assert (first["args"], first["origin"]["schedule"]) == (["tick"], "ticks")
    assert second["origin"]["due_at"] - first["origin"]["due_at"] == pytest.approx(1)

    app.schedules.queue_now("nightly_report")
    assert runs(redis, 3)[2]["kwargs"] == {"period": "day"}


def test_delayed_jobs_keep_their_ids_and_follow_celerys_routing(start, app, redis):
    queues = {
        app.job_named("tasks.report").enqueue_in("200ms", 7, to="Zoë"): "celery",
        app.job_named("tasks.report", queue="urgent").enqueue_in("200ms", 7, to="Zoë"): "priority",
        app.job_named("routed").enqueue_in("200ms", 7, to="Zoë"): "by_route",
        app.job_named("own_queue").enqueue_in("200ms", 7, to="Zoë"): "by_task",
    }
    start()
    ran = runs(redis, 4)
    assert {run["id"]: run["queue"] for run in ran} == queues
    assert [(run["args"], run["kwargs"]) for run in ran] == [([7], {"to": "Zoë"})] * 4


def test_a_permanent_id_is_a_new_task_each_time(start, app, redis):
    start()
    for count in (1, 2):
        app.job_named("tasks.report").using(id="report:7", meta={"tenant": 3}).enqueue()
        ran = runs(redis, count)
    assert ran[0]["id"] != ran[1]["id"]
    assert [(run["origin"]["id"], run["origin"]["meta"]) for run in ran] == [("report:7", {"tenant": 3})] * 2


def test_a_job_waits_out_a_broker_that_is_down(spawn, app, own_server, tmp_path):
    add_to_files(tmp_path, {"tasks.py": "from celery import Celery\ncelery = Celery()\n"})
    add_examples("Celery", tmp_path)
    broker = own_server()
    broker.kill()
    id = app.job_named("tasks.report").enqueue()
    start_command("Celery", spawn, CELERY_BROKER_URL=broker.url).wait_for_output("will be retried", 60)

    broker.start()
    with Redis.from_url(broker.url) as redis:
        [message] = wait_for(lambda: redis.lrange("celery", 0, -1))
    assert json.loads(message)["headers"]["id"] == id
