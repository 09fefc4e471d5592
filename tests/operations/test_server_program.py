"""Choosing the server program. Installing one needs the network, and is tested in tests/installs."""

import sys

import pytest

from duetime.errors import DuetimeError
from duetime_daemon.local_server import server_program


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def put(name, banner):
        program = tmp_path / name
        program.write_text(f"#!/bin/sh\necho '{banner}'\n")
        program.chmod(0o755)
        return str(program)

    return put


@pytest.mark.parametrize(
    ("version", "chosen"), [("6.2.14", "valkey"), ("7.0.0", "redis"), ("10.1.0", "redis")]
)
def test_redis_comes_first_unless_it_is_too_old(put_on_path, version, chosen):
    programs = {
        "redis": put_on_path("redis-server", f"Redis server v={version} sha=00000000:0"),
        "valkey": put_on_path("valkey-server", "Valkey server v=8.1.0 sha=00000000:0"),
    }
    assert server_program() == programs[chosen]


def test_with_no_server_and_no_installer_the_extra_is_named(put_on_path, monkeypatch):
    put_on_path("redis-server", "Redis server v=5.0.7")
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(DuetimeError, match="`embedded` extra"):
        server_program()


def test_an_unwritable_cache_is_named(put_on_path, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    with pytest.raises(DuetimeError, match=r"Could not install Valkey .*/file/"):
        server_program()
