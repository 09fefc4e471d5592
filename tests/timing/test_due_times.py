from datetime import datetime

import pytest
from apscheduler.triggers.base import BaseTrigger

from duetime.schedule_file import parse_entry
from duetime.timing.clock_notes import clock_notes
from duetime.timing.due_times import due_times
from duetime.timing.durations import DAY, HOUR, MINUTE
from duetime.timing.moments import moment_ms, to_datetime

START = "2030-01-01 12:00"  # a Tuesday


def ms(text):
    return moment_ms(datetime.fromisoformat(text + "Z"))


def due(mapping, start=START, name="entry"):
    entry = parse_entry(name, mapping, tz="UTC")
    return due_times(entry.timing, entry.tz, ms(start))


def runs(mapping, count, start=START):
    found = due(mapping, start).upcoming(ms(start), count)
    return [to_datetime(run).strftime("%m-%d %H:%M:%S").removesuffix(":00") for run in found]


@pytest.mark.parametrize(
    ("cron", "days"),
    [
        ("* * 7", "01-06 01-13"),
        ("* * SAT-Monday", "01-05 01-06 01-07 01-12"),
        ("10 * sun", "01-06 01-10 01-13"),
        ("8-14 * fri&", "01-11 02-08"),
        ("8-14& * fri", "01-11 02-08"),
        ("1-31 * sun", "01-06 01-13"),
        ("20 * 0-6", "01-02 01-03"),
        ("L * *", "01-31 02-28"),
        ("-2 * *", "01-30 02-27"),
        ("-2-last 2 *", "02-27 02-28"),
        ("30-L * *", "01-30 01-31 03-30"),
        ("30-2 * *", "01-02 01-30 01-31 02-01"),
        ("*/14 * *", "01-15 01-29 02-01"),
        ("5 dec-feb/2 *", "02-05 12-05"),
        ("* * mon#2,fri#L", "01-14 01-25 02-11"),
        ("* * tue#5", "01-29 04-30"),
        ("* * sun%2", "01-06 01-20"),
        ("* * sun%2+1", "01-13 01-27"),
        ("* * 1-5/2", "01-02 01-04 01-07"),
    ],
)
def test_cron_days(cron, days):
    assert runs({"cron": f"0 8 {cron}"}, len(days.split())) == [f"{day} 08:00" for day in days.split()]


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        ({"cron": "40/15 * * * *"}, "01-01 12:40, 01-01 12:55, 01-01 13:40"),
        ({"cron": "/25 0 22-1/3 * * *"}, "01-01 22:00, 01-01 22:00:25, 01-01 22:00:50, 01-02 01:00"),
        ({"cron": "@noon +09:00", "every": "1s"}, "01-02 03:00"),
        ({"cron": ["@daily", {"first_in": "5m"}]}, "01-01 12:05, 01-02 00:00"),
        ({"every": "50m"}, "01-01 12:50, 01-01 13:40"),
        ({"every": ["1h", {":first_in": "1m"}]}, "01-01 12:01, 01-01 13:01"),
        ({"every": "1d", "first_at": "2029-06-01 03:00Z"}, "01-02 03:00, 01-03 03:00"),
        ({"every": "1d", "first_at": "2030-02-01 09:00", "tz": "Asia/Tokyo"}, "02-01 00:00, 02-02 00:00"),
        ({"every": "10.minutes", "at": "*:45"}, "01-01 12:45, 01-01 12:55, 01-01 13:05"),
        ({"every": "25.minutes", "at": "3:20"}, "01-02 03:20, 01-02 03:45, 01-03 03:20"),
        ({"every": "3.days", "at": "thu 6:30 pm"}, "01-03 18:30, 01-06 18:30"),
        ({"every": "2.weeks", "at": "Mon 9:00", "first_at": "2029-12-25"}, "01-14 09:00, 01-28 09:00"),
        ({"every": "36h", "at": "0:00"}, "01-02 00:00, 01-03 12:00"),
        ({"every": "2.months", "at": "13:00"}, "01-01 13:00, 03-01 13:00, 05-01 13:00"),
    ],
)
def test_next_runs(mapping, expected):
    assert runs(mapping, expected.count(",") + 1) == expected.split(", ")


def test_months_keep_their_date_through_short_ones():
    found = runs({"every": "1.month", "at": "7:00"}, 3, "2030-01-30 12:00")
    assert found == ["01-31 07:00", "02-28 07:00", "03-31 07:00"]


