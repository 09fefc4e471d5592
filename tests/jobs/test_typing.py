"""Type checkers see a job's arguments through every way of enqueueing it."""

import re
import sys

import pytest

PROGRAM = """\
from duetime import Duetime, current_job
from duetime_daemon import Worker

app = Duetime()

@app.job(queue="mail")
def remind(user_id: int) -> str:
    return current_job().id

@app.job
async def fetch(url: str) -> None: ...

async def main() -> None:
    text: str = remind(7)
    app.delayed.cancel(remind.enqueue_in("5d", user_id=7))
    remind.using(queue="high").enqueue_at(0, 7)
    await fetch.aio.using(id="one").debounce_in(5, "url")
    count: int = app.delayed.count() + await app.aio.delayed.count()
    names: list[str] = [job.name for job in app.delayed.find(job=remind)]
    names += [job.name async for job in app.aio.delayed.find()]
    Worker(app).start()

    remind.enqueue_in("5d", user_id="seven")  # wrong
    remind.using(queue="high").enqueue_in("5d", userid=7)  # wrong
    remind.cancel()  # wrong
    await fetch.aio.using(id="one").enqueue(7)  # wrong
    remind.schedule("weekly", cron=7)  # wrong
    await app.delayed.count()  # wrong
"""
CHECKERS = {"mypy": ["--strict", "--cache-dir=/dev/null"], "pyright": ["--pythonpath", sys.executable]}


@pytest.mark.parametrize("checker", CHECKERS)
def test_only_the_wrong_calls_are_reported(spawn, tmp_path, checker):
    (tmp_path / "program.py").write_text(PROGRAM)
    process = spawn(*CHECKERS[checker], "program.py", program=checker)
    process.wait(110)
    reported = {int(line) for line in re.findall(r"program\.py:(\d+):.*error", process.output)}
    assert reported == {number for number, line in enumerate(PROGRAM.split("\n"), 1) if "# wrong" in line}
