import os
import subprocess
import sys

import pytest

from duetime.errors import ScheduleError
from duetime.schedule_file import read_schedule
from duetime.schedule_file.yaml_reader import MAX_BYTES

CLEAN = """\
tz: "Europe/Paris"
report:
  cron: "*/5 9 * * mon"
  queue: "mail"
  args: {"kind": "größe"}
sweep:
  every: "1.hour"
  at: "*:30"
  queue: "mail"
backup:
  every: "1.day"
  at: "4:00"
"""
BY_ENVIRONMENT = """\
tz: Asia/Tokyo
shared: &shared
  sweep: {every: 1h}
production:
  <<: *shared
  queue_name: live
  report: {cron: "@daily", args: "${ONLY_IN_PRODUCTION}"}
staging: *shared
test:
"""


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "schedule.yml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_schedule(path, **{"tz": "UTC", **options})

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **options):
        with pytest.raises(ScheduleError) as caught:
            read(content, **options)
        return caught.value.problems

    return refusal


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  # <%= note %>\n"),
        CLEAN.replace('"', ""),
        CLEAN.replace("mon", "MON").replace("Europe/Paris", "europe/PARIS"),
        CLEAN.replace("\n  ", "\n  :").replace('"mail"', ":mail").replace("report:", ":report:"),
        f"---\n{CLEAN}---\n",
        "base: &base\n  queue: mail\n" + CLEAN.replace('queue: "mail"', "<<: *base"),
        "defaults: &d {queue: mail, every: 9s}\n" + CLEAN.replace('queue: "mail"', "<<: [*d]"),
        "name: &q mail\n" + CLEAN.replace('"mail"', "*q"),
        CLEAN.replace('"mail"', "${NO_SUCH_VARIABLE:-mail}"),
    ],
    ids=range(12),
)
def test_a_file_as_people_write_it_means_the_same(read, content):
    assert read(content).digest == read(CLEAN).digest


def test_the_digest_follows_meaning(read):
    assert read(CLEAN.replace("4:00", "4:01")).digest != read(CLEAN).digest


def test_the_digest_ignores_the_machines_zone():
    code = (
        "from duetime.schedule_file import read_schedule;"
        "s = read_schedule({'a': {'cron': '@daily', 'last_at': '2040-01-01'}});"
        "print(s.entries[0].tz, s.digest)"
    )
    zones = ["Asia/Tokyo", "Europe/Paris"]
    one, other = (
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "TZ": tz}, text=True).split()
        for tz in zones
    )
    assert ([one[0], other[0]], one[1]) == (zones, other[1])


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "---\n", "{}", "tz: nil\nqueue_ahead: 360\n"])
def test_an_empty_schedule(read, content):
    assert read(content).entries == []


def test_file_wide_settings_and_lines(read):
    schedule = read("queue_name: low\nqueue_ahead: 10\na: {every: 1h}\n\nb: {every: 1h, catch_up: none}\n")
    assert [(e.default_queue, e.catch_up) for e in schedule.entries] == [("low", 600_000), ("low", "none")]
    assert schedule.lines == {"a": 3, "b": 5}


def test_values_keep_what_was_written(read):
    (entry,) = read(
        "on:\n  every: 90\n  queue: no\n  description: 1.10\n  overlap: no\n"
        "  args: [010, 4:00, 2030-13-45, 7, -1.5, 1_000, true, null, :fast, 'yes', '7', .nan, !!str 8]\n"
    ).entries
    assert (entry.name, entry.queue, entry.description, entry.overlap) == ("on", "no", "1.10", False)
    assert entry.args == [
        "010",
        "4:00",
        "2030-13-45",
        7,
        -1.5,
        1000,
        True,
        None,
        "fast",
        "yes",
        "7",
        ".nan",
        "8",
    ]


def test_rubys_symbols_inside_brackets(read):
    (entry,) = read("a:\n  every: [30s, {:first_in: 2m,:times: 2}]\n").entries
    assert (entry.timing.first_in, entry.timing.times) == (120_000, 2)


def test_an_anchored_entry_still_runs(read):
    schedule = read("refresh_template: &first {every: 1h}\nother: *first\n")
    assert [entry.name for entry in schedule.entries] == ["refresh_template", "other"]


def test_a_block_of_text_is_left_alone(read):
    (entry,) = read("a:\n  never:\n  description: |\n    at: *:30\n    - @daily\n").entries
    assert (entry.timing, entry.description) == (None, "at: *:30\n- @daily")


def test_variables_stay_text(read, monkeypatch):
    monkeypatch.setenv("TRICKY", "x\nb: {every: 1s} ${HOME}")
    monkeypatch.setenv("NUMBER", "30")
    monkeypatch.setenv("EMPTY", "")
    (entry,) = read(
        "a:\n  every: ${NUMBER}s\n  args:\n  - ${TRICKY}\n  - ${NUMBER}\n  - ${EMPTY:-d}\n  - $${NUMBER} $5\n"
    ).entries
    assert (entry.timing.every, entry.args) == (30_000, [os.environ["TRICKY"], "30", "d", "${NUMBER} $5"])


