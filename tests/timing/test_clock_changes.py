"""Due times around clock changes, against an oracle that tries every quarter of an hour."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from duetime.schedule_file import parse_entry
from duetime.timing.due_times import due_times
from duetime.timing.moments import moment_ms

STEP = timedelta(minutes=15)
CHANGES = [
    ("America/New_York", "2025-03-09"),
    ("America/New_York", "2025-11-02"),
    ("Europe/London", "2024-03-31"),
    ("Europe/London", "2024-10-27"),
    ("Australia/Lord_Howe", "2024-04-07"),  # by half an hour
    ("Australia/Lord_Howe", "2024-10-06"),
    ("America/Santiago", "2024-04-07"),  # at midnight
    ("America/Santiago", "2024-09-08"),
    ("America/Nuuk", "2024-03-30"),  # from 23:00 into the next day
    ("Antarctica/Troll", "2024-03-31"),  # by two hours
    ("Antarctica/Troll", "2024-10-27"),
    ("Pacific/Chatham", "2024-09-29"),  # at 02:45
    ("Pacific/Apia", "2011-12-30"),  # a whole day skipped
]
QUARTERS = [0, 15, 30, 45]
NIGHT = [22, 23, 0, 1, 2, 3, 4]


def around(day):
    middle = datetime.fromisoformat(day).replace(tzinfo=UTC)
    return [middle + n * STEP for n in range(-6 * 96, 6 * 96)]


def by_real_time(moments, zone, matches):
    return [moment_ms(moment) for moment in moments if matches(moment.astimezone(zone))]


def by_wall_clock(moments, zone, matches):
    # With fold=0, Python reads a repeated time as the first and shifts a skipped one by the gap.
    return sorted({moment_ms(shown.replace(tzinfo=zone)) for shown in moments if matches(shown)})


def assert_agrees(due, expected, moments, rng, label):
    earliest, latest = moment_ms(moments[2 * 96]), moment_ms(moments[-2 * 96])
    edges = [earliest, latest, *(t + nudge for t in expected if earliest < t < latest for nudge in (-1, 0))]
    edges += [rng.randrange(earliest, latest) for _ in range(5)]
    for start, end in [(earliest, latest), *(sorted(rng.sample(edges, 2)) for _ in range(4))]:
        within = [t for t in expected if start < t <= end]
        *upcoming, beyond = due.upcoming(start, len(within) + 1)
        assert (upcoming, beyond > end) == (within, True), label
        assert due.count(start, end) == len(within), label
        assert due.newest(start, end, len(within) + 1) == within, label
        assert due.newest(start, end, 2) == within[-2:], label


@pytest.mark.parametrize(("tz", "day"), CHANGES)
def test_cron(tz, day):
    rng, moments = random.Random(tz + day), around(day)
    for _ in range(25):
        minute, minutes = rng.choice([("*/15", QUARTERS), ("/30", [0, 30]), *[listed(rng, QUARTERS)] * 4])
        hour, hours = rng.choice([("*", range(24)), ("*/2", range(0, 24, 2)), *[listed(rng, NIGHT)] * 4])
        weekday, weekdays = rng.choice([("*", range(7)), listed(rng, range(7))])
        cron = f"{minute} {hour} * * {weekday} {tz}"

        def matches(time, minutes=minutes, hours=hours, weekdays=weekdays):
            return time.minute in minutes and time.hour in hours and time.isoweekday() % 7 in weekdays

        oracle = by_real_time if {"*", "/"} & set(minute + hour) else by_wall_clock
        entry = parse_entry("entry", {"cron": cron})
        due = due_times(entry.timing, tz, moment_ms(rng.choice(moments)))
        assert_agrees(due, oracle(moments, ZoneInfo(tz), matches), moments, rng, cron)


@pytest.mark.parametrize(("tz", "day"), CHANGES)
def test_every_with_at(tz, day):
    rng, moments, zone = random.Random(tz + day), around(day), ZoneInfo(tz)
    anchor = moments[96] + timedelta(seconds=1)
    for _ in range(15):
        hour, minute = rng.choice(NIGHT), rng.choice(QUARTERS)
        days, minutes = rng.choice([(1, 0), (2, 0), (3, 0), (0, 15), (0, 30)])
        first = next(
            t for t in moments if (t.hour, t.minute) == (hour, minute) and t.replace(tzinfo=zone) > anchor
        )

        def matches(time, first=first, step=timedelta(days=days, minutes=minutes)):
            in_hour = time.hour == first.hour and time.minute >= first.minute
            return time >= first and in_hour and not (time - first) % step

        mapping = {"every": f"{days}d {minutes}m", "at": f"{hour}:{minute:02}"}
        due = due_times(parse_entry("entry", mapping, tz=tz).timing, tz, moment_ms(anchor))
        assert_agrees(due, by_wall_clock(moments, zone, matches), moments, rng, mapping)


def test_a_first_run_shifted_over_midnight_keeps_its_own_day():
    timing = parse_entry("entry", {"every": "2.days", "at": "23:30"}, tz="UTC").timing
    zone = ZoneInfo("America/Nuuk")
    anchor = moment_ms(datetime(2024, 3, 30, 12, tzinfo=zone))
    expected = [datetime(2024, 3, 31, 0, 30, tzinfo=zone), datetime(2024, 4, 1, 23, 30, tzinfo=zone)]
    assert due_times(timing, zone.key, anchor).upcoming(anchor, 2) == list(map(moment_ms, expected))


def listed(rng, choices):
    values = rng.sample(choices, rng.randint(1, 4))
    return ",".join(map(str, values)), values
