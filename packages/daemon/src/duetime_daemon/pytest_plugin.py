"""Pytest fixtures that give an application a real server.

Pytest loads this wherever the package is installed, so the fixtures import what they need when used.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from duetime_daemon.local_server import LocalServer


@pytest.fixture(scope="session")
def duetime_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator["LocalServer"]:
    """A private Redis or Valkey server that lasts for the test run and writes nothing to disk."""
    from duetime_daemon.local_server import LocalServer

    with LocalServer(tmp_path_factory.mktemp("duetime-server"), options=["--appendonly", "no"]) as server:
        yield server


@pytest.fixture
def duetime_url(duetime_server: "LocalServer") -> str:
    """The URL of that server, running and empty."""
    from redis import Redis

    duetime_server.start()
    with Redis.from_url(duetime_server.url) as client:
        client.flushall()
    return duetime_server.url
