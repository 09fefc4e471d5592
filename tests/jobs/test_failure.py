import json
import sys
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from duetime import Backoff, Fail, InvalidValue, Retry, current_job
from duetime.storage import failures
from duetime_daemon import Worker
from support import wait_for
from support.inspection import leftover_keys, move_all, server_time

PAST = datetime(2020, 1, 1, tzinfo=UTC)
LATER = datetime(2100, 1, 1, tzinfo=UTC)
QUICK = Backoff(attempts=4, min_delay="1ms", max_delay="5ms")


def burst(app, **options):
    Worker(app, burst=True, **options).run()


def test_the_default_backoff_lasts_about_two_hours():
    backoff = Backoff()
    delays = [backoff.delay_ms(retries) for retries in range(100) if backoff.allows(retries)]
    assert len(delays) == 19
    assert 5000 <= delays[0] <= 5500 and max(delays) <= 1_000_000
    assert 1.9 < sum(delays) / 3_600_000 < 2.4
    assert Backoff(attempts=None).allows(10**6) and Backoff().delay_ms(10**6) <= 1_000_000
    with pytest.raises(InvalidValue, match="attempts"):
        Backoff(attempts=0)


def test_identical_jobs_each_get_their_whole_series_and_keep_their_due_time(app):
    runs = []

    @app.job(retry=QUICK)
    def flaky(number):
        job = current_job()
        runs.append((job.id, job.retries, job.due_at))
        raise ValueError("no luck")

    ids = [flaky.enqueue_at(PAST, 1), flaky.enqueue_at(PAST, 1)]
    with Worker(app, with_daemon=True):
        wait_for(lambda: app.failed.count() == 2)
    assert sorted(runs) == [(id, retries, PAST) for id in ids for retries in range(4)]
    failure = app.failed.get(ids[0])
    assert (failure.name, failure.args, failure.error) == ("flaky", [1], "ValueError: no luck")
    assert 'raise ValueError("no luck")' in failure.traceback


@pytest.mark.parametrize(
    ("on_app", "on_worker", "on_job", "retried"),
    [
        (None, {}, {}, False),
        (None, {"retry": QUICK}, {}, True),
        (QUICK, {"retry": None}, {}, False),
        (None, {"retry": None}, {"retry": QUICK}, True),
        (QUICK, {"retry": QUICK}, {"retry": None}, False),
    ],
)
def test_the_nearest_retry_setting_wins(app, on_app, on_worker, on_job, retried):
    app.retry = on_app
    app.job(name="fails", **on_job)(lambda: 1 / 0).enqueue()
    burst(app, **on_worker)
    assert (app.delayed.count(), app.failed.count()) == (int(retried), int(not retried))


def test_a_job_picks_its_retry_time_or_gives_up(app, redis):
    @app.job
    def decide(how):
        raise {"at": Retry(at=LATER), "after": Retry(after="1d"), "fail": Fail("hopeless")}[how]

    before = server_time(redis)
    for how in ("at", "after", "fail"):
        decide.enqueue(how)
    burst(app)
    assert decide.due_times("at") == [LATER]
    assert timedelta(days=1) <= decide.due_times("after")[0] - before < timedelta(days=1, minutes=1)
    assert [failure.error for failure in app.failed.find()] == ["Fail: hopeless"]


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "error",
    [SystemExit(3), KeyboardInterrupt(), StopIteration(), Unprintable(), OSError("\udc80" + "x" * 10**6)],
)
def test_any_exception_fails_only_its_own_job(app, caplog, error, is_async):
    caplog.set_level("CRITICAL", "duetime")  # pytest cannot report a log with a lone surrogate in it

    def fails():
        raise error

    async def fails_later():
        fails()

    job = app.job(name="fails", retry=None)(fails_later if is_async else fails)
    job.enqueue()
    job.enqueue()
    burst(app, threads=1)
    found = list(app.failed.find())
    assert len(found) == 2
    assert type(error).__name__ in found[0].traceback and len(found[0].traceback) < 30_000


def test_a_failed_job_can_be_retried_or_discarded(app, redis):
    broken, runs = [True], []

    @app.job(retry=None, expires_after="100y")
    def work(text):
        runs.append((current_job().retries, current_job().due_at))
        assert not broken

    first, second = work.enqueue_at(PAST, "x" * 5000), work.using(id="second").enqueue_at(PAST, "y")
    burst(app, with_daemon=True)
    broken.clear()
    assert [app.failed.retry(first), app.failed.retry(first)] == [True, False]
    assert [app.failed.discard(second), app.failed.discard(second)] == [True, False]
    burst(app)
    assert runs == [(0, PAST)] * 3
    assert leftover_keys(redis) == []


def test_the_failed_list_is_read_whole_while_it_is_emptied(app):
    job = app.job(name="fails", retry=None)(lambda number: 1 / 0)
    with app.batch():
        ids = {job.enqueue(number) for number in range(700)}
    burst(app)
    assert {failure.id for failure in islice(app.failed.find(), 450) if app.failed.discard(failure.id)} < ids
    assert app.failed.count() == 250
    assert app.failed.retry_all() == app.queues.size("default") == 250


