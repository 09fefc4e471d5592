"""Reading what people type: searches, times and arguments."""

import re
from typing import Any

import msgspec

from duetime import InvalidValue
from duetime.storage import payload
from duetime.timing.durations import SECOND, duration_ms
from duetime.timing.moments import moment_ms, parse_moment
from duetime_web import visit
from duetime_web.formats import absolute

MAX_SEARCH_CHARACTERS = 500
MAX_TERMS = 12
_TERM = re.compile(
    r"""(?: (?P<key>\w+)= | "(?P<json_key>[^"]+)":\s* ) (?P<value> "[^"]*" | [^\s,]+ ) ,?
    | "(?P<phrase>[^"]+)" (?!\S) | \S+""",
    re.VERBOSE,
)
_LOOKS_LIKE_MOMENT = re.compile(r"\d{4}[-/]|\d{9}|\d{8}T")
_PLAIN_QUOTES = str.maketrans("\u201c\u201d", '""')  # phones type these


def search_terms() -> list[list[str]]:
    """The words and "phrases" of the search box, each with the ways that JSON may spell it."""
    query = visit.text("q")
    if len(query) > MAX_SEARCH_CHARACTERS:
        raise InvalidValue(f"a search can be up to {MAX_SEARCH_CHARACTERS} characters long: shorten it")
    terms = [_spellings(term) for term in _TERM.finditer(query.translate(_PLAIN_QUOTES))]
    if len(terms) > MAX_TERMS:
        raise InvalidValue(f"a search can have up to {MAX_TERMS} words: put a phrase in quotes")
    return terms


def holds_terms(terms: list[list[str]], *texts: str | None) -> bool:
    text = "\n".join(filter(None, texts)).lower()
    return all(any(spelling.lower() in text for spelling in term) for term in terms)


def moment(text: str) -> int:
    return moment_ms(parse_moment(text, visit.current.zone))


def time_range() -> tuple[int | None, int | None]:
    """From `start` up to `end`. The same moment for both means that second."""
    start, end = (moment(text) if (text := visit.text(name)) else None for name in ("start", "end"))
    if start is not None and end is not None and end <= start:
        if end < start:
            raise InvalidValue("the range ends before it starts")
        end += SECOND
    return start, end


def due_time(text: str) -> int:
    """A delay from now, or a moment to come."""
    now = visit.current.now
    if not text:
        raise InvalidValue("say when: a delay such as 2h, or a moment such as 2030-01-31 09:00")
    if text.lower() == "now":
        return now
    if not _LOOKS_LIKE_MOMENT.match(text):
        return now + duration_ms(re.sub(r"(?i)^(in\s+|\+)", "", text))
    if (due := moment(text)) < now:
        raise InvalidValue(f"{absolute(due)} has passed: give a later time, or write now")
    return due


def json_value(label: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except payload.DECODING_ERRORS as error:
        raise InvalidValue(
            f'{label} must be JSON, with text in straight double quotes, as in {{"user": "ada"}} ({error})'
        ) from None


def _spellings(term: re.Match[str]) -> list[str]:
    found = []
    text = term["phrase"] or term[0]
    # Redis's Lua folds the case of ASCII only.
    for cased in {text} if text.isascii() else {text, text.lower(), text.upper(), text.title()}:
        found += [cased, msgspec.json.encode(cased).decode()[1:-1], payload.quoted(cased).decode()[1:-1]]
    if term["value"]:  # a whole value, so that user_id=7 does not find 70
        key, value = term["key"] or term["json_key"], term["value"].strip('"')
        found += [f'"{key}":{value},', f'"{key}":{value}}}', f'"{key}":"{value}"']
    return sorted(set(found))
