"""Turning the YAML parser's complaints into a line, a cause and a fix."""

import re

import yaml

from duetime.schedule_file.document import TOO_DEEP

# What the line looks like -> the fix.
_FIXES = [
    (re.compile(r"^ *\t"), "indent with spaces, not tabs"),
    (re.compile(r"^ *```"), "remove this Markdown fence"),
    (re.compile(r"^(<{7}|={7}|>{7})"), "finish the merge that left this conflict marker"),
    (re.compile(r"""["'\]}]\s*,\s*(#.*)?$"""), "remove the comma at the end of the line"),
    (re.compile(r"=>"), "write `key: value` in place of Ruby's =>"),
    (re.compile(r"[\[{].*\$\{"), "inside [ ] or { }, put quotes around ${...}"),
    (re.compile(r"^\s*\w+:[^\s:]"), "put a space after the colon"),
    (re.compile(r"""^[^"']*"[^"]*\\"""), "double each backslash, or use single quotes"),
    (re.compile(r"""^[^:]*:\s+([%`@]|[^"'\[{].*:(\s|$))"""), "put quotes around the value"),
]
_ODD_SPACE = re.compile("(?:^ *|^[^:#]*:|^ *-)[\xa0\u3000]")


def explain(error: yaml.YAMLError, text: str, long_quote: int | None) -> tuple[str, int | None]:
    """Return a message and its line. `long_quote` is where a quoted value of several lines just began."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        what = f"the character U+{ord(found[0]):04X}" if found else "a character here"
        return f"not valid YAML, which does not allow {what}: remove it", line
    context = error.context or ""
    unfinished = "simple key" in context or ("end of stream" in str(error.problem)) or "flow" in context
    line = (error.context_mark if unfinished and error.context_mark else error.problem_mark).line + 1
    if "nesting depth" in str(error.problem):  # some releases of the parser have a limit of their own
        return TOO_DEEP, line
    if long_quote or ("quoted scalar" in context and unfinished):
        return (
            "not valid YAML, as a quote opened on this line is not closed on it: close it",
            long_quote or line,
        )
    lines = text.splitlines()[:line]
    # The parser takes a no-break space for part of a word, and only trips further down.
    if odd := next((number for number, shown in enumerate(lines, 1) if _ODD_SPACE.match(shown[:500])), None):
        return "not valid YAML, as this line has a no-break space: type an ordinary one", odd
    shown = lines[-1][:500] if lines else ""
    usual = (
        "check its brackets and commas" if "flow" in context else "check its indentation, colon and quotes"
    )
    fix = next((fix for pattern, fix in _FIXES if pattern.search(shown)), usual)
    return f"not valid YAML ({error.problem}): {fix}", line
