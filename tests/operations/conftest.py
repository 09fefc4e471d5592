import pytest

from support import FaultyProxy
from support.ledger import Ledger


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path)


@pytest.fixture
def proxy(url, duetime_server):
    """A way to the shared server that can be broken."""
    with FaultyProxy(duetime_server.port) as proxy:
        yield proxy


@pytest.fixture
def daemon(spawn, ledger):
    """Starts a daemon with the ledger's schedule, and waits until it runs."""

    def start(*arguments, **options):
        process = spawn("daemon", "--schedule", "schedule.yml", *arguments, **options)
        process.wait_for_output("Daemon started")
        return process

    return start
