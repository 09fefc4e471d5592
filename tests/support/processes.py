"""Real processes for tests to start, watch and end."""

import os
import shlex
import signal
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path

import psutil

from support.waiting import wait_for

SCRIPTS = sysconfig.get_path("scripts")
SETTING_PREFIXES = ("DUETIME_", "RESQUE_SCHEDULER_", "WATCHDOG_")
SETTING_NAMES = {"REDIS_URL", "SIMPLE_SCHEDULER_CONFIG", "NOTIFY_SOCKET", "FORCE_COLOR"}


def is_setting(name):
    """Whether this variable, if the developer has it set, would change what is tested."""
    return name.startswith(SETTING_PREFIXES) or name in SETTING_NAMES


def clean_environment(changes=None):
    """Our variables without Duetime's settings, then `changes`, where None removes one.

    The programs installed beside this Python come first on PATH.
    """
    variables = {name: value for name, value in os.environ.items() if not is_setting(name)}
    variables |= {"PATH": SCRIPTS + os.pathsep + os.environ["PATH"], "PYTHONUNBUFFERED": "1"}
    variables |= changes or {}
    return {name: str(value) for name, value in variables.items() if value is not None}


def is_running(pid):
    """Whether the process exists and is no zombie."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Process:
    """A program in a session of its own, with stdout and stderr in one file."""

    def __init__(self, command, *, output_path, cwd=None, env=None):
        self.command = [str(part) for part in command]
        self._output_path = Path(output_path)
        with self._output_path.open("ab") as output:
            self._popen = subprocess.Popen(
                self.command,
                cwd=cwd,
                env=clean_environment(env),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.pid = self._popen.pid
        self._descendants_seen = set()

    def __repr__(self):
        return f"<{shlex.join(self.command)} (pid {self.pid})>"

    @property
    def output(self):
        return self._output_path.read_text(encoding="utf-8", errors="replace")

    @property
    def returncode(self):
        """None while it runs."""
        return self._popen.poll()

    def send(self, number):
        """Signal this process alone."""
        self.children(recursive=True)  # Once it is dead they cannot be found.
        self._popen.send_signal(number)

    def send_to_group(self, number):
        """Signal its whole process group, as a terminal does on Ctrl-C."""
        self.children(recursive=True)
        os.killpg(self.pid, number)

    def wait(self, timeout=30):
        """Wait for it to end, and return its exit status."""
        return self._popen.wait(timeout)

    def wait_for_output(self, text, timeout=30):
        """Return the output once it has `text`, or the match if `text` is a compiled pattern."""
        __tracebackhide__ = True

        def found():
            __tracebackhide__ = True
            status, output = self.returncode, self.output
            result = (text in output and output) if isinstance(text, str) else text.search(output)
            if not result and status is not None:
                raise AssertionError(f"{self} ended with status {status} and never printed {text!r}")
            return result

        return wait_for(found, timeout)

    def children(self, recursive=False):
        """Its living children, as `psutil.Process` objects."""
        if self.returncode is not None:
            return []
        children = psutil.Process(self.pid).children(recursive)
        self._descendants_seen.update(children)
        return [child for child in children if is_running(child.pid)]

    def end(self):
        """Kill it, its process group, and its descendants that left the group."""
        self.children(recursive=True)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        for descendant in self._descendants_seen:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        self._popen.wait()
        wait_for(lambda: not any(is_running(descendant.pid) for descendant in self._descendants_seen))
