"""Commands as a person at a terminal meets them."""

import os
import pty
import subprocess
from contextlib import ExitStack, suppress

import pytest

from support import clean_environment, wait_for
from support.applications import Application


class Terminal:
    def __init__(self, arguments, url, folder):
        self.screen, tty = pty.openpty()
        os.set_blocking(self.screen, False)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "duetime", *arguments],
            cwd=folder,
            env=clean_environment({"DUETIME_URL": url, "COLUMNS": "80", "TERM": "xterm"}),
            **dict.fromkeys(("stdin", "stdout", "stderr"), tty),
        )
        os.close(tty)
        self._shown = b""

    def shows(self, text):
        with suppress(OSError):
            self._shown += os.read(self.screen, 65536)
        return text.encode() in self._shown

    def close(self):
        if self.screen:
            self.screen = os.close(self.screen)


@pytest.fixture
def terminal(url, tmp_path):
    with ExitStack() as cleanup:

        def start(*arguments):
            opened = Terminal(arguments, url, tmp_path)
            for step in (opened.close, opened.process.wait, opened.process.kill):
                cleanup.callback(step)
            return opened

        yield start


def test_closing_the_terminal_stops_a_worker(terminal, tmp_path):
    Application(tmp_path, "")
    worker = terminal("worker", "--app", "jobs", "--with-daemon")
    wait_for(lambda: worker.shows("Daemon started"))
    worker.close()
    assert worker.process.wait(30) == 0


def test_ids_are_not_broken_across_lines(app, terminal):
    id = app.job_named("send_a_followup_message").enqueue_in(60, text="several words of text")
    listing = terminal("delayed", "list")
    assert listing.process.wait(30) == 0
    assert listing.shows(id) and listing.shows("send_a_followup_message")


@pytest.mark.parametrize(("answer", "left"), [(b"n\n", 2), (b"y\n", 0)])
def test_cancelling_many_jobs_asks_first(app, terminal, answer, left):
    for _ in range(2):
        app.job_named("job").enqueue_in(60)
    cancel = terminal("delayed", "cancel", "--all")
    wait_for(lambda: cancel.shows("Cancel 2 delayed jobs?"))
    os.write(cancel.screen, answer)
    cancel.process.wait(30)
    assert app.delayed.count() == left
