"""One run: start everything, store jobs while the faults are dealt, let it drain, and gather the evidence."""

import json
import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from random import Random
from typing import NamedTuple

from chaos import shop
from chaos.caller import Caller
from chaos.checker import Evidence, check
from chaos.faults import PATIENCE_S, Faults
from chaos.fleet import Fleet
from chaos.servers import Servers
from chaos.witness import Witness
from duetime import Duetime
from support import wait_for


class Size(NamedTuple):
    jobs: int
    seconds: int
    decks: int


FULL, SHORT = Size(200_000, 100, 2), Size(40_000, 45, 1)
REPEATING_JOBS = 50
# Half fall on whole seconds, and half on the phase at which they were stored.
SCHEDULE = {
    f"tick-{number}": {"class": "tick", **({"cron": "* * * * * *"} if number % 2 else {"every": "1s"})}
    for number in range(100)
}
STALLED_S = 45


def run(folder, size, seed):
    sys.setswitchinterval(0.001)  # The proxies are threads of this process.
    (folder / "runs").mkdir()
    (folder / "schedule.json").write_text(json.dumps(SCHEDULE))
    with ExitStack() as cleanup:
        servers = cleanup.enter_context(Servers())
        servers.start(folder)
        shop.app.configure(url=servers.sentinel.url, namespace="duetime")
        shop.app.schedules.load(SCHEDULE)
        anchors = {stored.name: stored.anchor for stored in shop.app.schedules.all()}
        steps = _start_repeating_jobs(size.seconds)

        fleet = cleanup.enter_context(closing(Fleet(folder, servers.sentinel.url)))
        witness = cleanup.enter_context(closing(Witness(servers)))
        witness.start()
        fleet.replenish()
        caller = Caller(Random(seed))
        with ThreadPoolExecutor(1) as thread, closing(caller):
            storing = thread.submit(caller.store, size.jobs, size.seconds)
            _deal(Faults(servers, fleet, witness, Random(seed)), fleet, size)
            wait_for(lambda: fleet.replenish() or storing.done(), 5 * PATIENCE_S)
            storing.result()

        ended_ms = shop.now_ms()
        app = cleanup.enter_context(closing(Duetime(f"{servers.primary.url}?socket_timeout=60")))
        _drain(app, fleet, witness, ended_ms)
        crashes = fleet.stop()
        histories = {name: app.schedules.history(name) for name in SCHEDULE}

    promises = [_first_steps(jobs) for jobs in (caller.acknowledged, caller.in_doubt, caller.refused)]
    promises[0] |= steps
    due_times = {name: _due_times(name, anchor, ended_ms) for name, anchor in anchors.items()}
    return check(Evidence(*promises, due_times, histories, _read_runs(folder), witness.cut_off, crashes))


def _start_repeating_jobs(seconds):
    """Return the due time of each of their steps."""
    count, first = seconds * 1000 // shop.STEP_MS, shop.now_ms() + 1000
    steps = {}
    for number in range(REPEATING_JOBS):
        job = shop.repeat.using(id=f"repeat-{number}") if number % 2 else shop.repeat
        id = job.enqueue_at(first / 1000, 0, count, first)
        steps |= {(id, step): first + step * shop.STEP_MS for step in range(count)}
    return steps


def _deal(faults, fleet, size):
    deck = [fault for _ in range(size.decks) for fault in faults.deck()]
    start = time.monotonic()
    for number, fault in enumerate(deck, 1):
        # The last tenth is left for faults that overran, so that each still meets a stream of jobs.
        at = max(time.monotonic() + 0.5, start + 0.9 * size.seconds * number / len(deck))
        wait_for(lambda at=at: fleet.replenish() or time.monotonic() > at, math.inf)
        print(f"{time.monotonic() - start:5.1f} s  {fault.__name__.replace('_', ' ')}", flush=True)
        fault()
    faults.end()


def _drain(app, fleet, witness, ended_ms):
    """Wait for the work to end, or to stop moving. The checker reports whatever is left undone."""

    def has_fired():
        fleet.replenish()
        return all(stored.cursor > ended_ms for stored in app.schedules.all())

    with suppress(AssertionError):
        wait_for(has_fired, PATIENCE_S)
    for name in SCHEDULE:
        app.schedules.pause(name)
    last, moved_at = None, time.monotonic()
    while (left := witness.unfinished()) and time.monotonic() - moved_at < STALLED_S:
        if left != last:
            last, moved_at = left, time.monotonic()
        fleet.replenish()
        time.sleep(0.1)


def _due_times(name, anchor_ms, ended_ms):
    phase = anchor_ms if "every" in SCHEDULE[name] else anchor_ms // 1000 * 1000
    return range(phase + 1000, ended_ms + 1, 1000)


def _first_steps(jobs):
    return {(id, 0): due for id, due in jobs.items()}


def _read_runs(folder):
    lines = (line.split() for path in (folder / "runs").iterdir() for line in path.read_text().splitlines())
    return [((id, int(step)), int(started)) for id, step, started in lines]
