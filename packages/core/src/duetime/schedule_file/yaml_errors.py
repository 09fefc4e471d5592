"""Turning the YAML parser's complaints into a line, a cause and a fix."""

import re

import yaml

# What the line looks like -> the fix.
_FIXES = [
    (re.compile(r"^ *\t"), "indent with spaces, not tabs"),
    (re.compile("^ *[\xa0\u3000]"), "indent with ordinary spaces, not no-break ones"),
    (re.compile(r"^(<{7}|={7}|>{7})"), "finish the merge that left this conflict marker"),
    (re.compile(r"""["'\]}]\s*,\s*(#.*)?$"""), "remove the comma at the end of the line"),
    (re.compile(r"=>"), "write `key: value` in place of Ruby's =>"),
    (re.compile(r"[\[{].*\$\{"), "inside [ ] or { }, put quotes around ${...}"),
    (re.compile(r"[\[{,]\s*:\w"), "inside [ ] or { }, leave out Ruby's leading colon"),
    (re.compile(r"^\s*\w+:[^\s:]"), "put a space after the colon"),
    (re.compile(r"""^[^"']*"[^"]*\\"""), "double each backslash, or use single quotes"),
    (re.compile(r"""^[^:]*:\s+([%`@]|[^"'\[{].*:(\s|$))"""), "put quotes around the value"),
]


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
    if long_quote or ("quoted scalar" in context and unfinished):
        return (
            "not valid YAML, as a quote opened on this line is not closed on it: close it",
            long_quote or line,
        )
    shown = next(iter(text.splitlines()[line - 1 : line]), "")[:500]
    usual = (
        "check its brackets and commas" if "flow" in context else "check its indentation, colon and quotes"
    )
    fix = next((fix for pattern, fix in _FIXES if pattern.search(shown)), usual)
    return f"not valid YAML ({error.problem}): {fix}", line
