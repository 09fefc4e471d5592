"""From one mapping to one Entry."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from duetime.entry import CatchUp, Entry, Parameter
from duetime.errors import InvalidValue
from duetime.names import check_name
from duetime.schedule_file import values
from duetime.schedule_file.document import Problems
from duetime.schedule_file.keys import Keys
from duetime.schedule_file.timings import OPTIONS, is_always_skipped, read_timing
from duetime.timing.durations import MINUTE
from duetime.timing.zones import machine_zone

TIMING_KEYS = frozenset(["cron", "every", "at", "never"])
ENTRY_KEYS = (
    TIMING_KEYS
    | OPTIONS
    | {"class", "custom_job_class", "queue", "args", "parameters", "description", "env", "rails_env", "tz"}
    | {"expires_after", "catch_up", "jitter", "expect_within", "queue_ahead", "persist"}
)
_CATCH_UP_WITH_AT = 360 * MINUTE  # simple_scheduler's default `queue_ahead`
_CATCH_UP_WORDS: dict[str, CatchUp] = {"latest": "latest", "none": "none", "all": "all"}


class Defaults(NamedTuple):
    """What entries take from their file and their app."""

    tz: str | None
    queue: str | None = None
    catch_up: CatchUp | None = None


def parse_entry(
    name: str, mapping: Mapping[str, Any], *, tz: str | None = None, catch_up: CatchUp | None = None
) -> Entry:
    """Read one entry with the keys of a schedule file. `tz` and `catch_up` hold unless it has its own."""
    problems = Problems()
    entry = read_entry(name, mapping, None, Defaults(app_zone(tz, problems), catch_up=catch_up), problems)
    if entry is None or problems.found:
        raise problems.error()
    return entry


def app_zone(tz: str | None, problems: Problems) -> str | None:
    try:
        return values.zone(tz) if tz else None
    except InvalidValue as error:
        raise problems.fatal(f"the default zone: {error}") from None


def read_entry(
    name: Any, mapping: Any, line: int | None, defaults: Defaults, problems: Problems
) -> Entry | None:
    """Return the entry, or None after adding its problems."""
    before = len(problems.found)
    try:
        name = values.text(check_name("entry name", name))
    except InvalidValue as error:
        problems.add(str(error), line)
        return None
    keys = Keys(f"entry {name!r}", line, problems)
    if not isinstance(mapping, Mapping):
        keys.refuse(f"it must be a mapping with keys such as cron and class, not {values.kind_of(mapping)}")
        return None
    keys.take(mapping, ENTRY_KEYS)
    given = dict(keys.values)
    timing, cron_zone = read_timing(keys, name)
    own_zone = keys.read("tz", values.zone)
    zone = cron_zone or own_zone or defaults.tz
    job = keys.read("class", values.name) or name
    custom_job = keys.read("custom_job_class", values.name)
    args = keys.read("args", _arguments) if keys.has("args") else _blank_arguments(keys.values.get("args"))
    parameters = _parameters(keys)
    catch_ups = keys.read("catch_up", _catch_up), keys.read("queue_ahead", values.minutes), defaults.catch_up
    usual: CatchUp = _CATCH_UP_WITH_AT if timing and timing.at else "latest"
    entry = Entry(
        name=name,
        job=custom_job or job,
        custom_for=job if custom_job else None,
        queue=keys.read("queue", values.name),
        default_queue=defaults.queue,
        args=args if isinstance(args, list) else [],
        kwargs=args if isinstance(args, dict) else {},
        parameters=parameters,
        description=(keys.read("description", _description) or "").strip(),
        envs=sorted(
            {env for key in ("env", "rails_env") for env in keys.read(key, values.environments) or ()}
        ),
        timing=timing,
        tz=zone or _machine_zone(problems),
        tz_given=zone is not None,
        expires_after_ms=keys.read("expires_after", values.positive_duration),
        expect_within_ms=keys.read("expect_within", values.positive_duration),
        catch_up=next((rule for rule in catch_ups if rule is not None), usual),
        overlap=False not in (keys.read("overlap", values.flag), keys.read("allow_overlapping", values.flag)),
        persist=keys.read("persist", values.flag) is not False,
        written={},
    )
    if timing and is_always_skipped(timing, entry.tz):
        keys.refuse(
            f"cron: it can never fire, as the clocks in {entry.tz} skip that hour: choose another", "cron"
        )
    if len(problems.found) == before:
        entry.written.update(_written(given, entry, keys))
    return entry if len(problems.found) == before else None


def _machine_zone(problems: Problems) -> str:
    try:
        return machine_zone()
    except InvalidValue as error:
        raise problems.fatal(str(error)) from None


def _arguments(value: Any) -> list[Any] | dict[str, Any]:
    found: list[Any] | dict[str, Any] = values.json_value(
        value if isinstance(value, Mapping | list | tuple) else [value]
    )
    return found


def _blank_arguments(value: str | None) -> list[Any]:
    """Unlike other keys, `args: ""` is a value."""
    return [] if value is None else [str(value)]


def _description(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else values.text(value)


def _parameters(keys: Keys) -> dict[str, Parameter]:
    if not keys.has("parameters"):
        return {}
    listed = keys.values["parameters"]
    if not isinstance(listed, Mapping) or not all(
        p is None or isinstance(p, Mapping) for p in listed.values()
    ):
        keys.refuse("parameters: write each one as `name: {description: ..., default: ...}`", "parameters")
        return {}
    found = {}
    for name, mapping in listed.items():
        own = Keys(f"{keys.subject}: parameter {name!r:.80}", keys.lines["parameters"], keys.problems)
        own.take(mapping or {}, ("description", "default"))
        default = own.read("default", values.json_value) if own.has("default") else own.values.get("default")
        try:
            found[values.name(name)] = Parameter(
                description=own.read("description", _description) or "", default=default
            )
        except InvalidValue as error:
            own.refuse(str(error))
    return found


def _catch_up(value: Any) -> CatchUp:
    if isinstance(value, str) and (word := _CATCH_UP_WORDS.get(value.strip().lower())):
        return word
    try:
        return values.duration(value)
    except InvalidValue:
        raise InvalidValue(
            f"it must be latest, none, all or a duration such as 6h, not {values.kind_of(value)}"
        ) from None


def _written(given: dict[str, Any], entry: Entry, keys: Keys) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for key, value in given.items():
        if type(value) is str and value.isascii():
            written[key] = value
        elif key == "args" and value is not None:
            one = len(entry.args) == 1 and not isinstance(value, list | tuple)
            scalar = one and not isinstance(entry.args[0], list | dict)
            written[key] = (
                entry.args[0] if scalar else entry.kwargs if isinstance(value, Mapping) else entry.args
            )
        elif key == "parameters":
            written[key] = msgspec.to_builtins(entry.parameters)
        else:
            try:
                written[key] = values.as_written(value)
            except InvalidValue as error:
                keys.refuse(f"{key}: {error}", key)
    return written
