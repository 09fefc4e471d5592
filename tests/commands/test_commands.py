import json
import re
import signal
import urllib.request
from datetime import UTC, datetime, timedelta

import pytest

from duetime_daemon import Worker
from support import is_running, wait_for
from support.applications import Application
from support.inspection import queued
from support.time_travel import age, fire_all


def test_enqueue_then_list_promote_and_cancel(app, cli, redis):
    first = cli("enqueue", "mail", "7", "text", "user_id=8", 'tags=["a"]', "--in", "5d").stdout.strip()
    cli(
        "enqueue",
        "mail",
        "--kwargs",
        '{"user_id": 9}',
        "--at",
        "2100-01-01 09:00",
        "--tz",
        "Asia/Tokyo",
        "--id",
        "b",
    )
    cli("enqueue", "other", "\x1b[2J[red]", "--queue", "low", "--in", "6d")
    listed = json.loads(cli("delayed", "list", "--job", "mail", "--json").stdout)
    assert [(job["id"], job["args"], job["kwargs"]) for job in listed] == [
        (first, [7, "text"], {"user_id": 8, "tags": ["a"]}),
        ("b", [], {"user_id": 9}),
    ]
    assert listed[1]["due_at"] == "2100-01-01T00:00:00Z"
    table = cli("delayed", "list", "--limit", "2").stdout
    assert r"\u001b[2J[red]" in table and "There are more" in table

    assert cli("delayed", "cancel").returncode == 2
    assert cli("delayed", "promote", "--kwarg", "user_id=9").stdout == "Promoted 1.\n"
    result = cli("delayed", "cancel", first, "unknown")
    assert (result.returncode, result.stdout, "unknown" in result.stderr) == (1, "Cancelled 1.\n", True)
    assert (len(queued(redis)), app.delayed.count()) == (1, 1)


def test_enqueue_checks_the_job_against_the_app_or_what_workers_published(app, cli, tmp_path):
    Application(tmp_path, '@app.job(queue="mail")\ndef remind(user_id: int): ...')
    assert "did you mean 'remind'" in cli("enqueue", "remnid", "--app", "jobs").stderr
    assert "user_id" in cli("enqueue", "remind", "seven", "--app", "jobs").stderr
    assert app.queues.sizes() == {}
    cli("worker", "--app", "jobs", "--burst")
    assert cli("enqueue", "remind", "7").stderr == ""
    assert "did you mean 'remind'" in cli("enqueue", "remnid").stderr
    assert app.queues.sizes() == {"mail": 1, "default": 1}


def test_failed_jobs_and_queues(app, cli):
    job = app.job(name="fails", retry=None)(lambda: 1 / 0)
    ids = [job.enqueue() for _ in range(3)]
    Worker(app, burst=True).run()
    assert "ZeroDivisionError" in cli("failed", "list").stdout
    assert "1 / 0" in json.loads(cli("failed", "list", "--json").stdout)[0]["traceback"]
    assert cli("failed", "retry", ids[0]).stdout == "Retried 1.\n"
    assert cli("failed", "discard", "--all").stdout == "Discarded 2.\n"
    cli("queue", "pause", "default")
    [queue] = json.loads(cli("queue", "list", "--json").stdout)
    assert (queue["name"], queue["size"], queue["paused"]) == ("default", 1, True)


def test_diff_load_and_control_entries(app, cli, redis, tmp_path):
    app.schedules.load({"gone": {"every": "1h"}, "moved": {"every": "1h"}, "edited": {"every": "1h"}})
    file = tmp_path / "schedule.yml"
    file.write_text("moved: {every: 2h}\nedited: {every: 1h, args: 1}\nnew: {cron: '0 9 * * *'}\n")
    lines = cli("diff", file, env={"DUETIME_TZ": "UTC"}).stdout.splitlines()
    assert [line.partition(":")[0] for line in lines[:4]] == ["+ new", "- gone", "~ moved", "* edited"]
    assert "args changed" in lines[3] and app.schedules.get("new") is None

    assert "1 added, 1 removed" in cli("schedule", "load", env={"SIMPLE_SCHEDULER_CONFIG": file}).stdout
    cli("schedule", "pause", "new")
    cli("schedule", "remove", "moved")
    id = cli("schedule", "queue-now", "edited", "days=2").stdout.strip()
    assert queued(redis)[0]["args"] == [1, {"days": 2}]
    assert id in cli("schedule", "history", "edited").stdout
    listed = json.loads(cli("schedule", "list", "--json").stdout)
    assert [(entry["name"], entry["state"]) for entry in listed] == [("edited", "active"), ("new", "paused")]
    assert re.search(r"new .* paused", cli("schedule", "list").stdout)
    assert cli("schedule", "resume", "moved").returncode == 1


