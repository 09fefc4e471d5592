import random
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec
import pytest

from duetime.entry import Entry, Parameter
from duetime.errors import ScheduleError
from duetime.schedule_file import parse_entry
from duetime.schedule_file.entries import ENTRY_KEYS
from duetime.timing.describe import describe, expression
from duetime.timing.due_times import due_times


@dataclass
class Point:
    x: int


def entry(**mapping):
    return parse_entry("entry", {"every": "1h", **mapping}, tz="UTC")


@pytest.mark.parametrize(
    ("given", "args", "kwargs"),
    [
        (None, [], {}),
        ("", [""], {}),
        (0, [0], {}),
        ("${HOME}", ["${HOME}"], {}),
        ((1, (2,)), [1, [2]], {}),
        ([{"a": 1}], [{"a": 1}], {}),
        (Point(1), [{"x": 1}], {}),
        ({"on": date(2030, 1, 2), "sum": Decimal("1.10")}, [], {"on": "2030-01-02", "sum": "1.10"}),
    ],
)
def test_arguments(given, args, kwargs):
    found = entry(args=given)
    assert (found.args, found.kwargs) == (args, kwargs)
    assert parse_entry("entry", found.written, tz="UTC") == found


def test_job_names():
    assert (entry().job, entry(**{"class": "A::B"}).job) == ("entry", "A::B")
    wrapped = entry(**{"class": "Real", "custom_job_class": "Wrapper"})
    assert (wrapped.job, wrapped.custom_for) == ("Wrapper", "Real")


def test_environments():
    limited = entry(rails_env="staging, production qa")
    assert [limited.runs_in(env) for env in ("qa", "production", "test", None)] == [True, True, False, False]
    assert entry().runs_in(None)


def test_the_nearest_zone_wins():
    assert entry(cron="@daily asia/tokyo", tz="Europe/Paris").tz == "Asia/Tokyo"
    assert entry(tz=ZoneInfo("Europe/Paris")).tz == "Europe/Paris"
    assert (entry().tz, entry().tz_given) == ("UTC", True)
    assert not parse_entry("entry", {"every": "1h"}).tz_given


@pytest.mark.parametrize(
    ("mapping", "rule"),
    [
        ({}, "latest"),
        ({"catch_up": "None"}, "none"),
        ({"catch_up": "2m", "queue_ahead": 5}, 120_000),
        ({"queue_ahead": 5}, 300_000),
        ({"at": "*:00"}, 21_600_000),
    ],
)
def test_catch_up(mapping, rule):
    assert entry(**mapping).catch_up == rule


