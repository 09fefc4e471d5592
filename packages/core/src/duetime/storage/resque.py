"""resque-scheduler's lock, stored entries and last runs, and how many of its delayed jobs wait."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from duetime.storage.entries import PAGE
from duetime.storage.scripts import Call, Steps

_SECONDS_PER_COUNT = 5000

# Entries as Ruby stored them: each name's JSON, or None for one that it removed.
Texts = Mapping[bytes, bytes | None]


class Hold(NamedTuple):
    """How an attempt on the lock ended. The last two states name who has it instead."""

    state: Literal["renewed", "taken", "taken_from_ruby", "ruby", "stand_in"]
    holder: str


class Waiting(NamedTuple):
    """The jobs in Ruby's delayed keys. If not `exact`, each of the later seconds was taken to hold one."""

    jobs: int
    exact: bool


def lock_name(prefix: str | None) -> str:
    return f"{prefix}:" * bool(prefix) + "resque_scheduler_master_lock"


def dynamic_source(source: str) -> str:
    """The source of the copies of Ruby's stored entries. Any other source may take their names."""
    return f"resque:{source}"


def is_dynamic(source: str) -> bool:
    return source.startswith(dynamic_source(""))


def hold_lock(lock: str, process_id: str, holder: str, timeout_ms: int) -> Steps[Hold]:
    state, found = yield Call("hold_resque_lock", [lock, process_id, holder, timeout_ms])
    return Hold(state.decode(), found.decode(errors="replace"))


def release_lock(lock: str, process_id: str) -> Steps[None]:
    yield Call("release_resque_lock", [lock, process_id])


def read_ruby_holder(lock: str) -> Steps[str | None]:
    holder: bytes | None = yield Call("read_resque_lock", [lock])
    return None if holder is None else holder.decode(errors="replace")


def share(lock: str, sources: Sequence[str]) -> Steps[None]:
    """From now on, no daemon fires these sources' entries while Ruby holds the lock."""
    yield Call("share_with_resque", [lock, *sources])


def take_over(names: Sequence[str], lock: str = "") -> Steps[None]:
    """Start entries' timing from now. With a `lock`, these are all that it covers."""
    for start in range(0, len(names), PAGE):
        yield Call("take_over_resque_entries", ["", *names[start : start + PAGE]])
    if lock:
        yield Call("take_over_resque_entries", [lock])


def read_last_runs() -> Steps[dict[str, int]]:
    """When Ruby last queued each entry or, if we did, that run's due time; to the second."""
    found = {}
    for name, text in (yield from _read_hash("last_runs")).items():
        with suppress(ValueError):
            moment = datetime.strptime(text.decode().replace("UTC", "Z"), "%Y-%m-%d %H:%M:%S %z")
            found[name.decode()] = int(moment.timestamp()) * 1000
    return found


def read_entries() -> Steps[dict[bytes, bytes]]:
    return _read_hash("schedules")


def read_changes() -> Steps[Texts]:
    """Some of the entries that Ruby announced. They stay announced until `mark_followed`."""
    return dict((yield Call("read_resque_changes")))


def mark_followed(changes: Texts) -> Steps[None]:
    yield from _settle("followed", changes)


def remove_imported(imported: Texts) -> Steps[list[bytes]]:
    """Return the names that stay, because Ruby changed them after they were read."""
    return _settle("imported", imported)


def count_waiting(*, exact: bool = False) -> Steps[Waiting]:
    """One short call, however many wait; or, if `exact`, as many as it takes."""
    total = read = 0
    while True:
        jobs, later = yield Call("count_resque_delayed", [read, _SECONDS_PER_COUNT])
        total, read = total + jobs, read + _SECONDS_PER_COUNT
        if not (later and exact):
            return Waiting(total + later, not later)


def _settle(how: str, texts: Texts) -> Steps[list[bytes]]:
    pairs = [part for name, text in texts.items() for part in (name, text or b"")]
    changed: list[bytes] = yield Call("settle_resque_entries", [how, *pairs])
    return changed


def _read_hash(which: Literal["schedules", "last_runs"]) -> Steps[dict[bytes, bytes]]:
    found: dict[bytes, bytes] = {}
    cursor = b"0"
    while True:
        cursor, flat = yield Call("read_resque_hash", [which, cursor])
        found.update(zip(flat[::2], flat[1::2], strict=True))
        if cursor == b"0":
            return found
