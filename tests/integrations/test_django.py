"""A real project on SQLite: django_project/, completed by the documented examples."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support import wait_for
from support.integrations_page import add_examples, add_to_files, start_command

SETTINGS = {"DJANGO_SETTINGS_MODULE": "mysite.settings"}
PLACE_AN_ORDER = """
import django
django.setup()
from django.core.management import call_command
from django.test import Client
call_command("migrate", run_syncdb=True)
assert Client().post("/orders").json() == {"order": 1}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, app):
    shutil.copytree(Path(__file__).with_name("django_project"), tmp_path, dirs_exist_ok=True)
    add_examples("Django", tmp_path)
    app.configure(namespace="mysite")


@pytest.fixture
def work(cli):
    """Run a worker until the queues are empty. Give its output, and the connection behind each report."""

    def run(**variables):
        options = ["--app", "duetime.django", "--burst", "--threads", "1", "--with-daemon"]
        result = cli("worker", *options, env=SETTINGS | variables)
        assert result.returncode == 0
        return result.stdout + result.stderr, dict(map(json.loads, re.findall("report (.*)", result.stdout)))

    return run


def test_a_views_job_runs_in_the_documented_worker(spawn, tmp_path):
    worker = start_command("Django", spawn)
    assert spawn("-c", PLACE_AN_ORDER, program=sys.executable, env=SETTINGS).wait() == 0
    with closing(sqlite3.connect(tmp_path / "default.sqlite3")) as database:
        wait_for(lambda: database.execute("select confirmed from shop_order").fetchall() == [(1,)])
    worker.wait_for_output("Worker for 8 jobs")  # so LOGGING has not silenced it


def test_transactions(spawn):
    options = ["-m", "pytest", "transaction_cases.py"]
    cases = spawn(*options, program=sys.executable, env=SETTINGS | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert cases.wait(90) == 0


def test_each_job_and_hook_gets_a_connection_of_its_own(app, work):
    for label in "12":
        app.job_named("query").enqueue(f"thread {label}")
        app.job_named("query_async").enqueue(f"async {label}")
        app.job_named("hooked").enqueue_in("1ms", f"hook {label}")

    output, connections = work()

    assert len(connections) == len(set(connections.values())) == 8
    assert "0 of 2 async connections are open" in output


def test_async_hooks_of_blocking_code_get_connections_of_their_own(app, work):
    for label in "12":
        app.job_named("traced").enqueue_in("1ms", label)
    app.job_named("enqueue_from_a_thread").enqueue()

    _, connections = work()

    hooks = [f"{hook} {label}" for hook in ("before", "around") for label in ("1", "2", "nested")]
    assert len({connections[hook] for hook in hooks}) == 6


def test_lasting_connections_are_reused_but_not_across_the_fork_or_an_open_transaction(app, work):
    app.job_named("query").enqueue("first")
    app.job_named("leave_a_transaction_open").enqueue()
    app.job_named("enqueue_another").enqueue()

    _, connections = work(CONN_MAX_AGE=600)

    assert connections["forked"] != connections["start-up"]
    assert connections["first"] == connections["left open"] != connections["enqueued by a job"]


def test_missing_settings_are_explained(cli):
    result = cli("worker", "--app", "duetime.django", env={"DJANGO_SETTINGS_MODULE": None})
    assert result.returncode == 2
    assert "set DJANGO_SETTINGS_MODULE" in result.stderr


def test_a_misspelt_setting_is_refused(cli, tmp_path):
    add_to_files(tmp_path, {"mysite/settings.py": "DUETIME = {'URI': 'x'}\n"})
    result = cli("worker", "--app", "duetime.django", env=SETTINGS)
    assert result.returncode == 2
    assert "no key 'URI': it takes URL" in result.stderr


def test_naming_a_jobs_module_as_the_app_is_explained(cli):
    result = cli("worker", "--app", "shop.jobs", env=SETTINGS)
    assert result.returncode == 2
    assert "use --app duetime.django" in result.stderr
