"""A job as JSON text. It is a Resque job, with a head that scripts read by position (head.lua, payload.lua).

A *body* is a payload less its opening `{"at":<time>`, which a script adds from Redis's clock.
"""

import itertools
import os
import re
import time
from binascii import b2a_base64
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Raw

from duetime.arguments import encode_arguments
from duetime.errors import InvalidValue
from duetime.names import check_name
from duetime.record import JobRecord

PART_BYTES = 1024  # what scripts keep of a payload in one piece
EARLIEST = 10**12  # times have 13 digits; a smaller `when` is a delay
NEVER = 10**13  # an `expires_after` that overrides the job's own
_BODY_START = len('{"at":') + 13
_REF_END = _BODY_START + len(',"ref":"') + 28
_AFTER_REF = (b'","queue":"', b'","id":"')
_HEAD = ("id", "queue", "class", "entry", "row", "retries")
_OUR_FIELDS = {*JobRecord.__struct_encode_fields__, "row"} - {"class", "args", "queue"}
_SORTING_ALPHABET = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz",
)
_ESCAPE = re.compile(rb"\\.")
_serials = itertools.count(int.from_bytes(os.urandom(5)))
_encode = msgspec.json.Encoder().encode
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
decode = msgspec.json.Decoder(JobRecord).decode
DECODING_ERRORS = (ValueError, TypeError, RecursionError, msgspec.MsgspecError)


def new_ref(match: bytes) -> bytes:
    """A stamp that is unique and sorts by time, then the match: so a job is found by either."""
    stamp = (time.time_ns() >> 10 << 44) + (os.getpid() << 22) + next(_serials)
    return b2a_base64(stamp.to_bytes(12) + match, newline=False).translate(_SORTING_ALPHABET)


def run_ref(entry: str, due: int, match: bytes) -> str:
    """The ref of an entry's run at a due time: the same, whoever works it out."""
    return sortable((due << 12).to_bytes(7) + blake2b(entry.encode(), digest_size=5).digest() + match)


def sortable(data: bytes) -> str:
    return b2a_base64(data, newline=False).translate(_SORTING_ALPHABET).decode()


def quoted(name: str) -> bytes:
    """A name as JSON with no quote inside, so that a script finds its end without parsing."""
    text = _encode(name)
    if b'\\"' not in text:
        return text
    return _ESCAPE.sub(lambda escape: rb"\u0022" if escape[0] == b'\\"' else escape[0], text)


def names(job: str, queue: str, permanent_id: str | None = None) -> bytes:
    """What follows a ref's text in a body."""
    head = b'","queue":%b,"class":%b' % (quoted(queue), quoted(job))
    return head if permanent_id is None else b'","id":%b%b' % (quoted(permanent_id), head[1:])


def extras(**fields: object) -> bytes:
    return b"".join(b',"%b":%b' % (k.encode(), _encode(v)) for k, v in fields.items() if v is not None)


def dated(at: int, body: bytes) -> bytes:
    return b'{"at":%d%b' % (max(at, EARLIEST), body)


def body_of(payload: bytes) -> bytes:
    return payload[_BODY_START:]


def time_of(payload: bytes) -> int:
    return int(payload[_BODY_START - 13 : _BODY_START])


def delay_when(delay_ms: int) -> int:
    if delay_ms >= EARLIEST:
        raise InvalidValue("a delay cannot be over 31 years: give a moment instead")
    return delay_ms


def moment_when(moment_ms: int) -> int:
    return max(moment_ms, EARLIEST)


def is_ours(payload: bytes) -> bool:
    return payload.startswith(b',"ref":"', _BODY_START) and payload.startswith(_AFTER_REF, _REF_END)


def rewritten(payload: bytes, changes: dict[str, Any]) -> bytes:
    """Change or, with None, drop fields. The others, known or not, keep their text."""
    return _assemble(_decode_fields(payload) | changes)


def adopted(foreign: bytes, queue: str, now: int) -> bytes:
    """Give another program's Resque job the head that ours have."""
    fields: dict[str, Any] = _decode_fields(foreign)
    name = check_name("job's class", msgspec.json.decode(fields.get("class", b"null")))
    args = msgspec.json.decode(fields.get("args", b"null"), type=list[Any] | None) or []
    clashes = {key: fields.pop(key) for key in _OUR_FIELDS & fields.keys()}
    _, match = encode_arguments(quoted(name), args, {})
    head = {"at": now, "ref": new_ref(match).decode(), "queue": queue, "foreign": clashes or None}
    return _assemble(fields | head | ({} if args else {"args": []}))


def preview(part: bytes) -> tuple[JobRecord, str | None]:
    """Read a payload's first part. If that is not the whole, the arguments are given only as cut text."""
    if len(part) < PART_BYTES:
        return decode(part), None
    cuts = [found.start() for found in re.finditer(rb',"(?:kw|args|meta|foreign)":', part)]
    cut = cuts[0] if cuts else part.index(b'",', part.index(b'"class":')) + 1
    text = part[cut:].partition(b'"args":')[2]
    return decode(part[:cut] + b"}"), text.decode(errors="ignore") + "…"


def _assemble(fields: dict[str, Any]) -> bytes:
    at, ref = _encode(fields.pop("at")), _encode(fields.pop("ref"))
    head = []
    for key in _HEAD:
        value = fields.pop(key, None)
        if value is not None:
            value = msgspec.json.decode(value) if isinstance(value, Raw) else value
            head.append(
                b',"%b":%b' % (key.encode(), quoted(value) if isinstance(value, str) else _encode(value))
            )
    # Short fields of ours come first, so that they are in the first part.
    order = sorted(
        fields, key=lambda key: 2 if key in ("kw", "args") else key == "meta" or key not in _OUR_FIELDS
    )
    rest = _encode({key: fields[key] for key in order if fields[key] is not None})
    return b'{"at":%b,"ref":%b%b,%b' % (at, ref, b"".join(head), rest[1:])
