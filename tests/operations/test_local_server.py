import os
import re
import signal
import socket
import sys
import threading

import psutil
import pytest
from redis import Redis

from duetime.errors import DuetimeError
from duetime_daemon import local_server
from duetime_daemon.local_server import LocalServer
from support import free_port, is_running, wait_for

PARENT = """
import os, sys, time
from duetime_daemon.local_server import LocalServer
from redis import Redis

server = LocalServer("data")
server.start()
if "fork" in sys.argv and os.fork() == 0:
    time.sleep(100)
try:
    print("server", server.pid, "started")
    time.sleep(100)
except KeyboardInterrupt:
    print("after Ctrl-C it answers", Redis.from_url(server.url).ping())
"""


def ask(server, *command):
    with Redis.from_url(server.url, decode_responses=True) as client:
        return client.execute_command(*command)


def start_parent(spawn, *arguments):
    parent = spawn("-c", PARENT, *arguments, program=sys.executable)
    return parent, int(parent.wait_for_output(re.compile(r"server (\d+) started"))[1])


@pytest.mark.parametrize("end", [LocalServer.stop, LocalServer.kill])
def test_a_restart_keeps_the_port_and_the_data(own_server, end):
    server = own_server()
    ask(server, "EVAL", "for i = 1, 20000 do redis.call('SET', i, i) end", 0)
    url, pid = server.url, server.pid
    end(server)
    assert not is_running(pid)
    server.start()
    assert server.url == url
    assert ask(server, "DBSIZE") == 20000


def test_options_override_persistence_but_never_the_address(own_server):
    server = own_server("--appendonly", "no", "--bind", "127.0.0.2", "--loglevel", "warning")
    assert ask(server, "INFO", "persistence")["aof_enabled"] == 0
    sockets = psutil.Process(server.pid).net_connections()
    assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", server.port)]


def test_a_port_lost_in_a_race_is_replaced(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as rival:
        ports = [rival.getsockname()[1], free_port(), free_port()]
        monkeypatch.setattr(local_server, "free_port", iter(ports).__next__)
        with LocalServer(tmp_path) as server:
            assert server.port in ports[1:]
            assert ask(server, "PING")


def test_a_chosen_port_that_another_server_has_is_refused(own_server):
    first = own_server()
    with pytest.raises(DuetimeError, match=f"port {first.port} is taken"):
        own_server(port=first.port)


def test_a_bad_option_is_reported_in_the_servers_words(own_server):
    with pytest.raises(DuetimeError, match="maxmemory"):
        own_server("--maxmemory", "plenty")


def test_one_directory_takes_one_server_at_a_time(tmp_path):
    directory = tmp_path / "a 'quoted' $name"
    with LocalServer(directory) as first:
        ask(first, "SET", "kept", "yes")
        with pytest.raises(DuetimeError, match="Another local server"):
            LocalServer(directory).start()
    with LocalServer(directory) as second:
        assert ask(second, "GET", "kept") == "yes"


def test_stop_ends_a_frozen_server_and_leaves_no_process(tmp_path):
    before = set(psutil.Process().children())
    with LocalServer(tmp_path) as server:
        os.kill(server.pid, signal.SIGSTOP)
    assert set(psutil.Process().children()) <= before


def test_it_outlives_the_thread_that_started_it(own_server):
    servers = []
    thread = threading.Thread(target=lambda: servers.append(own_server()))
    thread.start()
    thread.join()
    assert ask(servers[0], "PING")


@pytest.mark.parametrize("arguments", [[], ["fork"]])
def test_it_ends_when_its_parent_is_killed(spawn, arguments):
    parent, pid = start_parent(spawn, *arguments)
    parent.send(signal.SIGKILL)
    wait_for(lambda: not is_running(pid))


def test_ctrl_c_reaches_only_the_parent(spawn):
    parent, pid = start_parent(spawn)
    parent.send_to_group(signal.SIGINT)
    parent.wait_for_output("after Ctrl-C it answers True")
    wait_for(lambda: not is_running(pid))


def test_an_applications_tests_each_get_an_empty_running_server(spawn, tmp_path):
    (tmp_path / "test_application.py").write_text("""
import pytest, redis

@pytest.mark.parametrize("crash", [False, True, False])
def test_it(duetime_url, duetime_server, crash):
    assert redis.Redis.from_url(duetime_url).incr("visits") == 1
    if crash:
        duetime_server.kill()
""")
    run = spawn("-m", "pytest", "--basetemp", tmp_path / "temp", program=sys.executable)
    assert run.wait(60) == 0
    assert "3 passed" in run.output
