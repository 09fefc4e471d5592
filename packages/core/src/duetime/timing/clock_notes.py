"""Pointing out the runs that a coming clock change will move, skip or repeat."""

from duetime.entry import Entry
from duetime.timing.clock_changes import ClockChange, clock_changes
from duetime.timing.cron_words import clock
from duetime.timing.due_times import DueTimes
from duetime.timing.durations import DAY, YEAR
from duetime.timing.moments import to_datetime
from duetime.timing.triggers import ElapsedTrigger, WallClockTrigger


def clock_notes(entry: Entry, due: DueTimes, now: int) -> list[str]:
    """Say what the clock changes of the next year do to an entry's runs."""
    notes = (_note(due, change) for change in clock_changes(entry.tz, now, now + YEAR))
    return [note for note in notes if note]


def _note(due: DueTimes, change: ClockChange) -> str | None:
    trigger, jump = due.trigger, change.after - change.before
    event = f"On {_date(change.at + change.after)} the clocks go {'forward' if jump > 0 else 'back'}"
    if isinstance(trigger, ElapsedTrigger):
        following = due.after(change.at - 1)
        if (
            trigger.interval % DAY
            or following is None
            or following - change.at > trigger.interval + due.offset
        ):
            return None
        return (
            f"{event}: runs move from {_clock(following + change.before)} "
            f"to {_clock(following + change.after)}, "
            "as `every` alone is elapsed time. Add `at` to keep to the clock."
        )
    if not isinstance(trigger, WallClockTrigger) or len(trigger.times.hours) == 24:
        return None
    low, high = sorted((change.at + change.before - 1, change.at + change.after - 1))
    shown = trigger.times.first(low, high)
    if shown is None:
        return None
    several = trigger.times.count(low, high) > 1
    runs = f"the runs from {_clock(shown)}" if several else f"the {_clock(shown)} run"
    if trigger.real_time and jump > 0:
        if not due.count(change.at - YEAR, change.at) or due.after(change.at) is None:
            return None  # it has not started by then, or has ended
        return f"{event}: {runs} will be skipped, as a wildcard hour or minute follows real time."
    moment = shown - change.before + due.offset
    if due.after(moment - 1) != moment:
        return None
    if jump > 0:
        return f"{event}: {runs} will move to {_clock(shown + jump)}."
    if trigger.real_time:
        return f"{event}: {runs} will happen twice, as a wildcard hour or minute follows real time."
    return f"{event}: {runs} will happen once, the first time the clock shows it."


def _date(shown: int) -> str:
    return f"{to_datetime(shown):%Y-%m-%d}"


def _clock(shown: int) -> str:
    time = to_datetime(shown)
    return clock(time.hour, time.minute, time.second)
