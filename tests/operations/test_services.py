"""What a running daemon and worker tell systemd, the log and `duetime status`."""

import json
import shlex
import signal
import time

import pytest

from duetime_web import create_app
from support import free_port, wait_for

# While the file `stuck` exists, the daemon's loop hangs in its next log line, as it would on a full pipe.
STICKY = """
import logging, os, time
from duetime import Duetime

def hang(record):
    while os.path.exists("stuck"):
        time.sleep(0.02)
    return True

logging.getLogger("duetime.daemon").addFilter(hang)
app = Duetime()
"""
SERVICES = {
    "daemon": ("daemon", "--schedule", "schedule.yml"),
    "worker": ("worker", "--app", "shop"),
    "worker-with-daemon": ("worker", "--app", "shop", "--with-daemon", "--schedule", "schedule.yml"),
}


@pytest.fixture
def notifying(service_manager):
    return {"NOTIFY_SOCKET": service_manager.address, "WATCHDOG_USEC": 400_000}


def states(service_manager):
    """What systemd has heard, but for the watchdog."""
    return [message.split("\n")[0] for message in service_manager.received() if message != "WATCHDOG=1"]


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_gets_ready_pets_the_watchdog_and_stops(spawn, ledger, service_manager, notifying, service):
    process = spawn(*SERVICES[service], env=notifying)
    wait_for(lambda: service_manager.count("READY=1") and service_manager.count("WATCHDOG=1") >= 3)
    process.send(signal.SIGTERM)
    wait_for(lambda: service_manager.received() and process.returncode is not None)
    assert process.returncode == 0
    assert states(service_manager) == ["READY=1", "STOPPING=1"]


@pytest.mark.parametrize("service", ["daemon", "worker"])
def test_a_service_that_cannot_reach_redis_fails_and_is_never_ready(
    cli, ledger, service_manager, notifying, service
):
    result = cli(*SERVICES[service], "--url", f"redis://127.0.0.1:{free_port()}", env=notifying)
    assert result.returncode == 1
    assert "cannot connect to Redis" in result.stderr
    assert "Traceback" not in result.stderr
    assert states(service_manager) == []


def test_a_reload_ends_in_ready_whether_or_not_the_file_is_good(daemon, app, service_manager, tmp_path):
    process = daemon(env={"NOTIFY_SOCKET": service_manager.address})
    for reloads, text in enumerate(["tock: {every: 1h}", "tock: {evry: 1h}"], 1):
        (tmp_path / "schedule.yml").write_text(text)
        process.send(signal.SIGHUP)
        wait_for(lambda reloads=reloads: service_manager.count("READY=1") == 1 + reloads)
        assert [stored.name for stored in app.schedules.all()] == ["tock"]
    assert states(service_manager) == ["READY=1", "RELOADING=1", "READY=1", "RELOADING=1", "READY=1"]
    assert "schedule.yml:1:" in process.output


def test_status_healthz_and_the_watchdog_all_notice_a_stuck_loop(
    daemon, app, cli, service_manager, notifying, tmp_path
):
    (tmp_path / "sticky.py").write_text(STICKY)
    process = daemon("--app", "sticky", env=notifying)
    web = create_app(app, authorize=lambda: "tester").test_client()

    def healthz():
        service_manager.received()
        return web.get("/healthz").status_code

    wait_for(lambda: healthz() == 200)
    (tmp_path / "stuck").touch()
    wait_for(lambda: healthz() == 503)
    pets = service_manager.count("WATCHDOG=1")
    status = cli("status")
    assert (status.returncode, process.returncode) == (1, None)
    assert "No daemon is leading" in status.stdout
    time.sleep(1)  # Two turns of a loop that is not stuck.
    assert service_manager.count("WATCHDOG=1") == pets

    (tmp_path / "stuck").unlink()
    wait_for(lambda: healthz() == 200 and service_manager.count("WATCHDOG=1") > pets)


