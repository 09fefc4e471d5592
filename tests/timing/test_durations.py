from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duetime.errors import InvalidValue
from duetime.timing.durations import MAX_DURATION, delay_ms, duration_ms, format_duration


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("45s", 45),
        ("2h15m", 8100),
        ("10mins", 600),
        ("2.5h", 9000),
        ("250ms", 0.25),
        ("3.minutes", 180),
        ("1.5.hours", 5400),
        ("2 hours and 5 minutes", 7500),
        ("1 Day, 2 Hours", 93600),
        ("P1DT2M", 86520),
        ("pt0.5s", 0.5),
        ("2M", 60 * 86400),
        ("1y", 365 * 86400),
        (" 75 ", 75),
        (75, 75),
        (1.1, 1.1),
        (timedelta(days=1, milliseconds=5), 86400.005),
    ],
)
def test_reads(value, seconds):
    assert duration_ms(value) == round(seconds * 1000)


@pytest.mark.parametrize("value", [0.0001, "0.0001", "0.1ms", timedelta(microseconds=1)])
def test_rounds_up(value):
    assert duration_ms(value) == 1


@pytest.mark.parametrize(
    "value",
    [
        *(True, None, [], float("nan"), float("inf"), 1e308, -1, timedelta(seconds=-1), 10**5000),
        *("", "soon", "5 parsecs", "-5s", "1h30", "1:30", "P", "1H30M", "1,5h", "9" * 5000, "1000y"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_refuses(value):
    with pytest.raises(InvalidValue):
        duration_ms(value)


def test_a_delay_that_has_passed_is_zero():
    assert delay_ms(-3.5) == delay_ms(timedelta(hours=-1)) == 0


@pytest.mark.parametrize("value", [1_900_000_000, 1.9e12, "1900000000", datetime(2030, 1, 1, tzinfo=UTC)])
def test_a_moment_is_no_delay(value):
    with pytest.raises(InvalidValue, match="enqueue_at"):
        delay_ms(value)


def test_a_long_delay_with_a_unit_is_meant():
    assert delay_ms("40y") == delay_ms(timedelta(days=40 * 365)) == 40 * 365 * 86_400_000


def test_formats():
    assert [format_duration(ms) for ms in (0, 250, 5_400_000)] == ["0s", "250ms", "1h 30m"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, MAX_DURATION))
def test_reads_back_what_it_formats(ms):
    assert duration_ms(format_duration(ms)) == duration_ms(ms / 1000) == ms
