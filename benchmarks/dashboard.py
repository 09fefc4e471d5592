"""Times every page of the dashboard, through gunicorn's one default worker, on a large namespace.

python -m benchmarks.dashboard [--jobs N] [--entries N]
"""

import argparse
import html
import logging
import os
import random
import re
import secrets
import statistics
import sys
import tempfile
import time
from base64 import b64encode
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.processes import ALL_CORES, DUETIME, Service, require
from duetime import Duetime, Fail
from duetime.storage.browsing import match_of
from duetime_daemon import Worker
from duetime_daemon.local_server import LocalServer, free_port

TARGET_MS = 100
FAILURES = 2000
QUEUED = 10_000
HISTORY_ROWS = 1100
ZONES = ("UTC", "Europe/Paris", "America/New_York", "Asia/Tokyo")
NEXT_STEP = re.compile(r'hx-get="([^"]+)" hx-trigger="load"')


def fill(app: Duetime, jobs: int, entries: int) -> dict[str, str]:
    """Store the jobs and entries, and return the addresses to time, by name."""
    pick = random.Random(1)
    logging.getLogger("duetime").setLevel(logging.CRITICAL)  # the failures are on purpose

    @app.job(queue="setup")
    def sync(tenant: int = 0) -> None:
        if tenant < 0:
            raise Fail(f"no tenant {tenant}")

    def timing(n: int) -> dict[str, str]:
        if n % 10 == 0:
            return {"every": f"{pick.randrange(10, 600)}m", "expect_within": "1h"}
        return {"cron": f"{pick.randrange(60)} {pick.randrange(24)} * * *", "tz": pick.choice(ZONES)}

    schedule = {
        f"tenant:{n:05}": {"class": "sync", "queue": "setup", "args": {"tenant": n}, **timing(n)}
        for n in range(entries)
    }
    app.schedules.load(schedule)
    # Every entry has succeeded, those of the first page have full strips, and one has a full history.
    names = list(schedule)
    for name in names + names[:50] * 16 + names[:1] * HISTORY_ROWS:
        app.schedules.queue_now(name)
    with app.batch():
        for n in range(FAILURES):
            sync.enqueue(tenant=-1 - n)
    with Worker(app, ["setup"]):
        wait_until(lambda: app.failed.count() == FAILURES)

    day = datetime.now(UTC) + timedelta(days=15)
    mail, big = app.job_named("send_followup", queue="mail"), app.job_named("import_file", queue="files")
    for start in range(0, jobs, 50_000):
        with app.batch():
            for n in range(start, min(start + 50_000, jobs)):
                last = mail.enqueue_in(7200 + n * 2_592_000 / jobs, user_id=n, template="day5")
    with app.batch():
        for n in range(QUEUED):
            mail.enqueue(user_id=n)
        for n in range(10):
            big_id = big.enqueue_at(day, n=n, content="x" * 1_000_000)
            big.enqueue(n=n, content="x" * 1_000_000)

    def delayed(**query: object) -> str:
        return f"/delayed?{urlencode(query)}"

    return {
        "Overview": "/",
        "Overview, 24 hours": "/?period=24h",
        "Schedule": "/schedule",
        "Schedule, last page": f"/schedule?skip={entries - 50}",
        "Schedule, common word": "/schedule?q=tenant",
        "Schedule, last entry's name": f"/schedule?q={names[-1]}",
        "Schedule, failing": "/schedule?state=failing",
        "Entry": f"/schedule/entry?name={names[0]}",
        "Backfill": f"/schedule/backfill?name={names[0]}",
        "New entry": "/schedule/new",
        "Delayed": "/delayed",
        "Delayed, last page": delayed(skip=jobs - 50),
        "Delayed, one day": delayed(start=day.date(), end=day.date() + timedelta(1)),
        "Delayed, common word": delayed(q="followup"),
        "Delayed, last job's argument": delayed(q=f"user_id={jobs - 1}"),
        "Delayed, last job's id": delayed(q=last),
        "Delayed, one job's times": delayed(match=match_of(last)),
        "Delayed, with 1 MB jobs": delayed(start=day.isoformat()),
        "Delayed job of 1 MB": f"/delayed/job?job_id={big_id}",
        "Queues": "/queues",
        "Queue": f"/queues/jobs?name=mail&skip={QUEUED // 2}",
        "Queue of 1 MB jobs": "/queues/jobs?name=files",
        "Failed": "/failed",
        "Failed, rare word": "/failed?q=tenant=-1",
        "Workers": "/workers",
        "Health": "/healthz",
        "Metrics": "/metrics",
    }


