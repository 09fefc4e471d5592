"""The examples in docs/integrations.md, for tests to run as they stand."""

import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "integrations.md"


def _blocks(section):
    text = PAGE.read_text().partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def add_to_files(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)


def add_examples(section, folder):
    """Add each of a section's examples to the file that its first line names."""
    files = {re.match(r"# (\S+)\n", code)[1]: code for kind, code in _blocks(section) if kind != "sh"}
    add_to_files(folder, files)


def start_command(section, spawn, **variables):
    """Start the section's one shell command."""
    [line] = [code for kind, code in _blocks(section) if kind == "sh"]
    words = shlex.split(line)
    start = words.index("duetime")
    return spawn(*words[start + 1 :], env=dict(word.split("=") for word in words[:start]) | variables)
