"""Jobs that say which connection they ran on. Nothing imports this module but Duetime."""

import asyncio
import json
import os
import uuid

from asgiref.sync import sync_to_async
from django.db import connection, transaction

from duetime.django import app

everyone_is_connected = asyncio.Barrier(2)


def report(label):
    """A temporary table belongs to one connection, and so can hold a name for it."""
    with connection.cursor() as cursor:
        cursor.execute(f"create temp table if not exists mark as select '{uuid.uuid4()}'")
        [mark] = cursor.execute("select * from mark").fetchone()
    os.write(1, f"report {json.dumps([label, mark])}\n".encode())
    return connection.connection


report("start-up")


@app.on_worker_start
def after_the_fork():
    report("forked")


@app.job
def query(label):
    report(label)


@app.job
def leave_a_transaction_open():
    report("left open")
    transaction.atomic().__enter__()


@app.job
def enqueue_another():
    query.enqueue("enqueued by a job")


@app.job
async def query_async(label):
    opened.append(await sync_to_async(report)(label))
    await everyone_is_connected.wait()


opened = []


@app.on_worker_stop
def count_open_connections():
    def is_open(database):
        try:
            return database.total_changes >= 0
        except connection.Database.ProgrammingError:
            return False

    print(f"{sum(map(is_open, opened))} of {len(opened)} async connections are open")


@app.job
def hooked(label):
    pass


@hooked.before_delayed_enqueue
def query_in_a_hook(job):
    report(*job.args)


@app.job
def traced(label):
    pass


@traced.around_run
async def query_around(job):
    await sync_to_async(report)(f"around {job.args[0]}")
    yield


@traced.before_enqueue
async def query_before(job):
    await sync_to_async(report)(f"before {job.args[0]}")


@app.job
async def enqueue_from_a_thread():
    await sync_to_async(traced.enqueue)("nested")
