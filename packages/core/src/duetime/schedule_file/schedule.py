"""From a file, or a mapping of the same shape, to a Schedule."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from duetime.entry import CatchUp, Entry
from duetime.schedule_file import values
from duetime.schedule_file.document import Block, Problems, line_of
from duetime.schedule_file.entries import ENTRY_KEYS, Defaults, app_zone, read_entry
from duetime.schedule_file.keys import Keys, normal_key, suggestion
from duetime.schedule_file.layout import SETTINGS, is_fragment, is_setting, section_for
from duetime.schedule_file.variables import expand


class Schedule(msgspec.Struct, frozen=True, kw_only=True):
    """The entries of one file or mapping, in its order."""

    entries: list[Entry]
    lines: dict[str, int]  # by entry name; empty for a mapping
    path: str | None
    digest: str  # of what the entries mean, whatever their layout and the machine's zone


def read_schedule(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    env: str | None = None,
    tz: str | None = None,
    catch_up: CatchUp | None = None,
) -> Schedule:
    """Read a schedule, or raise ScheduleError with all of its problems.

    `env` picks the part of a file that is keyed by environment. `tz` and `catch_up` hold where it is silent.
    """
    path = None if isinstance(source, Mapping) else os.fspath(source)
    problems = Problems(path)
    defaults = Defaults(app_zone(tz, problems), catch_up=catch_up)
    top: Any = source
    has_templates = False
    if path is not None:
        from duetime.schedule_file.yaml_reader import read_yaml  # the API's entries need no YAML

        top, has_templates = read_yaml(path, problems)
    if top is None or top == []:
        top = {}
    if not isinstance(top, Mapping):
        found = values.kind_of(top) if isinstance(top, list) else "text"
        raise problems.fatal(
            f"the file holds {found}: it must map names to entries, as in `name: {{every: 5m}}`", 1
        )

    level = section_for(top, env, problems)
    if level is None:
        level = top
    else:
        defaults = _read_settings(top, defaults, problems)
    defaults = _read_settings(level, defaults, problems)

    entries: dict[str, Entry] = {}
    lines = {}
    for key, mapping in level.items():
        if is_setting(key) or is_fragment(level, key):
            continue
        line = line_of(level, key)
        if not isinstance(mapping, Mapping) and (advice := _misplaced(key, mapping)):
            problems.add(advice, line)
            continue
        if has_templates:
            key, mapping = expand([key, mapping], problems)
        if entry := read_entry(key, mapping, line, defaults, problems):
            if entry.name in entries:
                problems.add(f"duplicate entry {entry.name!r} once variables are filled in: rename one", line)
            entries[entry.name] = entry
            if line:
                lines[entry.name] = line
    problems.raise_any()
    return Schedule(entries=list(entries.values()), lines=lines, path=path, digest=_digest(entries))


def _read_settings(level: Mapping[Any, Any], outer: Defaults, problems: Problems) -> Defaults:
    settings = Block()
    for key in filter(is_setting, level):
        settings[key] = expand(level[key], problems)
        if line := line_of(level, key):
            settings.lines[key] = line
    keys = Keys("", None, problems)
    keys.take(settings, SETTINGS)
    catch_up = keys.read("queue_ahead", values.minutes)
    return Defaults(
        tz=keys.read("tz", values.zone) or outer.tz,
        queue=keys.read("queue_name", values.name) or outer.queue,
        catch_up=outer.catch_up if catch_up is None else catch_up,
    )


def _misplaced(key: object, value: object) -> str | None:
    """Explain a top-level key that is neither an entry nor a setting."""
    word = normal_key(key)
    if str(key).startswith(("\xa0", "\u3000")):
        return f"{word!r:.80} is indented with no-break spaces: use ordinary ones"
    if word in ENTRY_KEYS:
        wide = ", or write queue_name for the whole file" * (word == "queue")
        return f"{word} is a key of an entry: indent it under the entry's name{wide}"
    if value is None:
        return f"entry {key!r:.80} is empty: indent its keys under it, or remove it"
    close = "did you mean 'tz'?" if word in ("timezone", "time_zone") else suggestion(word, SETTINGS)
    return close and f"unknown setting {key!r:.80}: {close}"


def _digest(entries: dict[str, Entry]) -> str:
    meanings = [
        msgspec.structs.replace(entry, written={}, tz=entry.tz if entry.tz_given else "")
        for _, entry in sorted(entries.items())
    ]
    return hashlib.sha256(msgspec.json.encode(meanings, order="deterministic")).hexdigest()[:16]
