"""Readers for single values, from a file (as text) or from Python. Each raises InvalidValue."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, time, timedelta, tzinfo
from typing import Any

import msgspec

from duetime.errors import InvalidValue
from duetime.names import check_name
from duetime.schedule_file.document import MAX_DEPTH, TOO_DEEP, Unquoted
from duetime.timing.durations import MINUTE, duration_ms, format_duration, timedelta_to_ms
from duetime.timing.zones import find_zone

_FLAGS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9](?:_?[0-9]){0,99}|0x[0-9a-fA-F]{1,64})")
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99})?\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?")
_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u00ab"


def kind_of(value: object) -> str:
    if isinstance(value, Mapping):
        return "a mapping"
    return "a list" if isinstance(value, list | tuple) else "nothing" if value is None else f"{value!r:.80}"


def text(value: object) -> str:
    if isinstance(value, str):
        return _encodable(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    raise InvalidValue(
        f"it must be text, not {kind_of(value)}: write one value, in quotes if it holds a colon"
    )


def name(value: object) -> str:
    """Read the name of a job or a queue."""
    found = check_name("name", text(value).strip())
    if found[0] in _QUOTES:
        raise InvalidValue(
            f"{found} is in typographic quotes, which would be part of the name: use plain ones"
        )
    if found.endswith(","):
        raise InvalidValue(f"the comma in {found!r} would be part of the name: remove it")
    return found


def flag(value: object) -> bool:
    found = _FLAGS.get(str(value).strip().lower()) if isinstance(value, str | int) else None
    if found is None:
        raise InvalidValue(f"it must be true or false, not {kind_of(value)}")
    return found


def duration(value: Any) -> int:
    if isinstance(value, Mapping | list | tuple):
        raise InvalidValue(f"it must be one duration, such as 30s or 1h30m, not {kind_of(value)}")
    return duration_ms(value.replace("_", "") if isinstance(value, Unquoted) else value)


def positive_duration(value: object) -> int:
    if ms := duration(value):
        return ms
    raise InvalidValue("it must be longer than 0: give a duration such as 30s or 1h30m")


def minutes(value: object) -> int:
    """Read a duration whose bare number is minutes, as in simple_scheduler."""
    bare = isinstance(value, int | float) or (isinstance(value, str) and not any(map(str.isalpha, value)))
    return duration(value) * (MINUTE // 1000 if bare else 1)


def zone(value: object) -> str | None:
    if isinstance(value, tzinfo):
        value = "UTC" if value is UTC else str(value)
    return None if value == "nil" else find_zone(text(value)).key  # simple_scheduler's sample has `tz: nil`


def environments(value: object) -> list[str]:
    items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
    listed = " ".join(map(text, items)) if isinstance(items, list | tuple) else text(items)
    return [check_name("environment", env) for env in listed.replace(",", " ").split()]


def json_value(value: Any, depth: int = 0) -> Any:
    """Return an argument as plain JSON data."""
    if isinstance(value, Unquoted):
        return _typed(value)
    if type(value) is str:
        return _encodable(value)
    if value is None or type(value) in (bool, int):
        return value
    if type(value) is float:
        if not math.isfinite(value):
            raise InvalidValue(f"JSON has no {value}: pass it as text")
        return value
    if depth > MAX_DEPTH:
        raise InvalidValue(TOO_DEEP)
    if isinstance(value, list | tuple):
        return [json_value(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        found = {_json_key(key): json_value(item, depth + 1) for key, item in value.items()}
        if len(found) < len(value):
            raise InvalidValue("two of its keys are the same once they are text, as JSON needs: rename one")
        return found
    if isinstance(value, str):
        return _encodable(value)
    try:
        return json_value(msgspec.to_builtins(value, order="deterministic"), depth + 1)
    except (TypeError, RecursionError):
        raise InvalidValue(
            f"a value of type {type(value).__name__} cannot travel as JSON: pass its id or its plain data"
        ) from None


def as_written(value: Any, depth: int = 0) -> Any:
    """Return a setting as JSON data that reads back to the same meaning."""
    if isinstance(value, Unquoted):
        typed = {"true": True, "false": False}.get(
            value, int(value) if value[:19].isdecimal() and len(value) < 19 else None
        )
        return typed if str(typed).lower() == value else str(value)
    if isinstance(value, timedelta):
        return format_duration(timedelta_to_ms(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, tzinfo):
        return zone(value)
    if isinstance(value, list | tuple) and depth < 2:
        return [as_written(item, depth + 1) for item in value]
    if isinstance(value, Mapping) and depth < 2:
        return {text(key).removeprefix(":"): as_written(item, depth + 1) for key, item in value.items()}
    return json_value(value)


def _typed(value: Unquoted) -> bool | int | float | str:
    word = value.lower()
    if word in ("true", "false"):
        return word == "true"
    if word.isalpha():
        raise InvalidValue(
            f"a bare {value} is a boolean to some YAML readers and text to others: "
            f'write {str(_FLAGS[word]).lower()} or "{value}"'
        )
    if _INTEGER.fullmatch(value):
        return int(value, 0)
    return float(value) if _DECIMAL.fullmatch(value) else str(value)


def _json_key(key: object) -> str:
    return text(key if isinstance(key, str) else json_value(key))


def _encodable(value: str) -> str:
    """Return a plain str, whatever subclass came in."""
    try:
        return value if type(value) is str and value.isascii() else value.encode().decode()
    except UnicodeEncodeError:
        raise InvalidValue(f"{value!r:.80} is not valid Unicode: check where it came from") from None
