"""`python -m duetime_web`, as `duetime dev` starts it."""

import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import psutil
import pytest

from support import clean_environment, is_running, wait_for

PARENT = "import subprocess, sys; subprocess.run(sys.argv[2:], pass_fds=[int(sys.argv[1])])"


@contextmanager
def started(url, listener, *, through_parent=False):
    fd = listener.fileno()
    command = [sys.executable, "-m", "duetime_web", "--fd", str(fd)]
    command = [sys.executable, "-c", PARENT, str(fd), *command] if through_parent else command
    environment = clean_environment({"DUETIME_URL": url})
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, pass_fds=[fd], env=environment, **output) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def status(listener, host):
    with closing(HTTPConnection(*listener.getsockname(), timeout=60)) as connection:
        connection.request("GET", "/schedule", headers={"Host": host})
        response = connection.getresponse()
        response.read()
        return response.status


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_answers_only_to_local_names_and_stops_quietly(url, listener, number):
    with started(url, listener) as process:
        hosts = ("localhost:80", "127.0.0.1", "[::1]:5000", "other.example", "localhost.other.example", "")
        assert [status(listener, host) for host in hosts] == [200, 200, 200, 403, 403, 403]
        [worker] = psutil.Process(process.pid).children()
        with socket.create_connection(listener.getsockname()):  # as an idle browser keeps one
            process.send_signal(number)
            assert (process.communicate(timeout=20)[0], process.returncode) == ("", 0)
        assert not is_running(worker.pid)


def test_it_ends_when_its_parent_is_killed(url, listener):
    with started(url, listener, through_parent=True) as parent:
        assert status(listener, "localhost") == 200
        descendants = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
        assert len(descendants) == 2
        wait_for(lambda: not any(is_running(process.pid) for process in descendants))


def test_it_refuses_a_socket_that_is_not_on_loopback(url):
    with socket.socket() as unbound, started(url, unbound) as process:  # it would listen on every interface
        assert "only loopback" in process.communicate(timeout=60)[0]
        assert process.returncode == 2
