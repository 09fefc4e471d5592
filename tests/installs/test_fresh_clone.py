"""The README's two commands, on a machine that has Python and no Redis."""

import re
import shutil
import signal
import sys

import httpx
import pytest

from support import ROOT, is_running, wait_for

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def run_in_clone(run, spawn, url, tmp_path):
    clone, programs = tmp_path / "fresh clone", tmp_path / "bin"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)
    programs.mkdir()
    (programs / "python3").symlink_to(sys.executable)
    for name in ("cat", "cksum", "dirname", "realpath", "uname"):
        (programs / name).symlink_to(shutil.which(name))
    variables = {"PATH": programs, "XDG_CACHE_HOME": tmp_path / "cache", "REDIS_URL": url, "PYTHONPATH": None}
    return lambda *arguments: spawn(*arguments, program=clone / "run", env=variables)


def test_the_demo_keeps_to_itself_and_ctrl_c_ends_all_of_it(run_in_clone, redis):
    demo = run_in_clone("demo")
    address = demo.wait_for_output(re.compile(r"http://(127\.0\.0\.1|localhost):\d+"), timeout=500)[0]
    assert httpx.get(f"{address}/schedule", trust_env=False, timeout=30).status_code == 200
    processes = demo.children(recursive=True)
    assert any("valkey" in process.name() for process in processes)

    demo.send_to_group(signal.SIGINT)
    assert demo.wait(60) == 0
    wait_for(lambda: not any(is_running(process.pid) for process in processes))
    # DUETIME_URL and REDIS_URL both named this server.
    assert redis.dbsize() == 0


def test_the_tests_find_a_server(run_in_clone):
    tests = run_in_clone("tests", "tests/operations/test_local_server.py", "--numprocesses=0")
    assert tests.wait(500) == 0
    assert " passed" in tests.output
