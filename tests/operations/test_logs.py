import json
import logging
import re
import shlex
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from duetime_daemon.commands.log_options import log_options
from duetime_daemon.logs import configure_logging

log = logging.getLogger("shop")
FIELDS = {"job_id": "a1", "job": "Billing::Invoice", "entry": "nightly report", "queue": "mail"}
every_format = pytest.mark.parametrize("format", ["text", "json", "logfmt"])


@pytest.fixture(autouse=True)
def restore_logging(monkeypatch):
    root = logging.getLogger()
    level = root.level
    with monkeypatch.context() as patch:
        patch.setattr(root, "handlers", [])
        yield
        for handler in root.handlers:
            handler.close()
    root.setLevel(level)
    logging.captureWarnings(False)


@pytest.fixture
def log_file(tmp_path):
    def start(format):
        path = tmp_path / "duetime.log"
        path.unlink(missing_ok=True)
        configure_logging(format=format, file=str(path), level=logging.INFO)
        return path

    return start


def fields_of(line, format):
    if format == "json":
        return json.loads(line)
    return dict(word.split("=", 1) for word in shlex.split(line) if "=" in word)


def log_failure(text):
    try:
        raise ValueError(text)
    except ValueError:
        log.exception("Failed: %s", text, extra={"job": text, "nested": [text], f"key {text}": 1})


@every_format
def test_a_jobs_fields_are_shown(log_file, format):
    path = log_file(format)
    log.info("Ran in %d ms", 5, extra={**FIELDS, "absent": None})
    line = path.read_text()
    assert "Ran in 5 ms" in line
    assert "absent" not in line
    assert FIELDS.items() <= fields_of(line, format).items()


def test_extra_fields_cannot_replace_ours_or_break_the_json(log_file):
    path = log_file("json")
    log.warning("Real", extra={"level": "info", "event": "Other", "ratio": float("nan"), "retries": 2})
    line = json.loads(path.read_text())
    assert (line["level"], line["message"], line["logger"]) == ("warning", "Real", "shop")
    assert (line["extra_level"], line["event"], line["ratio"], line["retries"]) == ("info", "Other", "nan", 2)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", line["time"])


@every_format
@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(st.characters(exclude_categories=())))
@example(text="x\n2030-01-01T00:00:00.000Z INFO    Forged\r\x1b[2J\x9b\x7f\u2028\u202e\udcff")
def test_any_text_makes_one_printable_record(log_file, format, text):
    path = log_file(format)
    log_failure(text)
    first, *others = path.read_bytes().decode().removesuffix("\n").split("\n")
    assert "Failed" in first
    assert all(line.isprintable() for line in [first, *others])
    assert all(line.startswith("  | ") for line in others) if format == "text" else others == []


@every_format
def test_a_value_cannot_add_a_field(log_file, format):
    path = log_file(format)
    log.info("Ran", extra={"job": 'x\\" queue=forged y="'})
    assert "queue" not in fields_of(path.read_text(), format)


def test_a_traceback_keeps_its_lines(log_file):
    path = log_file("text")
    log_failure("no such café")
    lines = path.read_text().splitlines()
    assert lines[1] == "  | Traceback (most recent call last):"
    assert "  |     raise ValueError(text)" in lines
    assert lines[-1] == "  | ValueError: no such café"


@every_format
@pytest.mark.parametrize(
    "address",
    [
        "redis://:hunter2@db:6379/0",
        "rediss://user:a@hunter2/b#c@db",
        "redis://:12/hunter2@db",
        "redis://hunter2@db",
        "unix:///run/db.sock?db=1&password=hunter2",
        "redis+sentinel://db:1,db:2/main?sentinel_password=hunter2",
        "redis://db:1/0,https://user:hunter2@db/",
    ],
)
def test_passwords_are_masked(log_file, format, address):
    path = log_file(format)
    try:
        raise ValueError(address)
    except ValueError:
        log.exception("Cannot reach %s", address, extra={"url": address, "urls": [address]})
    assert "hunter2" not in path.read_text()
    assert "db" in path.read_text()


@pytest.mark.parametrize("address", ["redis://db:6379/0", "https://example.com:8443/users/@ann?tab=1"])
def test_other_addresses_are_left_alone(log_file, address):
    path = log_file("text")
    log.info("See %s now", address)
    assert f"See {address} now" in path.read_text()


def test_the_file_is_reopened_after_rotation(log_file):
    path = log_file("text")
    log.info("before")
    rotated = path.rename(path.with_suffix(".1"))
    log.info("after")
    assert rotated.read_text().endswith("before\n")
    assert path.read_text().endswith("after\n")


@click.command()
@click.option("--first")
@log_options
@click.option("--last")
def command(first, last):
    """Logs at each level."""
    for level in (logging.DEBUG, logging.INFO, logging.WARNING):
        log.log(level, "%s %s", first, last)


@pytest.mark.parametrize(
    ("arguments", "variables", "levels"),
    [
        ([], {}, ["info", "warning"]),
        (["-q"], {}, ["warning"]),
        ([], {"DUETIME_VERBOSE": "1"}, ["debug", "info", "warning"]),
        (["--quiet"], {"DUETIME_VERBOSE": "1"}, ["warning"]),
        (["-v"], {"DUETIME_QUIET": "true"}, ["debug", "info", "warning"]),
    ],
)
def test_options_choose_the_level(arguments, variables, levels):
    result = CliRunner().invoke(
        command, [*arguments, "--first=a", "--last=b"], env={"DUETIME_LOG_FORMAT": "json", **variables}
    )
    lines = [json.loads(line) for line in result.stderr.splitlines()]
    assert [(line["level"], line["message"]) for line in lines] == [(level, "a b") for level in levels]


def test_misuse_is_explained(tmp_path):
    both = CliRunner().invoke(command, ["-q", "-v"])
    assert (both.exit_code, "Choose one" in both.stderr) == (2, True)
    unwritable = CliRunner().invoke(command, ["--log-file", str(tmp_path / "missing" / "log")])
    assert (unwritable.exit_code, "Cannot write the log" in unwritable.stderr) == (2, True)


def test_structlog_is_loaded_only_when_needed():
    code = "import sys, duetime_daemon.commands.log_options; print('structlog' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
