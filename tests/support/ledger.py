"""An application whose jobs write down each run, for tests with real daemons and workers."""

import json
from collections import Counter

from support.waiting import wait_for

APPLICATION = """
import json, os, time
from duetime import Duetime, current_job

app = Duetime(tz="UTC")

@app.job
def note(label=None, until=None):
    job = current_job()
    while until and not os.path.exists(until):
        time.sleep(0.02)
    run = {"id": job.id, "label": label, "entry": job.schedule, "due": job.due_ms}
    with open("runs.jsonl", "a") as runs:
        runs.write(json.dumps(run) + "\\n")
"""
EVERY_SECOND = "tick:\n  cron: '* * * * * *'\n  class: note\n"


class Ledger:
    """Writes `shop.py`, with the job `note`, and `schedule.yml`, whose entry `tick` runs it each second."""

    def __init__(self, folder):
        self._runs = folder / "runs.jsonl"
        self._runs.touch()
        (folder / "shop.py").write_text(APPLICATION)
        (folder / "schedule.yml").write_text(EVERY_SECOND)

    @property
    def runs(self):
        return [json.loads(line) for line in self._runs.read_text().split("\n")[:-1]]

    @property
    def ticks(self):
        return sorted(run["due"] for run in self.runs if run["entry"] == "tick")

    @property
    def job_ids(self):
        return Counter(run["id"] for run in self.runs if not run["entry"])

    def wait_for_ticks(self, after_s, count=1):
        """Wait until this many due times past a moment have run, and every one before them."""

        def have_run():
            ticks = set(self.ticks)
            later = [due for due in ticks if due > after_s * 1000]
            return len(later) >= count and ticks >= set(range(min(ticks), max(ticks), 1000))

        wait_for(have_run, 60)

    def assert_no_tick_ran_twice(self):
        ticks = self.ticks
        assert ticks and len(ticks) == len(set(ticks)), ticks
