"""Small applications for real worker processes to run, and a way to see what their jobs did."""

import json
import textwrap

from support.waiting import wait_for

PREAMBLE = """\
import asyncio, json, os, signal, time
from duetime import Again, Backoff, Duetime, Fail, Retry, current_job

app = Duetime()
_notes = os.open({notes!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def note(*values):
    os.write(_notes, json.dumps(values[0] if len(values) == 1 else values).encode() + b"\\n")

def wait_for_gate(name="gate"):
    while not os.path.exists(name):
        time.sleep(0.01)

"""


class Application:
    """The module `jobs` in a folder. Its code may call `note(value)` and `wait_for_gate(name)`."""

    def __init__(self, folder, code):
        self._folder = folder
        self._notes = folder / "notes.jsonl"
        self._notes.touch()
        (folder / "jobs.py").write_text(PREAMBLE.format(notes=str(self._notes)) + textwrap.dedent(code))

    @property
    def notes(self):
        lines = self._notes.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def wait_for_notes(self, count, timeout=60):
        wait_for(lambda: len(self.notes) >= count, timeout)
        return self.notes

    def open_gate(self, name="gate"):
        (self._folder / name).touch()