def wait_until(condition) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        require(time.monotonic() < deadline, "the set-up did not finish in 5 minutes")
        time.sleep(0.1)


class Reader:
    def __init__(self) -> None:
        self.port, self.password = free_port(), secrets.token_hex()
        self._login = {"Authorization": f"Basic {b64encode(f'admin:{self.password}'.encode()).decode()}"}

    def fetch(self, address: str, headers: dict[str, str] | None = None) -> tuple[float, int, str]:
        """The milliseconds from connecting to the last byte, the status and the page."""
        started = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", address, headers=self._login | (headers or {}))
            response = connection.getresponse()
            page = response.read().decode()
        return (time.perf_counter() - started) * 1000, response.status, page

    def is_healthy(self) -> bool:
        with suppress(OSError):
            return self.fetch("/healthz")[1] == 200
        return False

    def time(self, address: str, headers: dict[str, str] | None = None) -> tuple[float, str]:
        took, status, page = self.fetch(address, headers)
        require(status == 200, f"{address} answered {status}")
        return took, page

    def later_steps(self, page: str) -> list[float]:
        """Follow a search or the timeline to its end, as the browser does."""
        steps = []
        while following := NEXT_STEP.search(page):
            took, page = self.time(html.unescape(following[1]), {"HX-Request": "true"})
            steps.append(took)
        return steps


def report(reader: Reader, addresses: dict[str, str], repeats: int) -> bool:
    """Print a table, and say whether every median met the target."""
    print("| Page | Median, ms | Slowest, ms | kB | Later steps |\n|---|--:|--:|--:|---|")
    slow = []
    for name, address in addresses.items():
        times, pages = zip(*(reader.time(address) for _ in range(repeats)), strict=True)
        steps, median = reader.later_steps(pages[-1]), statistics.median(times)
        rest = f"{len(steps)} in {sum(steps) / 1000:.1f} s, slowest {max(steps):.0f} ms" if steps else ""
        print(
            f"| {name} | {median:.0f} | {max(times):.0f} | {len(pages[-1]) / 1000:.0f} | {rest} |", flush=True
        )
        slow += [name] * (median >= TARGET_MS)
    print(f"\nMedians of {TARGET_MS} ms or more: {', '.join(slow) or 'none'}.")
    print(f"Load average: {os.getloadavg()[0]:.1f}, on {len(ALL_CORES)} cores.")
    return not slow


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.dashboard", description=__doc__.splitlines()[0]
    )
    parser.add_argument("--jobs", type=int, default=1_000_000, help="delayed jobs")
    parser.add_argument("--entries", type=int, default=10_000, help="schedule entries")
    parser.add_argument("--repeats", type=int, default=15, help="requests for each page, the first included")
    options = parser.parse_args()
    if min(options.jobs, options.entries) < 50 or options.repeats < 1:
        parser.error("give at least 50 jobs, 50 entries and 1 repeat")

    with (
        tempfile.TemporaryDirectory() as folder,
        LocalServer(folder, options=["--appendonly", "no"]) as server,
        closing(Duetime(server.url, namespace="duetime", tz="UTC")) as app,
    ):
        print(
            f"{options.jobs:,} delayed jobs, {options.entries:,} entries, {FAILURES:,} failed jobs\n",
            flush=True,
        )
        addresses, reader = fill(app, options.jobs, options.entries), Reader()
        settings = {"DUETIME_URL": server.url, "DUETIME_WEB_PASSWORD": reader.password}
        gunicorn = [
            sys.executable,
            "-m",
            "gunicorn",
            "--no-control-socket",
            f"--bind=127.0.0.1:{reader.port}",
        ]
        with (
            Service([*DUETIME, "daemon"], settings, ALL_CORES, Path(folder, "daemon.log")),
            Service([*gunicorn, "duetime_web:create_app()"], settings, ALL_CORES, Path(folder, "web.log")),
        ):
            wait_until(reader.is_healthy)
            return 0 if report(reader, addresses, options.repeats) else 1


if __name__ == "__main__":
    sys.exit(main())
