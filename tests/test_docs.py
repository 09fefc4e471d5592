"""The manual's examples work as they stand."""

import re
import shlex

import click
import pytest

from duetime.cli import main
from duetime.schedule_file import read_schedule
from support import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["delayed-jobs.md", "schedules.md", "workers.md"])
def test_a_pages_python_runs_from_top_to_bottom(spawn, tmp_path, page):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    assert spawn("-W", "error", "page.py", program="python").wait(60) == 0


def test_the_example_tests_pass(spawn, tmp_path):
    (tmp_path / "test_page.py").write_text("\n".join(blocks("testing.md", "python")))
    process = spawn("test_page.py", program="pytest")
    assert (process.wait(60), "2 passed" in process.output) == (0, True)


def test_the_readmes_first_steps_run_a_job(app, cli, spawn, tmp_path):
    (tmp_path / "shop.py").write_text(blocks("README.md", "python")[0])
    (tmp_path / "schedule.yml").write_text(blocks("README.md", "yaml")[0])
    [entry] = read_schedule(tmp_path / "schedule.yml").entries
    lines = "".join(blocks("README.md", "sh")).splitlines()
    dev, enqueue = (shlex.split(line, comments=True) for line in lines if "shop" in line)
    process = spawn(*dev[1:], "--port", "0")
    assert spawn(*enqueue[1:], program=enqueue[0]).wait() == 0
    process.wait_for_output("Following up with 7")
    assert app.schedules.get(entry.name).queue == "default"


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    text = "".join(blocks(page, "(?:sh|console)")).replace("\\\n", " ")
    for line in re.findall(r"^duetime (.*)", text, re.MULTILINE):
        words, command = shlex.split(line, comments=True), main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        command.make_parser(click.Context(command)).parse_args(words)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
