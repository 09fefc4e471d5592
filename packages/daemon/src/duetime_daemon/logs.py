"""Turns the records of `logging` into text, JSON or logfmt, with the fields given as `extra=`."""

import logging
import math
import re
import traceback
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from typing import TYPE_CHECKING, Literal

from duetime.errors import InvalidValue
from duetime.running import running_job

if TYPE_CHECKING:
    from structlog.typing import EventDict, Processor

LogFormat = Literal["text", "json", "logfmt"]

# Their debug lines would bury ours.
TALKATIVE_LIBRARIES = ("asyncio", "redis", "tzlocal")
RECORD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}
OWN_FIELDS = ("time", "level", "logger", "pid", "message", "traceback")

URL = re.compile(r"(https?)?://((?:(?!(?:https?)?://)\S)+)")
HOST_AND_PATH = re.compile(r"[^/:@]*(:\d+)?/")
PASSWORD_PARAMETER = re.compile(r"(password=)[^&]+", re.IGNORECASE)


def configure_logging(
    *, format: LogFormat = "text", file: str | None = None, level: int = logging.INFO
) -> None:
    """Send this process's records and warnings to `file`, or to stderr, in place of anywhere else."""
    from structlog.processors import JSONRenderer, LogfmtRenderer
    from structlog.stdlib import ProcessorFormatter

    renderers: dict[str, list[Processor]] = {
        "text": [_render_text],
        "json": [JSONRenderer()],
        "logfmt": [_escape_fields, LogfmtRenderer(bool_as_flag=False)],
    }
    if format not in renderers:
        raise InvalidValue(f"Unknown log format {format!r}: use {', '.join(renderers)}.")
    try:
        # A watched file is opened again once logrotate has moved it.
        handler = WatchedFileHandler(file, encoding="utf-8") if file else logging.StreamHandler()
    except OSError as error:
        raise InvalidValue(f"Cannot write the log to {file}: {error.strerror}.") from error
    handler.setFormatter(ProcessorFormatter(processors=[_collect_fields, *renderers[format]]))
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    for name in TALKATIVE_LIBRARIES:
        logging.getLogger(name).setLevel(max(level, logging.INFO))


def _collect_fields(_logger: object, _method: str, event: "EventDict") -> "EventDict":
    record: logging.LogRecord = event["_record"]
    time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    fields: EventDict = {
        "time": time.replace("+00:00", "Z"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "pid": record.process,
        "message": event["event"],
    }
    job = running_job.get()  # so that a job's own lines say which job they are from
    for name, value in ((job.log_fields() if job else {}) | vars(record)).items():
        if name not in RECORD_ATTRIBUTES and value is not None:
            safe_name = re.sub(r"[^\w.]", "_", str(name))
            fields[f"extra_{safe_name}" if safe_name in OWN_FIELDS else safe_name] = value
    # A traceback from another process arrives as text.
    if "extra_traceback" in fields:
        fields["traceback"] = fields.pop("extra_traceback")
    if (exc_info := event.get("exc_info")) and exc_info[1] is not None:
        fields["traceback"] = "".join(traceback.format_exception(*exc_info))
    elif stack := event.get("stack_info"):
        fields["traceback"] = stack
    return {name: _plain(value) for name, value in fields.items()}


def _plain(value: object) -> str | float:
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return URL.sub(_mask_password, str(value))


def _mask_password(url: re.Match[str]) -> str:
    web_scheme, rest = url[1] or "", url[2]
    # People leave "/" and "@" unescaped in passwords, so all up to the last "@" is taken for the login.
    login, _, place = rest.rpartition("@")
    if login and not (web_scheme and HOST_AND_PATH.match(rest)):
        user, colon, _ = login.partition(":")
        rest = f"{user}:***@{place}" if colon else f"***@{place}"
    return f"{web_scheme}://" + PASSWORD_PARAMETER.sub(r"\1***", rest)


def _escape(text: str) -> str:
    """Spell out line breaks, escape codes and whatever else a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _escape_fields(_logger: object, _method: str, fields: "EventDict") -> "EventDict":
    # The logfmt renderer escapes newlines itself, and nothing else.
    return {
        name: "\n".join(map(_escape, value.split("\n"))) if isinstance(value, str) else value
        for name, value in fields.items()
    }


def _render_text(_logger: object, _method: str, fields: "EventDict") -> str:
    message, *more_lines = str(fields["message"]).rstrip("\n").split("\n")
    if "traceback" in fields:
        more_lines += str(fields["traceback"]).rstrip("\n").split("\n")
    pairs = [f"{name}={_quote(str(value))}" for name, value in fields.items() if name not in OWN_FIELDS]
    first_line = " ".join([fields["time"], f"{fields['level'].upper():7}", message, *pairs])
    # Only a record's first line starts at the margin, so no later line can pass for a record.
    return "\n  | ".join(map(_escape, [first_line, *more_lines]))


def _quote(value: str) -> str:
    return value if re.fullmatch(r"[^\s\"'=\\]+", value) else repr(value)
