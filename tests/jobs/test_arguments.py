import enum
import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any
from uuid import UUID, uuid4

import pytest

from duetime import Again, Backoff, Duetime, DuetimeError, InvalidArguments, InvalidValue, current_job
from duetime.arguments import MAX_ARGUMENT_BYTES, MAX_NESTING
from duetime_daemon import Worker
from support.inspection import move_all, queued

if TYPE_CHECKING:
    from fractions import Fraction

PAST = datetime(2020, 1, 1, tzinfo=UTC)


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Order:
    id: UUID
    placed: date


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_values_arrive_exactly_as_sent_even_after_a_retry(app):
    value = {
        "z": [2**80, -(2**63) - 1, 10**15 + 1, 0.1, 1e300, 1.0, -0.0, 5e-324],
        "a": [[], {}, None, True, "", "null"],
        'quote"\\': '\x00 \u2028 é 日本 🎉 "class":"x"',
        "long": "é" * 5000,
        "deep": nested(MAX_NESTING - 1),
    }
    seen = []

    @app.job(retry=Backoff(min_delay=0))
    def take(first, *, second):
        seen.append((first, second))
        if not current_job().retries:
            raise ValueError

    take.enqueue_at(PAST, value, second=value)
    while len(seen) < 2:
        Worker(app, burst=True, with_daemon=True).run()
    assert repr(seen) == repr([(value, value)] * 2)


def test_annotated_types_come_back(app):
    seen = []

    @app.job
    def take(
        order: Order, at: datetime, price: Decimal, *colours: Colour, stock: dict[int, set[str]], **raw: bytes
    ):
        seen.append((order, at, price, colours, stock, raw, current_job().kwargs))

    order = Order(uuid4(), date(2027, 1, 2))
    take.enqueue(order, PAST, Decimal("0.10"), Colour.RED, stock={7: {"a"}}, blob=b"\xff")
    Worker(app, burst=True).run()
    as_json = {"stock": {"7": ["a"]}, "blob": "/w=="}
    assert seen == [(order, PAST, Decimal("0.10"), (Colour.RED,), {7: {"a"}}, {"blob": b"\xff"}, as_json)]


def test_an_annotation_that_cannot_be_resolved_spoils_no_other(app):
    seen = []

    @app.job
    def take(share: "Fraction", day: "date", anything: Any = None, count: int = None):  # noqa: RUF013
        seen.append((share, day, count))

    take.enqueue(1, date(2027, 1, 2), count=None)
    Worker(app, burst=True).run()
    assert seen == [(1, date(2027, 1, 2), None)]


def loop():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (object(), "cannot travel as JSON"),
        (math.nan, "nan"),
        ({"a": [None, math.inf]}, "inf"),
        ("\ud800", "cannot travel as JSON"),
        (nested(MAX_NESTING + 1), "nested over 64"),
        (nested(100_000), "nested over 64"),
        (loop(), "holds itself"),
        ("x" * MAX_ARGUMENT_BYTES, "over the limit"),
    ],
    ids=["object", "nan", "inf", "surrogate", "deep", "very deep", "loop", "large"],
)
def test_what_cannot_travel_fails_in_the_caller(app, value, cause):
    with pytest.raises(InvalidArguments, match=f"'data'.*{cause}"):
        app.job_named("take").enqueue_in(5, fine=1, data=value)
    assert app.delayed.count() == 0


@pytest.mark.parametrize(
    ("args", "kwargs", "cause"),
    [
        ((), {}, "missing.*'user_id'"),
        ((), {"userid": 7}, "unexpected.*'userid'"),
        ((7, 8), {}, "too many"),
        ((7,), {"user_id": 7}, "multiple values.*'user_id'"),
        (("seven",), {}, "'user_id'.*Expected `int`"),
    ],
)
def test_a_call_that_does_not_fit_fails_in_the_caller(app, args, kwargs, cause):
    @app.job
    def greet(user_id: int): ...

    for method in (greet.enqueue, greet.cancel):
        with pytest.raises(InvalidArguments, match=cause):
            method(*args, **kwargs)


