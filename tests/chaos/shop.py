"""The application. Each job that reaches its end appends a line to its process's file in `runs/`."""

import asyncio
import os
import time

from duetime import Again, Duetime, current_job

STEP_MS = 500
app = Duetime(tz="UTC")
ledger = None


def now_ms():
    return time.time_ns() // 10**6


def record(started_ms, step=0):
    os.write(ledger, f"{current_job().id} {step} {started_ms}\n".encode())


@app.on_worker_start
def open_ledger():
    global ledger
    ledger = os.open(f"runs/{os.getpid()}-{time.time_ns()}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)


@app.job
def once(number, seconds):
    started = now_ms()
    if seconds:
        time.sleep(seconds)
    record(started)


@app.job
async def once_async(number, seconds):
    started = now_ms()
    await asyncio.sleep(seconds)
    record(started)


@app.job
def repeat(step, steps, first_ms):
    record(now_ms(), step)
    if step + 1 < steps:
        return Again(at=(first_ms + (step + 1) * STEP_MS) / 1000, args=(step + 1, steps, first_ms))
    return None


@app.job
def tick():
    record(now_ms())
