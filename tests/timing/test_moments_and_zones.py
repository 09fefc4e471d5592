import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duetime.errors import InvalidValue
from duetime.timing.moments import END_OF_TIME, moment_ms, parse_moment, to_datetime
from duetime.timing.zones import find_zone

PARIS = ZoneInfo("Europe/Paris")


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(10**12, END_OF_TIME - 2))
def test_whole_milliseconds_are_exact_and_the_rest_round_up(ms):
    assert moment_ms(ms / 1000) == moment_ms(to_datetime(ms).astimezone(PARIS)) == ms
    assert moment_ms(to_datetime(ms) + timedelta(microseconds=1)) == moment_ms((ms + 0.2) / 1000) == ms + 1


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        (datetime.fromisoformat("2030-01-01"), "time zone"),
        (date(2030, 1, 1), "datetime"),
        (True, "epoch seconds"),
        (float("nan"), "epoch seconds"),
        (1_900_000_000_000, "divide it by 1000"),
        (datetime.max.replace(tzinfo=UTC), "2286"),
        (timedelta(hours=1), "enqueue_in"),
        (3600, "enqueue_in"),
    ],
)
def test_refuses_with_the_fix(value, fix):
    with pytest.raises(InvalidValue, match=fix):
        moment_ms(value)


@pytest.mark.parametrize(
    "text",
    [
        "2030-03-04T08:05:00Z",
        "2030-03-04t08:05z",
        "20300304T080500Z",
        "2030-03-04 09:05:00 +01:00",
        "2030-03-04 03:05:00 -0500",
        "2030/3/4 8:05 UTC",
        "2030-03-04 17:05 Asia/Tokyo",
        "2030-03-04T09:05",
        "1898841900",
    ],
)
def test_parses(text):
    assert parse_moment(text, PARIS) == datetime(2030, 3, 4, 8, 5, tzinfo=UTC)


@pytest.mark.parametrize("text", ["", "soon", "01/02/2030", "2030-02-30T00:00Z", "2030-03-04 09:05", "60"])
def test_does_not_guess(text):
    with pytest.raises(InvalidValue):
        parse_moment(text, None)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("utc", "UTC"),
        ("america/new_york ", "America/New_York"),
        ("Eastern Time (US & Canada)", "America/New_York"),
        ("Berlin", "Europe/Berlin"),
        ("+09:00", "Etc/GMT-9"),
        ("-0300", "Etc/GMT+3"),
        ("+05:30", "Asia/Kolkata"),
    ],
)
def test_finds_zones(name, key):
    assert find_zone(name).key == key


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("America/New York", "America/New_York"),
        ("Europe/Pariss", "Europe/Paris"),
        ("PST", "America/Los_Angeles"),
        ("localtime", "such as"),
        ("../UTC", "unknown"),
    ],
)
def test_refuses_zones(name, advice):
    with pytest.raises(InvalidValue, match=advice):
        find_zone(name)


def test_the_light_modules_load_no_heavy_library():
    code = "import sys, duetime.entry, duetime.timing.moments, duetime.timing.zones; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"yaml", "apscheduler", "tzlocal"} & set(loaded)
