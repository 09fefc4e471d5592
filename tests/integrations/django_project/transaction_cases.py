"""Run in this project by test_django.py, as Django's settings are for a whole process."""

from contextlib import suppress

import django
import pytest
from django.db import transaction
from django.db.transaction import atomic

from duetime import Duetime, InvalidArguments, Unavailable, testing
from duetime.django import app

django.setup()
query = app.jobs["query"]


class Rollback(Exception):
    pass


@pytest.fixture(autouse=True)
def no_delayed_jobs():
    app.delayed.clear()


def delay(label):
    return query.enqueue_in("1h", label)


def sent():
    return sorted(job.args[0] for job in app.delayed.find())


def test_settings_are_read():
    assert isinstance(app, Duetime)
    assert (app.namespace, app.tz) == ("mysite", "Asia/Tokyo")


def test_outside_a_transaction_a_job_is_sent_at_once():
    delay("a")
    assert sent() == ["a"]


def test_jobs_wait_for_the_outermost_commit():
    with atomic():
        with atomic():
            id = delay("a")
            query.debounce_in("1h", "b")
        assert sent() == []
    assert sent() == ["a", "b"]
    assert app.delayed.get(id).args == ["a"]


def test_a_rollback_drops_jobs():
    with suppress(Rollback), atomic():
        delay("a")
        query.debounce_in("1h", "b")
        with app.batch():
            delay("c")
        raise Rollback
    with atomic():
        delay("d")
    assert sent() == ["d"]


def test_a_savepoint_drops_only_its_own():
    with atomic():
        delay("a")
        with suppress(Rollback), atomic():
            delay("b")
            raise Rollback
    assert sent() == ["a"]


def fill_a_batch():
    with app.batch():
        delay("a")
        with suppress(Rollback), atomic():
            delay("rolled back")
            query.debounce_in("1h", "also rolled back")
            raise Rollback
        with atomic():
            delay("b")
            query.debounce_in("1h", "c")
        assert sent() == []


def test_a_batch_leaves_out_what_rolled_back():
    fill_a_batch()
    assert sent() == ["a", "b", "c"]


def test_a_batch_waits_for_the_commit():
    with atomic():
        fill_a_batch()
        assert sent() == []
    assert sent() == ["a", "b", "c"]


@pytest.mark.parametrize(("outer", "inner"), [("default", "archive"), ("archive", "default")])
def test_a_job_waits_for_every_database(outer, inner):
    with atomic(outer):
        with atomic(inner):
            delay("a")
        assert sent() == []
    with suppress(Rollback), atomic(outer):
        with atomic(inner):
            delay("b")
        raise Rollback
    assert sent() == ["a"]


def test_wrong_arguments_fail_before_the_commit():
    with atomic(), pytest.raises(InvalidArguments):
        query.enqueue(colour="red")


def test_with_autocommit_off_a_job_is_sent_at_once():
    transaction.set_autocommit(False)
    try:
        with atomic():
            delay("a")
        assert sent() == ["a"]
    finally:
        transaction.rollback()
        transaction.set_autocommit(True)


def test_the_caller_hears_that_redis_was_down_at_the_commit(tmp_path):
    url = app.url
    try:
        with pytest.raises(Unavailable), atomic():
            delay("a")
            app.configure(url=f"unix://{tmp_path}/none")
    finally:
        app.configure(url=url)


def test_running_a_job_in_a_test_leaves_the_tests_transaction_alone():
    with testing.fake(app) as queue:
        query.enqueue("a")
        with atomic():
            assert len(queue.run_due()) == 1
            query("the transaction still works")