def test_failures_are_kept_until_their_retention_ends(app, redis):
    job = app.job(name="fails", retry=None)(lambda: 1 / 0)
    old, recent = job.enqueue(), job.enqueue()
    burst(app)
    redis.zincrby("duetime:failures", -failures.RETENTION_MS - 1, old)
    redis.zincrby("duetime:failures", -failures.RETENTION_MS + 3_600_000, recent)
    burst(app, with_daemon=True)
    assert [failure.id for failure in app.failed.find()] == [recent]


def test_an_unknown_job_is_kept_and_retried_and_nothing_is_imported(app, caplog):
    app.retry = None
    app.job(name="send_mail")(print)
    app.job_named("send_mial").enqueue()
    app.job_named("this.s").enqueue()
    burst(app)
    assert [job.retries for job in app.delayed.find()] == [1, 1]
    assert "no job named 'send_mial' (did you mean 'send_mail'?)" in caplog.text
    assert "this" not in sys.modules


NOT_JOBS = [b"", b"plain", b"\xff\xfe", b"[1]", b'{"args":[]}', b'{"class":7}', b'{"class":"a","args":1}']
NOT_JOBS += [
    b"[" * 100_000,
    b'{"at":1799000000000,"ref":"x"',
    b'{"class":"a","args":%b}' % (b"[" * 5000 + b"]" * 5000),
]


def test_what_is_not_a_job_goes_to_the_failed_list(app, redis):
    ran = []
    redis.rpush("duetime:queue:default", *NOT_JOBS)
    app.job(name="good")(lambda: ran.append(1)).enqueue()
    burst(app)
    assert ran == [1]
    assert sorted(failure.text for failure in app.failed.find() if failure.job is None) == sorted(NOT_JOBS)
    assert app.failed.retry_all() == app.queues.size("default") == len(NOT_JOBS)


def test_another_programs_job_runs_and_keeps_its_fields_through_a_retry(app, redis):
    seen = []

    @app.job(name="Legacy::Job", retry=Backoff(min_delay="1h"))
    def legacy(number: int, options):
        seen.append((number, options, current_job().queue))
        raise ValueError

    redis.rpush(
        "duetime:queue:default", '{"id":5,"class":"Legacy::Job","args":["7",{"a":1}],"trace":[1e100,{}]}'
    )
    burst(app)
    assert seen == [(7, {"a": 1}, "default")]
    assert app.delayed.promote_matching(job=legacy) == 1
    retried = json.loads(redis.lpop("duetime:queue:default"))
    assert (retried["args"], retried["trace"], retried["foreign"]) == (
        ["7", {"a": 1}],
        [1e100, {}],
        {"id": 5},
    )


def test_a_job_too_late_to_start_expires(app, redis):
    ran, expired = [], []
    job = app.job(name="late")(lambda label: ran.append(label))
    job.on_expired(
        lambda job, due, now: expired.append((job.args, due, now > LATER - timedelta(days=30_000)))
    )
    job.using(expires_after="1h").enqueue_at(PAST, "late")
    job.using(expires_after="1h").enqueue("on time")
    burst(app, with_daemon=True)
    assert (ran, expired) == (["on time"], [(["late"], PAST, True)])
    assert leftover_keys(redis) == []


def test_a_job_sees_itself(app):
    seen = []

    @app.job(queue="mail")
    def look(first, second, scheduled_time=None):
        seen.append((current_job(), scheduled_time))

    id = look.using(meta={"tenant": 3}).enqueue_at(PAST, 1, second=2)
    look.enqueue_at(PAST, 1, 2, "given")
    burst(app, with_daemon=True, threads=1)
    (job, due), (_, given) = seen
    assert (job.id, job.name, job.queue, job.args, job.kwargs) == (id, "look", "mail", [1], {"second": 2})
    assert (job.retries, job.due_at, job.schedule, job.meta) == (0, PAST, None, {"tenant": 3})
    assert (due, given) == (PAST, "given")


def test_a_subclass_of_retry_with_its_own_constructor_is_retried(app):
    class Throttled(Retry):
        def __init__(self):
            pass

    @app.job
    def job():
        raise Throttled

    job.enqueue()
    with Worker(app, grace=0):
        wait_for(app.delayed.count, 5)


def test_a_delay_is_not_taken_for_a_retrys_reason():
    for delay in (60, timedelta(minutes=1)):
        with pytest.raises(InvalidValue, match="after="):
            Retry(delay)


def test_either_bound_of_a_backoff_holds_when_given_alone():
    assert {Backoff(max_delay="1s").delay_ms(retries) for retries in range(9)} == {1000}
    assert {Backoff(min_delay="1h").delay_ms(retries) for retries in range(9)} == {3_600_000}


def test_a_generator_is_refused_as_a_job_since_calling_it_runs_nothing(app):
    def plain():
        yield

    async def asynchronous():
        yield

    for function in (plain, asynchronous):
        with pytest.raises(InvalidValue, match="yield"):
            app.job(function)


@pytest.mark.parametrize(
    "rest", ['"short","class":"job","queue":"default"', f'"{"x" * 28}","class":"job","queue":"default"']
)
def test_a_job_that_only_looks_like_ours_does_not_block_delayed_jobs(app, redis, rest):
    app.job(name="job", retry=Backoff(min_delay=0, max_delay=0))(lambda: 1 / 0)
    redis.rpush("duetime:queue:default", f'{{"at":1700000000000,"ref":{rest},"args":[]}}')
    burst(app)
    wait_for(lambda: move_all(app) or app.queues.size("default") == 1)
