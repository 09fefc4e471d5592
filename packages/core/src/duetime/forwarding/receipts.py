"""Pushes to another program's Redis queue, so that trying again after a lost reply doubles nothing."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from redis import Redis, RedisError, ResponseError
from redis.client import Pipeline

from duetime.record import JobRecord

_KEPT_IN_DOUBT = timedelta(days=7)


def push_once(redis: Redis, queue_key: str, job: JobRecord, push: Callable[[Pipeline], object]) -> None:
    """A receipt is written with the job, and stays only while we do not know whether the job arrived."""
    receipt = f"duetime:forwarded:{queue_key}:{job.ref}"
    with redis.pipeline() as transaction:
        # Watching also keeps redis-py from resending the transaction when its reply is lost.
        transaction.watch(receipt)  # type: ignore[no-untyped-call]
        if not transaction.exists(receipt):
            transaction.multi()
            push(transaction)
            transaction.set(receipt, 1, ex=_KEPT_IN_DOUBT)
            try:
                transaction.execute()
            except ResponseError:  # Redis has no rollback, so a refused push still leaves the receipt
                redis.delete(receipt)
                raise
    with suppress(RedisError):  # the job is there, and the receipt will expire
        redis.delete(receipt)
