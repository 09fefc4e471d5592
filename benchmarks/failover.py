"""How long a standby daemon takes to lead, after kill -9 and after SIGTERM of the leader."""

import argparse
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from duetime import Duetime
from duetime.storage.processes import Fleet, read_fleet
from duetime_daemon.local_server import LocalServer

TARGETS_MS = {signal.SIGKILL: 3000, signal.SIGTERM: 200}
PATIENCE_S = 60


def wait_for(app: Duetime, condition: Callable[[Fleet], object], pause_s: float) -> Fleet:
    deadline = time.monotonic() + PATIENCE_S
    while not condition(fleet := app.run(read_fleet())):
        if time.monotonic() > deadline:
            sys.exit(f"The daemons did not answer within {PATIENCE_S} s.")
        time.sleep(pause_s)
    return fleet


def takeover_ms(app: Duetime, pids: set[int], number: signal.Signals) -> tuple[int, float]:
    """Signal the leader. Return its pid, and how long it was until the other daemon held the lock."""
    wait_for(app, lambda fleet: fleet.leader and pids <= {one.pid for one in fleet.daemons}, 0.02)
    time.sleep(random.uniform(0.2, 0.7))  # anywhere between two renewals of the lock
    old = wait_for(app, lambda fleet: fleet.leader, 0.02).leader
    assert old is not None
    start = time.perf_counter()
    os.kill(old.pid, number)
    wait_for(app, lambda fleet: fleet.leader not in (None, old), 0.001)
    return old.pid, (time.perf_counter() - start) * 1000


def measure(url: str, app: Duetime, number: signal.Signals, rounds: int) -> list[float]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DUETIME_")}
    environment.pop("SIMPLE_SCHEDULER_CONFIG", None)
    command = [sys.executable, "-m", "duetime", "daemon", "--quiet", "--url", url]
    daemons: dict[int, subprocess.Popen[bytes]] = {}
    times = []
    try:
        for _ in range(rounds):
            while len(daemons) < 2:
                daemon = subprocess.Popen(command, env=environment)
                daemons[daemon.pid] = daemon
            ended, took = takeover_ms(app, set(daemons), number)
            daemons.pop(ended).wait()
            times.append(took)
    finally:
        for daemon in daemons.values():
            daemon.terminate()
            daemon.wait()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.failover", description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, metavar="N", help="for each signal; else 20")
    rounds = max(1, parser.parse_args().rounds)
    with ExitStack() as cleanup:
        server = cleanup.enter_context(LocalServer(cleanup.enter_context(tempfile.TemporaryDirectory())))
        app = cleanup.enter_context(closing(Duetime(server.url, namespace="duetime", tz="UTC")))
        app.schedules.set("tick", {"cron": "* * * * * *"})
        print("| Leader gets | Median | Slowest | Target |\n|---|--:|--:|--:|")
        met = True
        for number, target in TARGETS_MS.items():
            times = measure(server.url, app, number, rounds)
            met &= max(times) <= target
            figures = " | ".join(f"{ms:,.0f} ms" for ms in (statistics.median(times), max(times), target))
            print(f"| {number.name} | {figures} |")
        due = sorted(run.due_ms for run in app.schedules.history("tick") if run.id)
    once_each = due == list(range(due[0], due[-1] + 1, 1000))
    print(f"\n{rounds} rounds each, load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
    print(f"A per-second entry queued {len(due)} due times, {'once each' if once_each else 'NOT once each'}.")
    sys.exit(0 if met and once_each else 1)


if __name__ == "__main__":
    main()