def test_a_file_keyed_by_environment(read, monkeypatch):
    assert [entry.name for entry in read(BY_ENVIRONMENT, env="staging").entries] == ["sweep"]
    assert read(BY_ENVIRONMENT, env="test").entries == []
    monkeypatch.setenv("ONLY_IN_PRODUCTION", "x")
    entries = read(BY_ENVIRONMENT, env="production").entries
    assert {(e.name, e.tz, e.default_queue) for e in entries} == {
        ("sweep", "Asia/Tokyo", "live"),
        ("report", "Asia/Tokyo", "live"),
    }


@pytest.mark.parametrize("env", [None, "prod"])
def test_a_missing_environment_names_those_there_are(refusal, env):
    (problem,) = refusal(BY_ENVIRONMENT, env=env)
    assert "'production', 'staging', 'test'" in problem.message


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("a: {every: 1h}\nb: {every: 1h}\na: {every: 2h}\n", 3, "duplicate key 'a', first on line 1"),
        ("a:\n  every: 1h\n  :every: 2h\n", 3, "duplicate key"),
        ('a:\n  every: "1h",\n  at: "1:00"\n', 2, "remove the comma"),
        ('a:\n  every: "1h\n  class: "A"\n', 2, "quote"),
        ('a:\n  every: "1h\n  class: A\n', 2, "quote"),
        ("tz:\xa0UTC\na:\n  every: 1h\n", 1, "no-break space"),
        ("```yaml\na: {every: 1h}\n```\n", 1, "Markdown fence"),
        ("a:\n\tevery: 1h\n", 2, "not tabs"),
        ("a:\n  every: 1h\n  class A\nb: {every: 1h}\n", 3, "colon"),
        ("a:\n  every: 1h\n  description: Note: this\n", 3, "quotes around"),
        ("a:\n  every: 1h\n  args: [1, 2\nb: {every: 1h}\n", 3, "brackets"),
        ("a:\n  every: 1h\n  args: \x00\n", 3, "U+0000"),
        ("a:\n  every: 1h\n  args: größe\n".encode("latin-1"), 3, "UTF-8"),
        ("a:\n  every: <%= ENV['PACE'] || '5m' %>\n", 2, "${PACE:-5m}"),
        ('a:\n  cron: "<%= ENV.fetch("WHEN", "@daily") %>"\n', 2, "${WHEN:-@daily}"),
        ("a: {every: 1h}\n<% if live %>\nb: {every: 1h}\n", 2, "ERB"),
        ("a:\n  every: ${NO_SUCH_VARIABLE}\n", 2, "NO_SUCH_VARIABLE is not set"),
        ("a:\n  every: 1h\n  args: {force: no}\n", 3, 'write false or "no"'),
        ("a:\n  every: 1h\n  args: !!python/tuple [1]\n", 3, "tag"),
        ("a:\n  every:\n  - 1h\n  - :first_in: soon\n", 4, "not a duration"),
        ("a:\n  <<: *missing\n", 2, "alias"),
        ("a: &a\n  every: 1h\n  args: *a\n", 3, "alias"),
        ("a: {every: 1h}\n---\nb: {every: 1h}\n", 2, "second YAML document"),
        ("- a\n- b\n", 1, "must map names to entries"),
        ("a: {every: 1h}\ntimezone: UTC\n", 2, "'tz'"),
        ("a:\n  every: 1h\nclass: A\n", 3, "indent it"),
        ("a: {every: 1h}\nproduction:\n  b: {every: 1h}\n", 2, "every entry under an environment"),
    ],
)
def test_refuses_with_line_cause_and_fix(refusal, content, line, message):
    (problem,) = refusal(content)
    assert (problem.line, os.path.basename(problem.file)) == (line, "schedule.yml")
    assert message in problem.message


def test_reports_all_problems_at_once(refusal):
    problems = refusal("tz: Mars\na:\n  cron: 0 12 31 2 *\n  rails_envs: x\nb: {every: x}\nb: {every: 1h}\n")
    assert [problem.line for problem in problems] == [1, 3, 4, 5, 6]


def test_a_missing_file(tmp_path):
    with pytest.raises(ScheduleError, match=r"absent\.yml: cannot read .*No such file"):
        read_schedule(tmp_path / "absent.yml")


def test_limits(refusal):
    doubling = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40))
    deepening = "".join(f"k{n + 1}: &k{n + 1} [*k{n}]\n" for n in range(100))
    assert "16 MiB" in refusal(b"#" * (MAX_BYTES + 1))[0].message
    assert "aliases expand past" in refusal("k0: &k0 x\n" + doubling)[0].message
    assert "64 levels" in refusal("k0: &k0 x\n" + deepening)[0].message
    assert "64 levels" in refusal("a: " + "[" * 100_000)[0].message
    assert len(refusal("".join(f"e{n}: {{every: x}}\n" for n in range(500)))) == 101


def test_ten_thousand_entries_that_share_defaults(read):
    entries = "".join(f"e{n}:\n  <<: *d\n  cron: {n % 60} {n % 24} * * *\n" for n in range(10_000))
    assert len(read("defaults: &d {class: Job, queue: low, args: [1, 2]}\n" + entries).entries) == 10_000


def test_an_anchored_entry_with_a_misspelt_timing_does_not_vanish(read):
    with pytest.raises(ScheduleError, match=r":1: .*unknown key 'crn': did you mean 'cron'"):
        read('cleanup: &c {class: Cleanup, crn: "0 0 * * *"}\nother: {every: 1h}\n')
