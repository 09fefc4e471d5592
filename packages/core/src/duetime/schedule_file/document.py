"""What a schedule file holds once it is read: mappings that know their lines, and values still as text."""

from collections.abc import Mapping
from typing import Any

from duetime.errors import Problem, ScheduleError

MAX_DEPTH = 64
MAX_PROBLEMS = 100
TOO_DEEP = f"nested past the limit of {MAX_DEPTH} levels: flatten it"


class Block(dict[str, Any]):
    """A mapping from a file."""

    __slots__ = ("anchored", "lines")

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}
        self.anchored: tuple[str, ...] | set[str] = ()  # the keys whose values carry a YAML anchor


class Unquoted(str):
    """Text that YAML would take for a number or a boolean. What it is depends on the key it is under."""

    __slots__ = ()


class Unreadable(str):
    """Text whose problem is already reported, so that it need not be refused a second time."""

    __slots__ = ()


def line_of(mapping: Mapping[Any, Any], key: object, default: int | None = None) -> int | None:
    return mapping.lines.get(str(key), default) if isinstance(mapping, Block) else default


class Problems:
    """Gathers all that is wrong with a schedule, to refuse it once."""

    def __init__(self, file: str | None = None) -> None:
        self.file = file
        self.found: list[Problem] = []

    def add(self, message: str, line: int | None = None) -> None:
        self.found.append(Problem(message, self.file, line))
        if len(self.found) >= MAX_PROBLEMS:
            more = Problem(f"stopped after {MAX_PROBLEMS} problems: there may be more", self.file)
            raise ScheduleError([*self.error().problems, more])

    def fatal(self, message: str, line: int | None = None) -> ScheduleError:
        """Add a problem after which reading cannot go on, and return the error to raise."""
        self.found.append(Problem(message, self.file, line))
        return self.error()

    def error(self) -> ScheduleError:
        return ScheduleError(sorted(dict.fromkeys(self.found), key=lambda problem: problem.line or 0))

    def raise_any(self) -> None:
        if self.found:
            raise self.error()
