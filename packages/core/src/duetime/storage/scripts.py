"""The Lua scripts, and requests to run them."""

import hashlib
import re
from collections.abc import Awaitable, Generator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Argument = bytes | str | int

FORMAT_VERSION = 1
_FOLDER = Path(__file__).with_name("lua")
_INCLUDE = re.compile(r"^--include (\w+)$", re.MULTILINE)


class Script(NamedTuple):
    source: str
    sha: bytes
    writes: bool


class Call(NamedTuple):
    """A request to run one script. `ids` are the jobs in doubt if its reply is lost."""

    script: str
    args: Sequence[Argument] = ()
    ids: Sequence[str] = ()
    awaits_replicas: bool = True  # False where a daemon makes a caller's write, and must not need a replica


# An operation is written once, as a generator that yields what it needs done and is sent the result.
# A blocking and an asynchronous driver (drivers.py) then run it.
Steps = Generator[Call | Awaitable[Any], Any, T]


@cache
def load_script(name: str) -> Script:
    """Read a script, with each `--include` replaced by that file of `shared/` the first time."""
    included: set[str] = set()

    def expand(path: Path) -> str:
        return _INCLUDE.sub(include, path.read_text(encoding="utf-8"))

    def include(line: re.Match[str]) -> str:
        if line[1] in included:
            return ""
        included.add(line[1])
        return expand(_FOLDER / "shared" / f"{line[1]}.lua")

    source = expand(_FOLDER / f"{name}.lua")
    sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
    return Script(source, sha.encode(), writes="no-writes" not in source.partition("\n")[0])
