"""Fixtures for every test: real servers, and real processes."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, closing

import pytest
from redis import Redis

from duetime_daemon.local_server import LocalServer
from support.processes import Process, clean_environment, is_setting
from support.service_manager import ServiceManager

SPAWNED = pytest.StashKey[list[Process]]()
SHOWN_OUTPUT = 20_000


def pytest_configure():
    # A developer's own settings must never point a test at their Redis.
    for name in list(filter(is_setting, os.environ)):
        del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for process in item.stash.get(SPAWNED, []):
            report.sections.append((f"Output of {process}", process.output[-SHOWN_OUTPUT:]))
    return report


@pytest.fixture
def url(duetime_url):
    """An empty server that tests take turns on. To stop or reconfigure one, use `own_server`."""
    return duetime_url


@pytest.fixture
def redis(url):
    with Redis.from_url(url, decode_responses=True) as client:
        yield client


@pytest.fixture
def app(url):
    from duetime import Duetime

    app = Duetime(url=url, tz="UTC")
    yield app
    app.close()


@pytest.fixture
def own_server(tmp_path_factory):
    """`own_server("--maxmemory", "5mb")` gives a started, private LocalServer, with `appendonly yes`."""
    with ExitStack() as cleanup:

        def start(*arguments, options=(), port=None):
            options = [str(option) for option in (*arguments, *options)]
            server = LocalServer(tmp_path_factory.mktemp("server"), port=port, options=options)
            cleanup.callback(server.kill)
            server.start()
            return server

        yield start


@pytest.fixture
def spawn(request, url, tmp_path, tmp_path_factory):
    """`spawn("worker", "--app", "shop")` starts that duetime command in tmp_path, and gives a Process.

    `program=` starts something else. `env=` adds variables, or with None removes them.
    """
    spawned = request.node.stash.setdefault(SPAWNED, [])
    outputs = tmp_path_factory.mktemp("output")
    with ExitStack() as cleanup:

        def start(*arguments, program="duetime", env=None, cwd=tmp_path):
            process = Process(
                [program, *arguments],
                output_path=outputs / f"{len(spawned)}.log",
                cwd=cwd,
                env={"DUETIME_URL": url, **(env or {})},
            )
            cleanup.callback(process.end)
            spawned.append(process)
            return process

        yield start


@pytest.fixture
def cli(url, tmp_path):
    """`cli("status", "--json")` runs that duetime command to its end, giving a CompletedProcess of text."""

    def run(*arguments, env=None, cwd=tmp_path, input="", timeout=60):
        result = subprocess.run(
            ["duetime", *map(str, arguments)],
            cwd=cwd,
            env=clean_environment({"DUETIME_URL": url, **(env or {})}),
            input=input,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        print("$", *result.args, f"\n{result.stdout}{result.stderr}"[-SHOWN_OUTPUT:])  # Shown on failure.
        return result

    return run


@pytest.fixture
def service_manager():
    """A socket that hears what a process tells systemd."""
    # A socket's path must be shorter than pytest's folders are.
    with tempfile.TemporaryDirectory() as folder, closing(ServiceManager(f"{folder}/notify")) as manager:
        yield manager
