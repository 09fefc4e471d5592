import json
import re
from pathlib import Path

import pytest

from duetime.schedule_file import read_schedule

SCHEDULE = """\
tz: Europe/Paris
queue_name: low
report:
  cron: "30 2 * * *"
  class: send_report
  args: {days: 7}
sweep:
  every: 90m
  queue: quick
  args: old
  env: production
"""
APP = """\
from duetime import Duetime

app = Duetime()

@app.job(queue="mail")
def send_report(days: int): ...

@app.job
def sweep(kind: str): ...
"""


@pytest.fixture
def check(cli, tmp_path):
    def check(content, *options):
        (tmp_path / "schedule.yml").write_text(content, encoding="utf-8")
        (tmp_path / "shop.py").write_text(APP)
        return cli("check", "schedule.yml", *options, env={"DUETIME_URL": None})

    return check


def test_json(check):
    result = check(
        SCHEDULE, "--json", "--from", "2030-03-30 12:00", "--tz", "UTC", "--count", 2, "--env", "production"
    )
    assert json.loads(result.stdout) == [
        {
            "name": "report",
            "class": "send_report",
            "queue": "low",
            "args": {"days": 7},
            "tz": "Europe/Paris",
            "next": ["2030-03-31T01:30:00Z", "2030-04-01T00:30:00Z"],
        },
        {
            "name": "sweep",
            "class": "sweep",
            "queue": "quick",
            "args": ["old"],
            "tz": "Europe/Paris",
            "next": ["2030-03-30T13:30:00Z", "2030-03-30T15:00:00Z"],
        },
    ]


def test_table(check):
    result = check(SCHEDULE, "--from", "2030-03-01T00:00Z")
    assert result.returncode == 0
    for words in ("Every day at 02:30", "2030-03-01 02:30", "latest", "only in production", "move to 03:30"):
        assert words in result.stdout


def test_errors_name_file_and_line(check):
    result = check(SCHEDULE.replace("30 2", "30 25").replace("env:", "envs:"))
    assert (result.returncode, result.stdout) == (1, "")
    assert re.findall(r"^schedule\.yml:(\d+): ", result.stderr, re.MULTILINE) == ["4", "11"]


def test_a_bad_moment_is_misuse(check):
    assert check(SCHEDULE, "--from", "soon").returncode == 2


def test_an_app_gives_its_jobs_queues(check):
    result = check(SCHEDULE + "other: {every: 1h, class: sweep, args: x}\n", "--app", "shop", "--json")
    assert [entry["queue"] for entry in json.loads(result.stdout)] == ["mail", "quick", "low"]


def test_an_app_checks_names_and_arguments(check):
    result = check(
        "a: {every: 1h, class: send_repot}\n"
        "b: {every: 1h, class: send_report, args: {dayz: 1}}\n"
        "c: {never: true, class: send_report, parameters: {days: }}\n"
        "d: {every: 1h, class: send_report, parameters: {days: {default: 1}}}\n"
        "e: {every: 1h, class: send_report, args: '${DAYS:-7}'}\n"
        "f: {every: 1h, class: send_report, args: week}\n",
        *("--app", "shop"),
    )
    assert result.returncode == 1
    assert re.findall(r"^schedule\.yml:(\d+): ", result.stderr, re.MULTILINE) == ["1", "2", "4", "6"]
    assert "did you mean 'send_report'" in result.stderr


def test_the_manuals_examples_load(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/schedule-file.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "example.yml").write_text(example, encoding="utf-8")
        assert read_schedule(tmp_path / "example.yml", env="production", tz="UTC").entries
