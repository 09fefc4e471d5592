"""A schedule file with very many entries, all due in the same second."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, now_ms, sleep_until
from benchmarks.jobs import app, noop, store_batch
from benchmarks.processes import DUETIME, Failed, require
from benchmarks.report import Line, Series, Target, number
from benchmarks.runs import STALL_S, Tally, on_time, ready_worker
from benchmarks.systems import OURS

ENTRIES = 10_000
POLL_S = 0.005


def entries(bench: Bench) -> Iterator[Line]:
    """10,000 entries due in the same second."""
    app.configure(url=bench.url)
    count = bench.sized(ENTRIES)
    queueing = Series(f"{count:,} entries due in one second, all queued", OURS.name, "s")
    loading = Series(f"Loading a file of {count:,} entries", OURS.name, "s")
    lead_s = 1.5 + 2 * bench.scale
    for _ in bench.rounds():
        for _ in range(4):
            started = time.time()
            if _round(bench, count, math.ceil(started + lead_s), queueing, loading):
                break
            lead_s = 1.5 * (time.time() - started)
        else:
            raise Failed("loading kept ending after the due time")
    yield Line(queueing.work, median(queueing.figures), "s", Target("≤", 0.5, "s"), [queueing])
    yield Line(loading.work, median(loading.figures), "s", Target("<", 2, "s"), [loading])


def schedule_file(bench: Bench, count: int, cron: str) -> Path:
    path = bench.scratch / "schedule.yml"
    entry = 'report_{0}:\n  cron: "{1}"\n  class: noop\n  queue: reports\n  args: {{user_id: {0}}}\n'
    path.write_text("".join(entry.format(user_id, cron) for user_id in range(1, count + 1)))
    return path


def _round(bench: Bench, count: int, due: int, queueing: Series, loading: Series) -> bool:
    """Say whether the file was loaded in time for its entries to fire."""
    bench.reset()
    path = schedule_file(bench, count, time.strftime("%S %M %H * * * UTC", time.gmtime(due)))
    load_s, _ = bench.run([*DUETIME, "schedule", "load", str(path)])
    load_script_ms = bench.longest_script_ms()
    # The worker is idle while the daemon is timed, and then shows that each run was queued once.
    app.queues.pause("reports")
    tally = Tally(bench, count)
    command = [*DUETIME, "worker", "--app", "benchmarks.jobs", "--queues", "default,reports"]
    with (
        bench.start([*DUETIME, "daemon"]) as daemon,
        ready_worker(bench, command, lambda *job: store_batch(noop, *job), tally) as worker,
    ):
        if now_ms() > due * 1000 - 50:
            return False
        sleep_until(due * 1000 - 10)
        require(not app.queues.size("reports") or time.time() >= due, "runs were queued early")
        while (queued := app.queues.size("reports")) < count:
            daemon.require_running()
            require(time.time() < due + STALL_S, f"only {queued} of {count} runs were queued")
            time.sleep(POLL_S)
        queueing.figures.append(time.time() - due)
        queueing.note = f"longest script {number(bench.longest_script_ms())} ms"
        app.queues.resume("reports")
        queueing.count_early(on_time(tally.finish(worker, [due * 1000] * count)).early)
    loading.figures.append(load_s)
    loading.note = f"with the command's start-up; longest script {number(load_script_ms)} ms"
    return True
