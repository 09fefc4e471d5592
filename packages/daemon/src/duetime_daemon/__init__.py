"""Duetime's long-running parts, for the command line or inside a program."""

from duetime_daemon.daemon import Daemon
from duetime_daemon.worker import Worker

__all__ = ["Daemon", "Worker"]
