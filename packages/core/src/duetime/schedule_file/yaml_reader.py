"""From a file to Blocks, lists and text.

Values are built from the parser's events, not by PyYAML's loader. That keeps each key's line, sees duplicate
keys, leaves `4:00` and `010` as they were written, and measures aliases before anything expands them.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml

from duetime.schedule_file.document import MAX_DEPTH, TOO_DEEP, Block, Problems, Unquoted, Unreadable
from duetime.schedule_file.variables import Template, erb_advice, report_erb
from duetime.schedule_file.yaml_errors import explain

MAX_BYTES = 16 * 2**20
MAX_ALIASED_BYTES = 32 * 2**20
_BYTES_PER_VALUE = 16  # what each value adds to the size of an alias, beside its text

# YAML forbids a bare value to start with * or @, as `*:30`, `*/5 * * * *` and `@daily` do, or inside
# brackets with a colon, as Ruby's symbols do. A private-use character in front gets them through the parser,
# and comes off again in `_scalar`.
_SHIELD = "\U0010fffd"
_NEEDS_SHIELD = re.compile(r"([-:,][ \t]+|[\[{,][ \t]*)(?=\*(?![\w-])|@\w|:[A-Za-z_])")
_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_SPECIAL = re.compile(
    r"(?P<symbol>:(?:[^\W\d].*|\".*\"|'.*'))|[-+.]?[0-9][\w.+-]*|true|false|yes|no|on|off", re.I
)
_STANDARD_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("int", "float", "bool", "null", "map", "seq")}
_TEXT_TAGS = {"!", "!ruby/symbol", "!ruby/sym", "tag:yaml.org,2002:str", "tag:yaml.org,2002:timestamp"}
_HASH_TAGS = ("!ruby/hash:ActiveSupport::HashWithIndifferentAccess", "!map:HashWithIndifferentAccess")


def read_yaml(path: str, problems: Problems) -> tuple[Any, bool]:
    """Return the file's content, and whether it holds any Template."""
    text = _read_text(path, problems)
    builder = _Builder(text, problems)
    try:
        return builder.document(), builder.has_templates
    except yaml.YAMLError as error:
        if report_erb(text, problems):  # the likely cause
            raise problems.error() from None
        raise problems.fatal(*explain(error, text, builder.long_quote)) from None


def _read_text(path: str, problems: Problems) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise problems.fatal(f"cannot read the schedule file ({cause}): check its path") from None
    if len(data) > MAX_BYTES:
        raise problems.fatal(
            f"the file is over the limit of {MAX_BYTES >> 20} MiB: split it into several sources"
        )
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise problems.fatal("this line is not valid UTF-8: save the file in that encoding", line) from None


class _Builder:
    def __init__(self, text: str, problems: Problems) -> None:
        self.problems = problems
        self.has_templates = False
        self.long_quote: int | None = None  # the line of the last value, if it is quoted and spans lines
        shielded = _NEEDS_SHIELD.sub(rf"\1{_SHIELD}", text)
        self._next: Callable[[], Any] = yaml.CBaseLoader(shielded).get_event
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, size, depth
        self._size = self._aliased = self._deepest = 0

    def document(self) -> Any:
        content = None
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(self._next(), 0)
                if content is not None and value is not None:
                    raise self.problems.fatal(
                        "a second YAML document starts here: remove the ---", _line(event)
                    )
                content = content if value is None else value
        return content

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is not None:
            name, event.anchor = event.anchor, None
            size, deepest, self._deepest = self._size, self._deepest, depth
            value = self._value(event, depth)
            self._anchors[name] = value, self._size - size, self._deepest - depth
            self._deepest = max(deepest, self._deepest)
            return value
        if event.tag and not (
            event.tag in _STANDARD_TAGS or event.tag in _TEXT_TAGS or event.tag in _HASH_TAGS
        ):
            self.problems.add(
                f"the YAML tag {event.tag!r:.80} is not supported: write a plain value", _line(event)
            )
        if kind is yaml.ScalarEvent:
            return self._scalar(event)
        self._size += _BYTES_PER_VALUE
        self._descend(depth + 1, event)
        if kind is yaml.MappingStartEvent:
            return self._mapping(depth + 1)
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth + 1))
        return items

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value.replace(_SHIELD, "")
        self._size += _BYTES_PER_VALUE + len(text)
        self.long_quote = None
        if "<%" in text:
            self.problems.add(
                erb_advice(text),
                _line(event) + text.count("\n", 0, text.index("<%")) + (event.style in ("|", ">")),
            )
            return Unreadable(text)
        if "${" in text:
            self.has_templates = True
            return Template(text, _line(event))
        if event.style:
            if event.style in "'\"" and event.end_mark.line > event.start_mark.line:
                self.long_quote = _line(event)
            if event.tag not in _STANDARD_TAGS:
                return text
        if event.tag in _TEXT_TAGS:
            return text
        if text in _NULLS:
            return None
        if special := _SPECIAL.fullmatch(text):
            return text[1:].strip("'\"") if special["symbol"] else Unquoted(text)
        return text

    def _mapping(self, depth: int) -> Block:
        block = Block()
        merged: list[Block] = []
        anchored = set()
        while type(event := self._next()) is not yaml.MappingEndEvent:
            line = event.start_mark.line + 1
            key = self._value(event, depth)
            key = getattr(event, "value", None) if key is None else key
            if not isinstance(key, str):
                raise self.problems.fatal("a key must be text, not a list or a mapping: quote it", line)
            event = self._next()
            if event.anchor is not None and type(event) is not yaml.AliasEvent:
                anchored.add(key)
            value = self._value(event, depth)
            if key == "<<":
                merged += self._to_merge(value, line)
            elif key in block:
                first = block.lines[key]
                self.problems.add(
                    f"duplicate key {key!r:.80}, first on line {first}: rename or remove one", line
                )
            else:
                block[key] = value
                block.lines[key] = line
        for other in merged:
            for key, value in other.items():
                if key not in block:
                    block[key] = value
                    block.lines[key] = other.lines[key]
                    if key in other.anchored:
                        anchored.add(key)
        if anchored:
            block.anchored = anchored
        return block

    def _to_merge(self, value: Any, line: int) -> list[Block]:
        blocks = value if isinstance(value, list) else [value]
        if not all(block is None or isinstance(block, Block) for block in blocks):
            raise self.problems.fatal(
                "<< merges mappings only: give it an alias of one, as in <<: *defaults", line
            )
        return [block for block in blocks if block]

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self.problems.fatal(
                f"the alias *{event.anchor:.80} has no complete &{event.anchor:.80} above it: "
                "define that first, or quote the value if it is text",
                _line(event),
            )
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_BYTES:
            raise self.problems.fatal(
                f"aliases expand past the limit of {MAX_ALIASED_BYTES >> 20} MiB: repeat less through them",
                _line(event),
            )
        self._descend(depth + height, event)
        return value

    def _descend(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise self.problems.fatal(TOO_DEEP, _line(event))
        self._deepest = max(self._deepest, depth)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