@pytest.mark.parametrize(
    ("mapping", "count"),
    [
        ({"every": "1h", "times": 3}, 3),
        ({"every": "1h", "times": 1, "first_in": 0}, 1),
        ({"cron": "@weekly", "times": 5, "first_in": "1m"}, 5),
        ({"cron": "* * * * * *", "times": 1_234_567, "tz": "Europe/Paris"}, 1_234_567),
        ({"every": "1h", "last_in": "4h"}, 4),
        ({"every": "1h", "last_in": "4h", "jitter": "30m"}, 4),
        ({"cron": "@daily", "last_at": "2030-01-03 12:00"}, 2),
        ({"cron": "@daily", "last_at": "2020-01-01"}, 0),
    ],
)
def test_options_end_an_entry(mapping, count):
    assert due(mapping).count(ms(START), ms("2200-01-01 00:00")) == count


def test_first_in_zero_runs_at_once_and_keeps_the_phase():
    assert due({"every": "1h", "first_in": 0}).upcoming(ms(START), 2) == [ms(START) + 1, ms(START) + HOUR]


def test_the_past_extends_the_phase_unless_a_first_run_is_named():
    start = ms(START)
    assert due({"every": "1h"}).upcoming(start - 90 * MINUTE, 3) == [start - HOUR, start, start + HOUR]
    assert due({"cron": "@daily"}).count(start - 10 * DAY, start) == 10
    assert due({"every": "1h", "first_in": "1h"}).after(start - DAY) == start + HOUR
    assert due({"every": "1h", "first_at": "2030-01-01 10:00Z"}).after(start - DAY) == start - 2 * HOUR


def test_jitter_is_stable_spread_and_never_early():
    mapping = {"cron": "@daily", "jitter": "10m"}
    midnight = ms("2030-01-02 00:00")
    offsets = [due(mapping, name=f"entry {n}").after(ms(START)) - midnight for n in range(50)]
    assert all(0 <= offset <= 10 * MINUTE for offset in offsets)
    assert len({offset // MINUTE for offset in offsets}) >= 8
    assert due(mapping, name="entry 0").after(midnight + HOUR) == midnight + DAY + offsets[0]


def test_adding_jitter_does_not_repeat_the_run_that_just_happened():
    start = "2030-01-01 00:00:00.001"
    assert due({"cron": "@daily", "jitter": "1h"}, start).after(ms(start)) >= ms("2030-01-02 00:00")


def test_tilde_picks_once_per_entry_within_its_range():
    def minutes(cron, name):
        found = due({"cron": cron}, name=name).upcoming(ms(START) - 1, 3)
        return [to_datetime(run).minute for run in found]

    picks = [minutes("10~14 * * * *", f"entry {n}") for n in range(60)]
    assert {tuple(pick) for pick in picks} == {(minute,) * 3 for minute in range(10, 15)}
    first, second, third = minutes("~/20 * * * *", "entry")
    assert (second, third) == (first + 20, first + 40)


def test_counts_a_century_of_seconds():
    every_second = due({"cron": "* * * * * * America/New_York"})
    end = ms(START) + 36500 * DAY
    assert every_second.count(ms(START), end) == 36500 * 86400
    assert every_second.newest(ms(START), end, 3) == [end - 2000, end - 1000, end]


def test_triggers_serve_apscheduler():
    trigger = due({"cron": "@hourly"}).trigger
    noon = to_datetime(ms(START))
    assert isinstance(trigger, BaseTrigger)
    assert trigger.get_next_fire_time(None, noon) == noon
    assert trigger.get_next_fire_time(noon, noon) == to_datetime(ms(START) + HOUR)


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        (
            {"cron": "30 2 * * *"},
            ["2030-03-31 the clocks go forward: the 02:30 run will move to 03:30", "once"],
        ),
        ({"every": "1.day", "at": "2:15"}, ["will move to 03:15", "2030-10-27"]),
        ({"cron": "*/20 2 * * *"}, ["skipped", "twice"]),
        ({"every": "1d"}, ["from 13:00 to 14:00", "from 14:00 to 13:00"]),
        ({"cron": "30 2 * * mon"}, []),
        ({"cron": "30 4 * * *"}, []),
        ({"cron": "30 * * * *"}, []),
        ({"cron": "30 2 * * *", "times": 5}, []),
    ],
)
def test_notes_on_coming_clock_changes(mapping, expected):
    entry = parse_entry("entry", mapping, tz="Europe/Paris")
    notes = clock_notes(entry, due_times(entry.timing, entry.tz, ms(START)), ms(START))
    assert all(part in note for part, note in zip(expected, notes, strict=True))
