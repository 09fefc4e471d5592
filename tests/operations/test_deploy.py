"""The files in deploy/, given to the programs that read them."""

import json
import shlex
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from redis import Redis

from support import ROOT, free_port, is_running, wait_for

DEPLOY = ROOT / "deploy"
DAEMON, WORKER, WEB = UNITS = ["duetime-daemon.service", "duetime-worker@.service", "duetime-web.service"]
every_unit = pytest.mark.parametrize("unit", UNITS)
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is absent")


def installed_here(name):
    text = (DEPLOY / name).read_text()
    text = text.replace("/opt/duetime/venv", f'"{sys.prefix}"')
    return text.replace("/etc/duetime/gunicorn.conf.py", f'"{DEPLOY}/gunicorn.conf.py"')


def settings_in(name):
    return dict(line.split("=", 1) for line in installed_here(name).splitlines() if line[:1].isalpha())


@pytest.fixture
def analyze(tmp_path):
    def run(unit, *arguments):
        path = tmp_path / unit.replace("@", "@main")
        path.write_text(installed_here(unit))
        return subprocess.run(["systemd-analyze", *arguments, path], capture_output=True, text=True)

    return run


@pytest.fixture
def start_service(spawn, url, service_manager, tmp_path):
    """Run a unit's own command with the environment file, as systemd would but for the sandbox."""
    (tmp_path / "shop.py").write_text(
        "from duetime import Duetime\napp = Duetime()\n\n@app.job\ndef report(): ...\n"
    )
    (tmp_path / "schedule.yml").write_text("report:\n  every: 1h\n")

    def start(unit, **changes):
        program, *arguments = shlex.split(settings_in(unit)["ExecStart"])
        variables = {
            **settings_in("duetime.env"),
            "DUETIME_URL": url,
            "DUETIME_WEB_BIND": f"127.0.0.1:{free_port()}",
            "DUETIME_WEB_PASSWORD": "a long enough password",
            "NOTIFY_SOCKET": service_manager.address,
            "WATCHDOG_USEC": "1000000",
        }
        return spawn(*arguments, program=program, env=variables | changes)

    return start


@needs_systemd
@every_unit
def test_systemd_finds_no_fault(analyze, unit):
    result = analyze(unit, "verify")
    # A misspelt setting is only a warning, and the machine's own units may have theirs.
    assert (result.returncode, [line for line in result.stderr.splitlines() if "duetime" in line]) == (0, [])


@needs_systemd
@every_unit
def test_systemd_rates_the_sandbox_well(analyze, unit):
    result = analyze(unit, "security", "--offline=true", "--threshold=20")  # 2.0 on a scale up to 10.
    assert result.returncode == 0, result.stdout + result.stderr


@every_unit
def test_a_service_gets_ready_answers_the_watchdog_and_stops_cleanly(start_service, service_manager, unit):
    service = start_service(unit)
    wait_for(lambda: service_manager.count("READY=1") and service_manager.count("WATCHDOG=1") >= 3)
    children = service.children(recursive=True)
    service.send(signal.SIGTERM)
    wait_for(lambda: service_manager.received() and service.returncode is not None)
    assert service.returncode == 0
    wait_for(lambda: not any(is_running(child.pid) for child in children))


def test_the_daemon_reloads_its_schedule(start_service, service_manager, cli, tmp_path):
    daemon = start_service(DAEMON)
    wait_for(lambda: service_manager.count("READY=1"))
    (tmp_path / "schedule.yml").write_text("renamed:\n  class: report\n  every: 1h\n")
    daemon.send(signal.SIGHUP)
    wait_for(lambda: service_manager.count("RELOADING=1") and service_manager.count("READY=1") >= 2)
    assert [entry["name"] for entry in json.loads(cli("schedule", "list", "--json").stdout)] == ["renamed"]


def test_the_dashboard_is_never_ready_without_a_password(start_service, service_manager):
    web = start_service(WEB, DUETIME_WEB_PASSWORD=settings_in("duetime.env")["DUETIME_WEB_PASSWORD"])
    assert web.wait() != 0
    assert "DUETIME_WEB_PASSWORD" in web.output
    assert service_manager.count("READY=1") == 0


def test_the_dashboard_writes_nothing_at_home(start_service, service_manager, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    web = start_service(WEB, HOME=home, XDG_RUNTIME_DIR=None)
    wait_for(lambda: service_manager.count("WATCHDOG=1") >= 4)
    assert [s.laddr.ip for s in psutil.Process(web.pid).net_connections()] == ["127.0.0.1"]
    assert list(home.iterdir()) == []


def test_gunicorn_stays_on_loopback_when_port_is_set(spawn, tmp_path):
    (tmp_path / "nothing.py").write_text("def app(environ, start_response): ...\n")
    arguments = ["--config", DEPLOY / "gunicorn.conf.py", "--print-config", "nothing:app"]
    gunicorn = spawn(*arguments, program="gunicorn", env={"PORT": "5000"})
    assert gunicorn.wait() == 0
    assert "= ['127.0.0.1:8000']" in gunicorn.output


def test_the_redis_settings_override_unsafe_ones(own_server):
    unsafe = ["--appendonly", "no", "--appendfsync", "no", "--maxmemory-policy", "allkeys-lru"]
    server = own_server(*unsafe, "--include", DEPLOY / "redis.conf")
    with Redis.from_url(server.url, decode_responses=True) as client:
        assert client.config_get("appendfsync", "maxmemory-policy") == {
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        client.set("job", "kept")
        server.kill()
        server.start()
        assert client.get("job") == "kept"
