"""`${VAR}` in a schedule file, and the advice for ERB, which it replaces."""

import os
import re
from typing import Any, Self

from duetime.schedule_file.document import Block, Problems, Unreadable

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^{}]*))?\})?", re.ASCII)
_ERB_OUTSIDE_COMMENT = re.compile(r"(?:[^#]|(?<=\S)#)*?<%")
_ERB_VARIABLE = re.compile(
    r"""ENV(?:\[|\.fetch[( ])\s*["'](\w+)["']"""
    r"""(?:\s*[\])]?\s*(?:,|\|\||\{)\s*(?:"([^"]*)"|'([^']*)'|([0-9.]+)))?"""
)


class Template(str):
    """Text that names environment variables."""

    line: int

    def __new__(cls, text: str, line: int) -> Self:
        template = super().__new__(cls, text)
        template.line = line
        return template


def expand(value: Any, problems: Problems) -> Any:
    """Return `value` with its Templates filled in. A variable's value is only ever text."""
    if isinstance(value, Template):
        return _fill(value, problems)
    if isinstance(value, list):
        return [expand(item, problems) for item in value]
    if not isinstance(value, Block):
        return value
    block = Block()
    block.anchored = value.anchored
    for written, item in value.items():
        key = expand(written, problems)
        if key in block:
            problems.add(
                f"duplicate key {key!r:.80} once variables are filled in: rename one", value.lines[written]
            )
        block[key] = expand(item, problems)
        block.lines[key] = value.lines[written]
    return block


def _fill(template: Template, problems: Problems) -> str:
    before = len(problems.found)

    def replace(reference: re.Match[str]) -> str:
        name, default = reference.groups()
        if reference[0] == "$${":
            return "${"
        if name is None:
            message = f"cannot read the ${{ in {template!r:.80}: write ${{NAME}} or ${{NAME:-default}}"
            problems.add(f"{message}, or $${{ for the characters themselves", template.line)
        elif default is not None:
            return os.environ.get(name) or default
        elif name not in os.environ:
            message = f"the environment variable {name} is not set: set it, or write ${{{name}:-default}}"
            problems.add(message, template.line)
        return os.environ.get(name or "", "")

    text = _REFERENCE.sub(replace, template)
    return text if len(problems.found) == before else Unreadable(template)


def erb_advice(text: str) -> str:
    if found := _ERB_VARIABLE.search(text[text.find("<%") :][:500]):
        default = found[2] or found[3] or found[4]
        return f"ERB is not run: write ${{{found[1]}{':-' + default if default else ''}}} in its place"
    return (
        "ERB is not run: write the value out, or take it from the environment with ${VAR} or ${VAR:-default}"
    )


def report_erb(text: str, problems: Problems) -> bool:
    """Report each line with ERB in a file that the parser could not finish. Return whether there is any."""
    found = {
        number: line
        for number, line in enumerate(text.splitlines(), 1)
        if "<%" in line and _ERB_OUTSIDE_COMMENT.match(line[:1000])
    }
    # Quotes inside ERB cut a value short, so the whole line gives better advice than the value did.
    problems.found = [problem for problem in problems.found if problem.line not in found]
    for number, line in found.items():
        problems.add(erb_advice(line), number)
    return bool(found)