@pytest.mark.parametrize("format", ["json", "logfmt"])
def test_every_log_line_parses_and_a_run_can_be_followed_by_its_id(spawn, ledger, tmp_path, format):
    def parse(line):
        return (
            json.loads(line) if format == "json" else dict(pair.split("=", 1) for pair in shlex.split(line))
        )

    process = spawn(*SERVICES["worker-with-daemon"], "-v", "--log-format", format, "--log-file", "log")
    run = wait_for(lambda: ledger.runs)[0]
    process.send(signal.SIGTERM)
    assert (process.wait(), process.output) == (0, "")
    lines = [parse(line) for line in (tmp_path / "log").read_text().splitlines()]
    about_run = [line for line in lines if line.get("job_id") == run["id"]]
    assert sorted(line["message"].split()[0] for line in about_run) == ["Job", "Queued"]
    assert {(line["entry"], line["job"], line["queue"]) for line in about_run} == {
        ("tick", "note", "default")
    }


def test_quiet_logs_nothing_while_all_is_well(spawn, ledger):
    process = spawn(*SERVICES["worker-with-daemon"], "--quiet")
    ledger.wait_for_ticks(0)
    process.send(signal.SIGTERM)
    assert (process.wait(), process.output) == (0, "")


@pytest.mark.parametrize("service", ["daemon", "worker-with-daemon"])
def test_sigusr1_prints_the_schedule(spawn, ledger, tmp_path, service):
    (tmp_path / "schedule.yml").write_text("nightly: {cron: '30 2 * * *', class: note}")
    process = spawn(*SERVICES[service], "--log-file", "log", env={"PYTHONUNBUFFERED": None})
    wait_for(lambda: (log := tmp_path / "log").exists() and "Daemon started" in log.read_text())
    process.send(signal.SIGUSR1)
    assert "02:30" in process.wait_for_output("nightly")
    assert process.returncode is None


def test_status_names_what_is_missing_until_all_is_well(spawn, cli, app, ledger):
    app.job_named("note").enqueue()
    app.job_named("note").enqueue_in("1h")
    text, as_json = cli("status"), cli("status", "--json")
    report = json.loads(as_json.stdout)
    assert (text.returncode, as_json.returncode) == (1, 1)
    assert "Problem: No daemon is leading" in text.stdout
    assert "Problem: Queues with jobs and no worker: " in text.stdout
    assert (report["healthy"], report["leader"], report["unserved"]) == (False, None, ["default"])

    daemon, worker = spawn("daemon"), spawn("worker", "--app", "shop")
    daemon.wait_for_output("Daemon started")
    wait_for(lambda: ledger.runs)
    report = wait_for(lambda: (now := json.loads(cli("status", "--json").stdout))["outcomes"] and now)
    assert (report["healthy"], report["delayed"], report["outcomes"]) == (True, 1, {"succeeded": 1})
    assert report["leader"]["pid"] == daemon.pid
    assert [one["pid"] for one in report["workers"]] == [child.pid for child in worker.children()]
    text = cli("status")
    assert text.returncode == 0
    assert f":{daemon.pid}\n" in text.stdout
    assert text.stdout.endswith("All is well.\n")


def test_status_shows_lag_and_overdue_entries_with_no_daemon_alive(cli, app):
    app.job_named("note").enqueue_at(time.time() - 120)
    app.schedules.set("sync", {"every": ["1h", {"first_in": "10ms"}], "expect_within": "10ms"})
    report = json.loads(cli("status", "--json").stdout)
    assert report["lag"] >= 120
    assert list(report["overdue"]) == ["sync"]


def test_status_without_redis_is_still_json(cli):
    result = cli("status", "--json", "--url", f"redis://127.0.0.1:{free_port()}")
    report = json.loads(result.stdout)
    assert (result.returncode, report["healthy"]) == (1, False)
    assert "cannot connect to Redis" in report["problems"][0]
