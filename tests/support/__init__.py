"""Tools that the tests share. The fixtures are in conftest.py."""

from pathlib import Path

from duetime_daemon.local_server import free_port
from support.faulty_proxy import FaultyProxy
from support.processes import Process, clean_environment, is_running
from support.waiting import wait_for

ROOT = Path(__file__).parents[2]

__all__ = ["ROOT", "FaultyProxy", "Process", "clean_environment", "free_port", "is_running", "wait_for"]
