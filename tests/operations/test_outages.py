"""Real daemons and workers while Redis restarts, freezes, fills up or comes back empty."""

import json
import os
import shutil
import signal
import time
from contextlib import closing

import pytest

from duetime import Duetime, RedisFull
from support import FaultyProxy, wait_for
from support.topologies import ask


def restart(server, proxy, logs):
    server.kill()
    for process in logs:
        process.wait_for_output("will keep trying")
    server.start()


def freeze(server, proxy, logs):
    os.kill(server.pid, signal.SIGSTOP)
    for process in logs:
        process.wait_for_output("will keep trying")
    os.kill(server.pid, signal.SIGCONT)


def drop_connections_and_flush_scripts(server, proxy, logs):
    for _ in range(15):
        proxy.drop_connections()
        ask(server, "SCRIPT", "FLUSH")
        time.sleep(0.1)


def lose_replies(server, proxy, logs):
    for lost in [proxy.swallow_reply(request) for request in [b'[["tick"', *[b'["default"]'] * 4]]:
        assert lost.wait(30)


@pytest.mark.parametrize("fault", [restart, freeze, drop_connections_and_flush_scripts, lose_replies])
def test_everything_resumes_unaided_and_nothing_runs_twice(own_server, daemon, spawn, ledger, fault):
    server = own_server("--appendfsync", "always")
    with FaultyProxy(server.port) as proxy, closing(Duetime(server.url)) as app:
        url = "--url", f"{proxy.url}?socket_timeout=2"
        running = daemon(*url), spawn("worker", "--app", "shop", *url)
        ledger.wait_for_ticks(0)
        with app.batch():
            ids = [app.job_named("note").enqueue_in(number / 100) for number in range(200)]
        fault(server, proxy, running)
        ledger.wait_for_ticks(time.time())
        wait_for(lambda: ledger.job_ids.keys() == set(ids))
        for process in running:
            process.send(signal.SIGTERM)
            assert process.wait() == 0
            assert "Traceback" not in process.output
    assert set(ledger.job_ids.values()) == {1}
    ledger.assert_no_tick_ran_twice()


def test_a_worker_keeps_its_job_through_an_outage_longer_than_its_lease(
    own_server, daemon, spawn, ledger, tmp_path
):
    server = own_server("--appendfsync", "always")
    url = "--url", server.url
    running = daemon(*url), spawn("worker", "--app", "shop", *url)
    with closing(Duetime(server.url)) as app:
        id = app.job_named("note").enqueue(until="done")
    wait_for(lambda: id in str([ask(server, "HVALS", key) for key in ask(server, "KEYS", "*:held:*")]))
    supervisor = running[1]
    supervisor.send(signal.SIGSTOP)  # So that it is the daemon that first sees the old leases.
    os.kill(running[0].pid, signal.SIGSTOP)
    for holder in ask(server, "ZRANGE", "duetime:leases", 0, -1):
        ask(server, "ZADD", "duetime:leases", 1, holder)
    server.kill()
    os.kill(running[0].pid, signal.SIGCONT)
    running[0].wait_for_output("will keep trying")
    server.start()
    running[0].wait_for_output("Can do the daemon's work again")
    supervisor.send(signal.SIGCONT)
    ledger.wait_for_ticks(time.time())
    (tmp_path / "done").touch()
    wait_for(lambda: ledger.job_ids)
    supervisor.send(signal.SIGTERM)
    assert supervisor.wait() == 0
    assert ledger.job_ids == {id: 1}


def test_file_and_code_entries_return_when_redis_comes_back_empty(
    own_server, daemon, spawn, ledger, tmp_path
):
    with (tmp_path / "shop.py").open("a") as shop:
        shop.write("\n@app.job(every='1h', queue='reports')\ndef report(): ...\n")
    server = own_server()
    running = [daemon("--app", "shop", "--url", server.url)]
    running.append(spawn("worker", "--app", "shop", "--url", server.url))
    ledger.wait_for_ticks(0)
    (tmp_path / "schedule.yml").write_text("half-edited: [")
    server.kill()
    shutil.rmtree(server.directory)
    server.start()
    for process in running:
        assert "ERROR   Redis has lost its data" in process.wait_for_output("lost its data")
    emptied_ms = time.time() * 1000
    wait_for(lambda: ledger.ticks[-1] > emptied_ms)
    with closing(Duetime(server.url)) as app:
        assert {one.name: one.queue for one in app.schedules.all()} == {
            "report": "reports",
            "tick": "default",
        }


def test_a_full_redis_refuses_callers_and_can_still_be_drained(own_server, daemon, spawn, cli, ledger):
    server = own_server("--appendonly", "no")
    with closing(Duetime(server.url)) as app:
        note = app.job_named("note")
        ids = {note.enqueue_in(number % 2 / 100, "x" * 1000) for number in range(300)}
        ask(server, "CONFIG", "SET", "maxmemory", 1)  # Full, however much is drained.
        ask(server, "SCRIPT", "FLUSH")
        for refused in (note.enqueue, lambda: note.enqueue_in(5), lambda: note.debounce_in(5)):
            with pytest.raises(RedisFull, match="stored nothing: let workers drain it"):
                refused()

        scheduler = daemon("--url", server.url)
        spawn("worker", "--app", "shop", "--url", server.url)
        wait_for(lambda: ledger.job_ids.keys() == ids)
        scheduler.wait_for_output("Redis is full")
        assert json.loads(cli("status", "--json", "--url", server.url).stdout)["delayed"] == 0

        ask(server, "CONFIG", "SET", "maxmemory", 0)
        ledger.wait_for_ticks(time.time())
        assert ledger.ticks[0] <= app.schedules.get("tick").anchor + 1000  # Put off, and not dropped.


def test_eviction_is_announced_at_start_and_in_status(own_server, daemon, spawn, cli):
    server = own_server("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
    ask(server, "ACL", "SETUSER", "default", "-config")
    warning = "Redis may evict jobs (maxmemory-policy allkeys-lru)"
    assert f"ERROR   {warning}" in daemon("--url", server.url).output
    spawn("worker", "--app", "shop", "--url", server.url).wait_for_output(f"ERROR   {warning}")
    status = cli("status", "--url", server.url)
    assert status.returncode == 1
    assert f"Problem: {warning}" in status.stdout


def test_a_server_that_will_not_tell_its_settings_is_no_error(own_server, spawn, cli):
    server = own_server()
    ask(server, "ACL", "SETUSER", "default", "-config", "-info")
    daemon = spawn("daemon", "--url", server.url)
    assert "ERROR" not in daemon.wait_for_output("Daemon started")
    assert cli("status", "--url", server.url).returncode == 0
