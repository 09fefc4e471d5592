"""The command line, and how long things take to start."""

import json
import sys
import time
from collections.abc import Callable

from benchmarks.bench import Bench
from benchmarks.processes import DUETIME, REDIS_CORE, on_cores, require
from benchmarks.rows.entries import schedule_file
from benchmarks.runs import Tally
from benchmarks.wide.case import Case, require_left, stored
from benchmarks.wide.jobs import APP, app, plain

JOBS, ENTRIES = 5000, 1000
TIMED_IMPORT = "import time; at = time.perf_counter(); import duetime; print(time.perf_counter() - at)"


def _require_listed(output: str, count: int) -> None:
    found = len(json.loads(output))
    require(found == count, f"{found} were listed, not {count}")


def _on_jobs(command: str, check: Callable[[str, int], None], per: str = "job") -> Case:
    def run(bench: Bench, jobs: int) -> float:
        stored(jobs)
        seconds, output = bench.run([*DUETIME, *command.split()])
        check(output, jobs)
        return seconds

    return Case(f"`duetime {command}`", JOBS, run, per, warm_up=True)


def _on_entries(command: str, check: Callable[[str, int], None], *, loaded: bool = False) -> Case:
    def run(bench: Bench, count: int) -> float:
        path = schedule_file(bench, count, "0 9 * * mon")
        if loaded:
            app.schedules.load(path)
        seconds, output = bench.run([*DUETIME, *(str(path) if w == "FILE" else w for w in command.split())])
        check(output, count)
        return seconds

    return Case(f"`duetime {command}`", ENTRIES, run, per="entry", warm_up=True)


COMMANDS = [
    _on_jobs("delayed list --json", _require_listed),
    _on_jobs("delayed cancel --all", lambda _, jobs: require_left(jobs, delayed=0)),
    _on_entries("check FILE --json", _require_listed),
    _on_entries(
        "schedule load FILE", lambda _, n: require(len(app.schedules.all()) == n, "entries are missing")
    ),
    _on_entries("schedule list --json", _require_listed, loaded=True),
]


def _import(bench: Bench, jobs: int) -> float:
    stored(jobs)
    return float(bench.run([sys.executable, "-c", TIMED_IMPORT])[1])


def _first_job(bench: Bench, jobs: int) -> float:
    stored(jobs)
    plain.enqueue(user_id=1)
    tally, started = Tally(bench, 1), time.time()
    with bench.start([*DUETIME, "worker", "--app", APP], **tally.variables) as worker, on_cores(REDIS_CORE):
        return tally.finish(worker, [0]).last_end - started


def _status(bench: Bench, jobs: int) -> float:
    stored(jobs)
    with bench.start([*DUETIME, "daemon"], REDIS_CORE) as daemon:  # without one, the command fails
        daemon.wait_for_output("started")
        return bench.run([*DUETIME, "status"])[0]


# None of these should take longer with more jobs stored.
STARTUP = [
    Case("`import duetime`", JOBS, _import, per="start", warm_up=True),
    _on_jobs("--help", lambda output, _: require("worker" in output, "a command is not listed"), "start"),
    _on_jobs("enqueue plain --in 1d", lambda _, jobs: require_left(jobs + 1, delayed=1), "start"),
    _on_jobs("delayed list", lambda output, _: require("plain" in output, "no job is listed"), "start"),
    Case("`duetime status`", JOBS, _status, per="start", warm_up=True),
    Case("`duetime worker`, to its first job", JOBS, _first_job, per="start", warm_up=True),
]
