import pytest

from duetime.schedule_file import parse_entry
from duetime.timing.describe import describe, describe_catch_up, expression


def entry(**mapping):
    return parse_entry("entry", mapping, tz="UTC")


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("30 9 * * 1-5", "At 09:30 on Monday to Friday"),
        ("@daily", "Every day at 00:00"),
        ("*/20 * * * * *", "Every 20 seconds"),
        ("*/45 * * * *", "At minutes 0 and 45 of every hour"),
        ("5 */3 * * *", "Every 3 hours from 00:05"),
        ("0 9-17 * * *", "Every hour from 09:00 to 17:00"),
        ("*/10 8-11 * * sat", "Every 10 minutes, from 08:00 to 11:59, on Saturday"),
        ("0 0 L 2 *", "At 00:00 on the last day of February"),
        ("0 0 2 * mon", "At 00:00 on the 2nd of the month and also on Monday"),
        ("0 0 1-7 * mon&", "At 00:00 on Monday, if it is also the 1st to 7th of the month"),
        ("0 0 * * fri#L", "At 00:00 on the last Friday of the month"),
    ],
)
def test_cron(cron, words):
    assert describe(entry(cron=cron)) == words


@pytest.mark.parametrize(
    ("mapping", "words", "written"),
    [
        ({"never": True}, "Manual only", "never"),
        ({"every": "1d"}, "Every 24 hours", "every 1d"),
        ({"every": "1.week", "at": "Sun 2:00"}, "Every week on Sunday at 02:00", "every 1.week at Sun 2:00"),
        ({"every": "5m", "at": "6:00"}, "Every 5 minutes from 06:00 to 06:59, every day", "every 5m at 6:00"),
        (
            {"every": ["1h", {":first_in": "90s"}], "times": 2},
            "Every hour; first run 1m 30s after it is stored; 2 runs in all",
            "every 1h (times: 2, first_in: 90s)",
        ),
    ],
)
def test_other_timings(mapping, words, written):
    assert (describe(entry(**mapping)), expression(entry(**mapping))) == (words, written)


def test_catch_up():
    assert describe_catch_up(entry(every="1h")) == "Catches up on the latest missed run"
    assert "last 6h" in describe_catch_up(entry(every="1h", at="*:00"))