def test_backfill_needs_a_yes_only_past_the_history(app, cli, redis):
    app.schedules.set("job", {"every": "1h", "catch_up": "none"})
    age(redis, "job", "3h30m")
    fire_all(app)
    recent, old = ((datetime.now(UTC) - timedelta(hours=hours)).isoformat() for hours in (3, 5))
    assert "3 due times with no run" in cli("schedule", "backfill", "job", recent, "--dry-run").stdout
    assert "--yes" in cli("schedule", "backfill", "job", old).stderr
    assert queued(redis) == []
    assert "Queued 3 runs" in cli("schedule", "backfill", "job", recent).stdout
    assert "Queued 2 runs" in cli("schedule", "backfill", "job", "--from", old, "--yes").stdout


def test_options_read_their_variables_and_flags_win(app, cli, url):
    app.job_named("job").enqueue_in(60)
    listing = ["delayed", "list"]
    assert cli(*listing, env={"DUETIME_NAMESPACE": "other", "DUETIME_JSON": "1"}).stdout == "[]\n"
    assert "job" in cli(*listing, "--namespace", "duetime", env={"DUETIME_NAMESPACE": "other"}).stdout
    assert "Arguments" in cli(*listing, env={"DUETIME_URL": None, "REDIS_URL": url}).stdout


def test_dev_runs_everything_follows_the_file_and_leaves_nothing_behind(spawn, tmp_path):
    jobs = Application(tmp_path, 'app.job(name="say", queue="odd")(note)')
    schedule = tmp_path / "schedule.yml"
    schedule.write_text("first: {every: 100ms, class: say, args: one}")
    dev = spawn("dev", "--private", "--port", "0", "--app", "jobs", "--schedule", schedule)
    address = dev.wait_for_output(re.compile(r"http://\S+"))[0]
    wait_for(lambda: "one" in jobs.notes)
    schedule.write_text("second: {every: 100ms, class: say, args: two}")
    wait_for(lambda: "two" in jobs.notes)
    with urllib.request.urlopen(f"{address}schedule") as page:
        assert b"second" in page.read()
    family = dev.children(recursive=True)
    dev.send_to_group(signal.SIGINT)
    assert dev.wait() == 0
    wait_for(lambda: not any(is_running(child.pid) for child in family))


def test_check_refuses_the_entries_in_code_that_a_daemon_would(cli, tmp_path):
    (tmp_path / "schedule.yml").write_text("tick: {every: 1h}")
    for name, cron, cause in [("other", "bad", "write five fields"), ("tick", "@daily", "also declared")]:
        Application(tmp_path, f"app.job(name={name!r}, cron={cron!r})(lambda: None)")
        result = cli("check", "schedule.yml", "--app", "jobs")
        assert result.returncode == 1
        assert cause in result.stderr


def test_an_empty_or_odd_value_is_refused_and_not_taken_for_none(app, cli):
    app.schedules.set("tick", {"every": "1h"})
    for command in (
        ["enqueue", "job", "--at", ""],
        ["enqueue", "job", "--queue", ""],
        ["schedule", "backfill", "tick", "", "now", "--yes"],
        ["schedule", "list", "--prefix", "\x01"],
        ["delayed", "list", "--limit", 10**30],
    ):
        result = cli(*command)
        assert result.returncode
        assert "Traceback" not in result.stderr
    assert app.queues.sizes() == {}


@pytest.mark.parametrize(
    "arguments",
    [
        ["status", "--url", "localhost:6379"],
        ["queue", "pause", ""],
        ["schedule", "backfill", "report", "--from", "2020-01-02", "--to", "2020-01-01"],
    ],
)
def test_a_value_that_cannot_be_used_is_misuse(app, cli, arguments):
    app.schedules.set("report", {"every": "1h"})
    result = cli(*arguments)
    assert (result.returncode, "Usage:" in result.stderr) == (2, False)


@pytest.mark.parametrize("command", [["check"], ["diff"], ["schedule", "load"]])
def test_a_schedule_file_on_the_command_line_wins_over_the_variable(cli, tmp_path, command):
    for name in ("typed", "variable"):
        (tmp_path / f"{name}.yml").write_text(f"{name}_entry: {{every: 1h}}")
    env = {"DUETIME_SCHEDULE": "variable.yml"}
    for number, (given, entry) in enumerate(
        [(["--schedule", "typed.yml"], "typed"), (["typed.yml"], "typed"), ([], "variable")]
    ):
        assert f"{entry}_entry" in cli(*command, *given, "--namespace", number, env=env).stdout
    assert cli(*command).returncode == 2


def test_a_queue_is_served_by_a_resque_worker_whose_pattern_fits(app, redis, cli):
    redis.sadd("duetime:workers", "host:1:mail_*")
    for queue in ("mail_eu", "reports"):
        app.job_named("job", queue=queue).enqueue()
    assert "Queues with jobs and no worker: reports." in cli("status").stdout
