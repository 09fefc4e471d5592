import os
import sys
import time
import uuid

import pytest

from duetime_daemon import systemd
from support.service_manager import ServiceManager


@pytest.fixture(params=["path", "abstract"] if sys.platform == "linux" else ["path"])
def manager(request, monkeypatch, service_manager):
    if request.param == "abstract":
        service_manager = ServiceManager(f"@duetime-test-{uuid.uuid4()}")
        request.addfinalizer(service_manager.close)
    monkeypatch.setenv("NOTIFY_SOCKET", service_manager.address)
    return service_manager


def test_a_services_life_is_reported(manager):
    before = time.monotonic_ns() // 1000
    systemd.ready("Leading")
    systemd.reloading()
    systemd.stopping()
    ready, reloading, stopping = manager.received()
    assert (ready, stopping) == ("READY=1\nSTATUS=Leading", "STOPPING=1")
    assert before <= int(reloading.removeprefix("RELOADING=1\nMONOTONIC_USEC=")) <= time.monotonic_ns() / 1000


def test_a_status_stays_on_its_line(manager):
    systemd.ready("queue a\nSTOPPING=1")
    assert manager.received() == ["READY=1\nSTATUS=queue a STOPPING=1"]


def test_the_watchdog_is_told_a_few_times_per_deadline(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "40000000")
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))
    watchdog = systemd.Watchdog()
    told_at = []
    for second in range(35):
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda second=second: second)
            watchdog.pet()
        told_at += [second] * (manager.count("WATCHDOG=1") - len(told_at))
    assert told_at == [0, 10, 20, 30]


@pytest.mark.parametrize(
    "variables",
    [{}, {"WATCHDOG_USEC": "0"}, {"WATCHDOG_USEC": "soon"}, {"WATCHDOG_USEC": "1000", "WATCHDOG_PID": "-1"}],
)
def test_the_watchdog_is_silent_unless_it_watches_this_process(manager, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    systemd.Watchdog().pet()
    assert manager.received() == []


def test_a_missing_socket_is_only_a_warning(monkeypatch, tmp_path, caplog):
    systemd.stopping()
    assert caplog.text == ""
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "gone"))
    systemd.stopping()
    assert "Could not notify systemd" in caplog.text
