"""The Duetime application that is measured. Every setting is the default."""

import asyncio
import time
from typing import Any

from benchmarks.ledger import note_end, note_start
from duetime import Duetime, Job

BUSY_S = 0.010

app = Duetime()


@app.job
def noop(user_id: int) -> None:
    note_start(user_id)


@app.job
async def noop_async(user_id: int) -> None:
    note_start(user_id)


@app.job
def wait(user_id: int) -> None:
    note_start(user_id)
    time.sleep(BUSY_S)
    note_end(user_id)


@app.job
async def wait_async(user_id: int) -> None:
    note_start(user_id)
    await asyncio.sleep(BUSY_S)
    note_end(user_id)


@app.job
def compute(user_id: int) -> None:
    note_start(user_id)
    until = time.thread_time() + BUSY_S
    while time.thread_time() < until:
        sum(range(200))
    note_end(user_id)


def store_batch(job: Job[..., Any], users: range, due_ms: int) -> None:
    due = due_ms / 1000
    with app.batch():
        for user_id in users:
            job.enqueue_at(due, user_id=user_id)