def test_arguments_may_share_the_names_of_our_own(app, redis):
    @app.job
    def take(self, delay, moment, queue): ...

    take.enqueue_at(PAST, self=0, delay=1, moment=2, queue=3)
    move_all(app)
    assert queued(redis)[0]["args"] == [{"self": 0, "delay": 1, "moment": 2, "queue": 3}]


@pytest.mark.parametrize(
    ("method", "when", "fix"),
    [
        ("enqueue_at", datetime(2030, 1, 1), "time zone"),  # noqa: DTZ001
        ("enqueue_in", 1_800_000_000, "enqueue_at"),
        ("enqueue_in", "40y", "moment"),
        ("enqueue_at", timedelta(days=1), "enqueue_in"),
        ("enqueue_in", "soon", "30s"),
    ],
)
def test_a_doubtful_time_is_refused_with_the_fix(app, method, when, fix):
    with pytest.raises(InvalidValue, match=fix):
        getattr(app.job_named("take"), method)(when)


@pytest.mark.parametrize("name", ['a"b', "back\\", '\\"', "<b>/ ::é", '","class":"x', "%s%d"])
def test_names_stay_text(app, name):
    seen = []
    job = app.job(name=name, queue=name)(lambda: seen.append(current_job()))
    job.before_delayed_enqueue(lambda job: None)
    job.using(id=name).enqueue_at(PAST)
    assert [found.id for found in app.delayed.find(job=name, queue=name)] == [name]
    Worker(app, burst=True, with_daemon=True).run()
    assert [(job.id, job.name, job.queue) for job in seen] == [(name, name, name)]


def test_a_job_is_still_a_plain_function_and_needs_no_server():
    app = Duetime(url="redis://127.0.0.1:1")

    @app.job
    def double(number):
        """Twice."""
        return number * 2, current_job()

    assert double(4) == (8, None)
    assert (double.__name__, double.__doc__) == ("double", "Twice.")
    with pytest.raises(DuetimeError, match="already registered"):
        app.job(name="double")(print)


@dataclass
class Card:
    number: int


@dataclass
class Cash:
    cents: int


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Card | Cash, Cash(1)),
        (date | datetime, date(2020, 1, 2)),
        (Iterable[UUID], [uuid4()]),
        (str | bytes, b"ab"),
        (str, b"ab"),
        (bytes, "abcd"),
    ],
)
def test_a_value_that_would_arrive_as_something_else_fails_in_the_caller(app, annotation, value):
    def job(given: annotation): ...

    with pytest.raises(InvalidArguments, match="the argument 'given' does not fit job"):
        app.job(job).enqueue(value)


def test_plain_json_suits_any_annotation_and_the_due_time_may_be_an_optional_number(app):
    got = []

    @app.job
    def job(ids: Iterable[int], text: str | bytes, anything: object, scheduled_time: int | None = None):
        got.extend([ids, text, anything, scheduled_time])

    job.enqueue_at(PAST, (1, 2), "ab", date(2020, 1, 2))
    Worker(app, burst=True, with_daemon=True).run()
    assert got == [[1, 2], "ab", "2020-01-02", int(PAST.timestamp())]


def test_what_arrives_as_text_suits_an_annotation_that_takes_text(app):
    got, key, status = [], uuid4(), enum.StrEnum("Status", "open").open

    @app.job
    def job(key: str | UUID, statuses: Iterable[str], scheduled_time: Annotated[datetime, Card(1)]):
        got.extend([key, statuses, scheduled_time])

    job.enqueue_at(PAST, key, [status])
    Worker(app, burst=True, with_daemon=True).run()
    assert got == [str(key), ["open"], PAST]


def test_bytes_can_be_scheduled_and_repeated(app):
    got = []

    @app.job
    def job(token: bytes):
        got.append(token)
        return Again(at=PAST, kwargs=current_job().kwargs) if len(got) == 1 else None

    job.schedule("job", never=True, args={"token": b"hi"})
    app.schedules.queue_now("job")
    for _ in range(2):
        Worker(app, burst=True, with_daemon=True).run()
    assert got == [b"hi", b"hi"]