def test_parameters():
    found = entry(parameters={"level": {"description": "How loud", "default": 3}, "note": None})
    assert found.parameters == {"level": Parameter(description="How loud", default=3), "note": Parameter()}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"every": "60s"}, {"every": [timedelta(minutes=1)], "description": "new", "args": 1}),
        ({"cron": "0 0 * * 0"}, {"cron": " 0  00 24 *  JAN-DEC 7"}),
        ({"cron": "*/30 * * * *"}, {"cron": "0,30 0-23 * * *"}),
        ({"every": "1.week", "at": "sun 02:00"}, {"every": "7d", "at": "Sunday 2am"}),
        ({"every": ["1h", {":first_at": "2030-01-01 01:00 +01:00"}]}, {"first_at": 1893456000}),
    ],
)
def test_equal_meaning_is_an_equal_timing(one, other):
    assert msgspec.json.encode(entry(**one).timing) == msgspec.json.encode(entry(**other).timing)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"cron": "0 12 31 2 *"}, "never fire"),
        ({"cron": "0 0 1 * mon#2&"}, "never fire"),
        ({"cron": "*/5 2 * mar sun#L Europe/Paris"}, "never fire"),
        ({"cron": "* * * *"}, "has 4 fields"),
        ({"cron": "0 0 0 * * * 2030"}, "has 7 fields"),
        ({"cron": "0, 30 * * * *"}, "space after a comma"),
        ({"cron": "60 * * * *"}, "'60' is not a valid minute"),
        ({"cron": "0 0 0 * *"}, "day of the month"),
        ({"cron": "0 0 * * 8"}, "weekday"),
        ({"cron": "*/0 * * * *"}, "step"),
        ({"cron": "0 0 L-3 * *"}, "both ends"),
        ({"cron": "0 0 12 ? * 2"}, "Quartz"),
        ({"cron": "@reboot"}, "@daily"),
        ({"cron": "0 0 * * * Mars/Base"}, "unknown time zone"),
        ({"every": None}, "no timing"),
        ({"every": 0}, "longer than 0"),
        ({"every": "*/5 * * * *"}, "under cron"),
        ({"every": ["1h", "2h"]}, "several entries"),
        ({"every": ["1h", {"frist_in": "1s"}]}, "did you mean 'first_in'"),
        ({"every": None, "cron": "@daily", "at": "4:00"}, "at goes with every"),
        ({"at": "25:00"}, "not a time"),
        ({"at": 240}, "as text"),
        ({"first_in": "1h", "first_at": "2030-01-01"}, "both given"),
        ({"first_at": "2031-01-01", "last_at": "2030-01-01"}, "never fire"),
        ({"first_at": datetime.fromisoformat("2030-01-01")}, "naive"),
        ({"last_in": "5m"}, "never fire"),
        ({"times": 0}, "whole number"),
        ({"rails_envs": "production"}, "did you mean 'rails_env'"),
        ({"enabled": False}, "never: true"),
        ({"overlap": "maybe"}, "true or false"),
        ({"catch_up": "some"}, "latest, none, all"),
        ({"queue": ["a", "b"]}, "must be text"),
        ({"class": "Report,"}, "comma"),
        ({"args": [float("nan")]}, "JSON"),
        ({"args": {"when": object()}}, "cannot travel"),
        ({"args": {1: "a", "1": "b"}}, "same"),
    ],
)
def test_refuses(mapping, message):
    with pytest.raises(ScheduleError, match=message) as refusal:
        entry(**mapping)
    assert len(refusal.value.problems) == 1


def test_any_mapping_is_refused_clearly_or_survives_storage_and_editing():
    loop = []
    loop.append(loop)
    pool = [
        *(
            None,
            True,
            False,
            0,
            1,
            -1,
            2.5,
            10**30,
            float("inf"),
            "",
            " ",
            "x",
            "\ud800",
            "a\nb",
            b"x",
        ),
        *(
            "5m",
            "1.month",
            "4:00",
            "Sun *:30",
            "@daily",
            "~ ~ ~ * ~",
            "now",
            "all",
            "UTC",
            "2031-01-01",
            "0001-01-01",
        ),
        *(
            timedelta(hours=1),
            timedelta(-1),
            datetime(2031, 1, 1, tzinfo=UTC),
            date(2031, 1, 1),
            time(4),
            UTC,
        ),
        *([], {}, [[]], loop, {"a": {"default": ()}}, {"a": 1}, {None: 1}, {"x"}, object(), Point(1)),
        *(["1h", {"times": 2}], ["@daily", {"first": "now", "tag": object()}], ["1h", {1: 2}], [None]),
    ]
    rng, accepted = random.Random(1), 0
    for _ in range(6000):
        mapping = rng.choice([{"every": "1d"}, {"cron": "@daily"}])
        mapping |= {key: rng.choice(pool) for key in rng.sample(sorted(ENTRY_KEYS), rng.randint(1, 2))}
        try:
            found = parse_entry("entry", mapping, tz="UTC")
        except ScheduleError:
            continue
        accepted += 1
        stored = msgspec.json.decode(msgspec.json.encode(found), type=Entry)
        assert stored == found == parse_entry("entry", stored.written, tz="UTC")
        assert describe(found) and expression(found)
        if found.timing:
            assert all(t > 10**12 for t in due_times(found.timing, found.tz, 10**12).upcoming(10**12, 2))
    assert accepted > 1000


def test_a_typo_in_never_does_not_switch_an_entry_off():
    assert entry(never=0).timing == entry(never="No").timing == entry().timing
    assert entry(never="yes").timing is parse_entry("entry", {"never": "* * * * *"}, tz="UTC").timing is None
    with pytest.raises(ScheduleError, match="never: it must be true or false"):
        entry(never="flase")
