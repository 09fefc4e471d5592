"""Times, numbers and arguments as people read them."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import msgspec
from markupsafe import Markup, escape

from duetime.loading import describe_source
from duetime.names import counted
from duetime.timing.describe import describe, describe_catch_up, expression
from duetime.timing.durations import DAY, HOUR, MINUTE, SECOND, YEAR, format_duration
from duetime.timing.moments import END_OF_TIME, moment_ms, to_datetime
from duetime_web import visit

ROW_CHARACTERS = 160
MAX_SHOWN = 20_000
_UNITS = ((YEAR, "y"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"))


def ms_of(moment: int | datetime) -> int:
    return moment if isinstance(moment, int) else moment_ms(moment)


def local(moment: int | datetime) -> datetime:
    return to_datetime(min(ms_of(moment), END_OF_TIME)).astimezone(visit.current.zone)


def absolute(moment: int | datetime) -> str:
    return f"{local(moment):%Y-%m-%d %H:%M:%S %Z}"


def iso(moment: int | datetime) -> str:
    return f"{to_datetime(ms_of(moment)):%Y-%m-%dT%H:%M:%SZ}"


def relative(moment: int | datetime) -> str:
    ahead = ms_of(moment) - visit.current.now
    if abs(ahead) < SECOND:
        return "now" if ahead > 0 else "just now"
    return f"in {span(ahead)}" if ahead > 0 else f"{span(-ahead)} ago"


def span(ms: int) -> str:
    """A length of time in its two largest units."""
    for (size, unit), (small_size, small_unit) in pairwise(_UNITS):
        if ms >= size:
            rest = ms % size // small_size
            return f"{ms // size}{unit} {rest}{small_unit}" if rest else f"{ms // size}{unit}"
    return f"{ms // SECOND}s" if ms >= SECOND else f"{ms}ms"


def elapsed(ms: int) -> str:
    return f"{ms / SECOND:.1f}s" if SECOND <= ms < MINUTE else span(max(ms, 0))


def count(number: int, noun: str = "", plural: str = "") -> str:
    return counted(number, noun, plural) if noun else f"{number:,}"


def compact(number: int) -> str:
    for size, mark in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= max(size, 10_000):
            return f"{number * 10 // size / 10:g}{mark}"
    return f"{number:,}"


def cut(text: str, length: int = ROW_CHARACTERS) -> str:
    return text if len(text) <= length else text[:length] + "…"


def tail(text: str, length: int) -> str:
    return text if len(text) <= length else "…" + text[-length:]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(error: object) -> str:
    text = cut(str(error), 2000)
    return capital(text) + ("" if text.endswith((".", "?", "…")) else ".")


def to_json(value: object, indent: int = 0) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()


def pretty(value: object) -> str:
    text = to_json(value, 2)
    more = len(text) - MAX_SHOWN
    return text if more <= 0 else f"{text[:MAX_SHOWN]}\n… and {more:,} more characters"


def arguments(args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    """As in a call, cut to fit a row."""
    shown = [to_json(value) for value in args[:ROW_CHARACTERS]]
    shown += [f"{key}={to_json(value)}" for key, value in list(kwargs.items())[:ROW_CHARACTERS]]
    return cut(", ".join(shown))


def prose(text: str) -> Markup:
    """Escape a message, and set what it has in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def element_id(name: str) -> str:
    """Lets a refresh tell which row is which, whatever characters its name has."""
    return "r" + blake2b(name.encode(), digest_size=8).hexdigest()


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(absolute, iso, local, relative, span, elapsed, format_duration),
        *(count, compact, cut, tail, capital, sentence, pretty, arguments, prose, element_id),
        *(describe, describe_catch_up, describe_source, expression),
    )
}
