"""`duetime resque-scheduler`, as a process."""

import json
import os
import signal

import psutil
import pytest

from support.processes import is_running
from support.ruby import LOCK
from support.waiting import wait_for

SCHEDULE = """\
Report:
  every: ["1h", {":first_in": "0s"}]
  queue: mail
  rails_env: staging, production
"""
INITIALIZER = """\
@app.before_enqueue
def note(job):
    with open("hooked", "a") as file:
        print(job.name, file=file)
"""
SETTINGS = [
    ("-n", "APP_NAME", "Shop"),
    ("-B", "BACKGROUND", None),
    ("-D", "DYNAMIC_SCHEDULE", None),
    ("-E", "RAILS_ENV", "production"),
    ("-I", "INITIALIZER_PATH", "setup.py"),
    ("-i", "RESQUE_SCHEDULER_INTERVAL", "0.05"),
    ("-l", "LOGFILE", "scheduler.log"),
    ("-F", "LOGFORMAT", "json"),
    ("-P", "PIDFILE", "scheduler.pid"),
    ("-v", "VERBOSE", None),
    ("--lock-timeout", "LOCK_TIMEOUT", "50"),
    ("--lock-prefix", "RESQUE_SCHEDULER_MASTER_LOCK_PREFIX", "App"),
]
FLAGS = [word for flag, _, value in SETTINGS for word in (flag, value) if word]
VARIABLES = {variable: value or "please" for _, variable, value in SETTINGS}


@pytest.fixture(autouse=True)
def schedule(tmp_path, monkeypatch):
    for variable in (*VARIABLES, "QUIET"):
        monkeypatch.delenv(variable, raising=False)
    path = tmp_path / "schedule.yml"
    path.write_text(SCHEDULE)
    return path


@pytest.fixture
def pidfile(tmp_path):
    path = tmp_path / "scheduler.pid"
    yield path
    if path.exists() and is_running(pid := int(path.read_text())):
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(("flags", "variables"), [(FLAGS, {}), ([], VARIABLES)], ids=["flags", "variables"])
def test_rubys_settings(cli, ruby, redis, tmp_path, pidfile, flags, variables):
    (tmp_path / "setup.py").write_text(INITIALIZER)
    ruby.set_schedule("Stored", {"every": ["1h", {"first_in": "0s"}], "queue": "mail"})
    ruby.enqueue_at(1, "Delayed")
    assert cli("resque-scheduler", "--schedule", "schedule.yml", *flags, env=variables).returncode == 0
    pid = int(pidfile.read_text())
    assert os.getsid(pid) == pid
    assert " ".join(psutil.Process(pid).cmdline()).strip() == "duetime resque-scheduler[Shop][production]"

    wait_for(lambda: len(ruby.queued()) == 3)
    assert sorted((tmp_path / "hooked").read_text().split()) == ["Delayed", "Report", "Stored"]
    lock = "resque:resque:App:resque_scheduler_master_lock"
    assert redis.get(lock).endswith(f":{pid}")
    assert 0 < redis.ttl(lock) <= 50

    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not is_running(pid))
    assert not pidfile.exists()
    assert not redis.exists(lock)
    lines = [json.loads(line) for line in (tmp_path / "scheduler.log").read_text().splitlines()]
    assert {"debug", "info"} == {line["level"] for line in lines}


def test_signals(app, spawn, cli, redis, schedule):
    process = spawn("resque-scheduler", "--schedule", schedule, env={"BACKGROUND": "false"})
    process.wait_for_output("Daemon started")
    assert json.loads(cli("status", "--json", "--namespace", "resque").stdout)["leader"]["pid"] == process.pid

    schedule.write_text("NoQueue: {every: 1h}")
    process.send(signal.SIGUSR2)
    process.wait_for_output("stays as it was")
    assert [stored.name for stored in app.schedules.all()] == ["Report"]

    schedule.write_text("Sweep: {every: 1h, queue: low}")
    process.send(signal.SIGUSR2)
    wait_for(lambda: [stored.name for stored in app.schedules.all()] == ["Sweep"])
    process.send(signal.SIGUSR1)
    process.wait_for_output("entry=Sweep job=Sweep queue=low next=")

    process.send(signal.SIGQUIT)
    assert process.wait() == 0
    assert not redis.exists(LOCK)


def test_quiet_says_only_what_is_asked_for(spawn, redis, schedule, pidfile):
    variables = {"QUIET": "1", "VERBOSE": "1", "RAILS_ENV": "staging"}
    process = spawn("resque-scheduler", "--schedule", schedule, "-P", pidfile, env=variables)
    wait_for(lambda: redis.exists("resque:queue:mail"))
    assert (process.output, int(pidfile.read_text())) == ("", process.pid)
    process.send(signal.SIGUSR1)
    process.wait_for_output("entry=Report")
    process.send(signal.SIGINT)
    assert process.wait() == 0
    assert not pidfile.exists()


def test_an_initializer_may_make_its_own_app(spawn, redis, tmp_path):
    (tmp_path / "setup.py").write_text("import duetime\nmine = duetime.Duetime(namespace='resque:shop')")
    spawn("resque-scheduler", "-I", "setup.py")
    wait_for(lambda: redis.exists("resque:shop:resque:shop:resque_scheduler_master_lock"))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--schedule", "bad.yml"], 1, "bad.yml:2: entry 'Sweep': it has no queue"),
        (["-P", "missing/scheduler.pid"], 1, "Cannot write the pid file"),
        (["-I", "setup.rb"], 2, "is Ruby, which cannot run here"),
    ],
)
def test_a_mistake_is_reported_before_going_into_the_background(cli, tmp_path, flags, status, message):
    (tmp_path / "bad.yml").write_text("# Hourly\nSweep: {every: 1h}")
    (tmp_path / "setup.rb").write_text("Resque.redis = 'localhost:6379'")
    result = cli("resque-scheduler", "-B", *flags)
    assert result.returncode == status
    assert message in result.stderr


def test_other_commands_ignore_rubys_variables(cli, tmp_path):
    variables = {"LOGFILE": "scheduler.log", "PIDFILE": "scheduler.pid", "RAILS_ENV": "production"}
    result = cli("daemon", "--once", "--schedule", "schedule.yml", env=variables)
    assert "do not fire" in result.stderr
    assert not list(tmp_path.glob("scheduler.*"))
