"""Telling apart what a file's top level holds: settings, entries, environments and shared fragments."""

import re
from collections.abc import Mapping
from typing import Any

from duetime.schedule_file.document import Block, Problems, line_of
from duetime.schedule_file.entries import ENTRY_KEYS, TIMING_KEYS
from duetime.schedule_file.keys import normal_key, suggestion

SETTINGS = ("tz", "queue_name", "queue_ahead")
_USUAL_ENVIRONMENTS = ("development", "test", "staging", "production")
_FRAGMENT_NAME = re.compile(r"[._].*|x-.*|defaults?|base|common|shared|template", re.I)


def is_setting(key: object) -> bool:
    return normal_key(key) in SETTINGS


def is_fragment(level: Mapping[Any, Any], key: Any) -> bool:
    """Whether a key is there only to be aliased, like `defaults: &defaults`."""
    if not isinstance(level, Block) or key not in level.anchored:
        return False
    if not _has_timing(level[key]):
        return not _has_misspelt_timing(level[key])
    return bool(_FRAGMENT_NAME.fullmatch(key)) and (
        key[0] == "." or "class" not in map(normal_key, level[key])
    )


def section_for(top: Mapping[Any, Any], env: str | None, problems: Problems) -> Mapping[Any, Any] | None:
    """Return the part for `env` of a file that is keyed by environment, or None if it is not."""
    keys = [key for key in top if not is_setting(key)]
    anchored = top.anchored if isinstance(top, Block) else ()
    sections = [key for key in keys if _holds_entries(top[key])]
    if not sections and not (
        keys and all(key in (*_USUAL_ENVIRONMENTS, env) and not top[key] for key in keys)
    ):
        return None
    entries = [key for key in keys if _has_timing(top[key])]
    strays = [key for key in entries if key not in anchored]
    if strays and all(key in anchored for key in sections):
        return None
    if strays:
        section = next(key for key in sections if key not in anchored)
        raise problems.fatal(
            f"{section!r:.80} holds entries, as an environment does, but the entry {strays[0]!r:.80} stands "
            "beside it: put every entry under an environment, or none and give them `env` keys",
            line_of(top, section if len(sections) <= len(strays) else strays[0]),
        )
    names = {str(key): key for key in keys if key in sections or key not in anchored or not top[key]}
    if env is None or env not in names:
        cause = "no --env was given" if env is None else f"has none named {env!r:.80}"
        fix = suggestion(env, names) if env else None
        raise problems.fatal(
            f"the file is keyed by environment ({', '.join(map(repr, names)):.300}) and {cause}: "
            f"{fix or 'choose one with --env or DUETIME_ENV'}",
            line_of(top, next(iter(names.values()))),
        )
    found = top[names[env]] or {}
    if not isinstance(found, Mapping):
        raise problems.fatal(f"the environment {env!r} must map names to entries", line_of(top, env))
    return found


def _has_timing(value: object) -> bool:
    return isinstance(value, Mapping) and any(
        (key in TIMING_KEYS or normal_key(key) in TIMING_KEYS) and not isinstance(item, Mapping)
        for key, item in value.items()
    )


def _has_misspelt_timing(value: object) -> bool:
    return isinstance(value, Mapping) and any(
        isinstance(item, str)
        and normal_key(key) not in ENTRY_KEYS
        and suggestion(normal_key(key), ("cron", "every"))
        for key, item in value.items()
    )


def _holds_entries(value: object) -> bool:
    if not isinstance(value, Mapping) or _has_timing(value):
        return False
    return any(
        isinstance(item, Mapping)
        and normal_key(key) not in ("args", "parameters")
        and not ENTRY_KEYS.isdisjoint(map(normal_key, item))
        for key, item in value.items()
    )
