"""Through a proxy that adds 1 ms to each round trip, where every extra one shows."""

import sys
from dataclasses import replace
from urllib.parse import urlsplit

from benchmarks.bench import Bench
from benchmarks.processes import REDIS_CORE
from benchmarks.wide.case import Case, due_to_done, each, each_awaited, in_bulk, reading, send_plain, whole
from benchmarks.wide.jobs import app, plain
from duetime_daemon.local_server import free_port


def _delayed(case: Case) -> Case:
    def run(bench: Bench, size: int) -> float:
        port, to_port = free_port(), urlsplit(bench.url).port
        command = [sys.executable, "-m", "benchmarks.delay_proxy", str(port), str(to_port)]
        with bench.start(command, REDIS_CORE) as proxy:
            proxy.wait_for_output("ready\n")
            app.configure(url=f"redis://127.0.0.1:{port}/0")
            app.delayed.count()  # connects
            try:
                return case.run(bench, size)
            finally:
                app.close()

    return replace(case, work=f"1 ms away, {case.work}", run=run)


NETWORK = [
    _delayed(case)
    for case in [
        each("`enqueue_in`", 30, lambda user, _: plain.enqueue_in("1d", user_id=user)),
        each_awaited("`aio.enqueue_in`", 30, lambda user, _: plain.aio.enqueue_in("1d", user_id=user)),
        each("`debounce_in`", 30, lambda user, _: plain.debounce_in("2d", user_id=user), among=send_plain),
        in_bulk("`batch`", 3000, send_plain),
        reading("`delayed.find`", 3000, lambda: sum(1 for _ in app.delayed.find())),
        whole("`delayed.clear`", 3000, lambda _: app.delayed.clear(), among=send_plain, delayed=0),
        due_to_done("`def`", 3000, send_plain),
    ]
]
