"""Reading a mapping whose keys are known, with a problem for each key or value that is wrong."""

import difflib
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from duetime.errors import InvalidValue
from duetime.schedule_file.document import Problems, Unreadable, line_of

T = TypeVar("T")

# Keys that other schedulers have, or that people expect.
_ADVICE = {
    "enabled": "to switch an entry off, pause it or write `never: true`",
    "status": "to switch an entry off, pause it or write `never: true`",
    "disabled": "to switch an entry off, pause it or write `never: true`",
    "interval": "write `every`",
    "in": "for a single run, write `every: [1d, {first_in: 5m, times: 1}]`",
    "schedule": "write `cron` or `every`",
    "timezone": "write `tz`",
    "time_zone": "write `tz`",
    "job": "write `class`",
    "task": "write `class`",
    "kwargs": "give `args` a mapping",
    "name": "remove it, as the entry's own key is its name",
    "active_job": "remove it, and name a wrapper in `custom_job_class` if the job needs one",
    "include_metadata": "give the job a `scheduled_time` parameter",
    "timeout": "set it on the job, as in @app.job(timeout=...)",
    "retry": "set it on the job, as in @app.job(retry=...)",
}


def normal_key(key: object) -> str:
    """Return a key without Ruby's colon, in lower case."""
    return str(key).strip().removeprefix(":").lower().replace("-", "_")


def suggestion(word: str, known: Collection[str]) -> str | None:
    close = difflib.get_close_matches(word[:200], known, n=1, cutoff=0.7)
    return f"did you mean {close[0]!r}?" if close else None


class Keys:
    """The keys of one entry, or of a file's own settings. `subject` starts each of its problems."""

    def __init__(self, subject: str, line: int | None, problems: Problems) -> None:
        self.subject = subject
        self.line = line
        self.problems = problems
        self.values: dict[str, Any] = {}
        self.lines: dict[str, int | None] = {}
        self.misspelt = False

    def take(self, mapping: Mapping[Any, Any], known: Collection[str]) -> None:
        """Add a mapping's keys to those held."""
        for written, value in mapping.items():
            key = str(written) if written in known else normal_key(written)
            line = line_of(mapping, written, self.line)
            if key not in known:
                self.misspelt = True
                if not isinstance(written, Unreadable):
                    self._add(f"unknown key {written!r:.80}: {_advice(key, known)}", line)
            elif key in self.values:
                self._add(f"{key} is given twice: remove one", line)
            else:
                self.values[key] = value
                self.lines[key] = line

    def has(self, key: str) -> bool:
        """Whether a key has a value. An empty one is the same as none."""
        value = self.values.get(key)
        return value is not None and not (isinstance(value, str) and not value.strip())

    def read(self, key: str, reader: Callable[[Any], T]) -> T | None:
        """Return a key's value as `reader` reads it, or None if it has none or is refused."""
        if key not in self.values or not self.has(key) or isinstance(self.values[key], Unreadable):
            return None
        try:
            return reader(self.values[key])
        except InvalidValue as error:
            self.refuse(f"{key}: {error}", key)
            return None

    def refuse(self, message: str, key: str = "") -> None:
        self._add(message, self.lines.get(key, self.line))

    def _add(self, message: str, line: int | None) -> None:
        self.problems.add(f"{self.subject}: {message}" if self.subject else message, line)


def _advice(key: str, known: Collection[str]) -> str:
    if "=>" in key:
        return "write `key: value` in place of Ruby's =>"
    return _ADVICE.get(key) or suggestion(key, known) or f"the keys here are {', '.join(sorted(known))}"
