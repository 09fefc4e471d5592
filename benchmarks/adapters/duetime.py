"""Duetime's client. Its worker is the `duetime worker` command."""

import os

from benchmarks.jobs import app, store_batch
from duetime_daemon import Daemon

job = app.jobs[os.environ.get("BENCH_JOB", "noop")]


def store(users: range, due_ms: int) -> None:
    due = due_ms / 1000
    for user_id in users:
        job.enqueue_at(due, user_id=user_id)


def store_many(users: range, due_ms: int) -> None:
    store_batch(job, users, due_ms)


def delayed() -> int:
    return app.delayed.count()


def ready() -> int:
    return app.queues.size("default")


def move() -> None:
    Daemon(app).run_once()
