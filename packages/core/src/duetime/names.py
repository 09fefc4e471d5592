"""What may name a job, a queue, an entry or an id."""

import re
from collections.abc import Iterable

from duetime.errors import InvalidValue

MAX_NAME_BYTES = 200
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def check_name(kind: str, name: object) -> str:
    """Return `name` if it is one short line of text."""
    if not isinstance(name, str) or not name.strip():
        raise InvalidValue(f"the {kind} must be text that is not empty, not {name!r:.80}")
    if _UNPRINTABLE.search(name):
        raise InvalidValue(f"the {kind} {name!r:.80} holds a control character: remove it")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InvalidValue(f"the {kind} {name!r:.40}... is over {MAX_NAME_BYTES} bytes: shorten it")
    return name


def listed(names: list[str], most: int = 5) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Text to put after a name that is not known. It is empty if none is close."""
    from difflib import get_close_matches

    return "".join(f" (did you mean {close!r}?)" for close in get_close_matches(name, list(known), 1))
