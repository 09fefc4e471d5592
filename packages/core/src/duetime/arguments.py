"""A job's arguments as JSON, and the match that finds the job by them."""

import math
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

import msgspec

from duetime.errors import InvalidArguments

MAX_ARGUMENT_BYTES = 4 * 1024 * 1024
MAX_NESTING = 64

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_new_match = blake2b(digest_size=9).copy
_ENCODING_ERRORS = (TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError)


def encode_arguments(name: bytes, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """Return the end of a payload, and the match: a digest of name and arguments, in any key order."""
    wire = (*args, kwargs) if kwargs else args
    try:
        encoded = _encode(wire)
    except _ENCODING_ERRORS:
        encoded = None
    if encoded is None or len(encoded) > 2 * MAX_NESTING or encoded.find(b"null") >= 0:
        encoded = _checked(encoded, args, kwargs)
    try:
        canonical = _encode_sorted(wire)
    except TypeError:  # keys or set members that cannot be sorted until they are JSON
        canonical = _encode_sorted(msgspec.json.decode(encoded))
    match = _new_match()
    if kwargs:
        match.update(name + b"*" + canonical)
        return b',"kw":true,"args":%b}' % encoded, match.digest()
    match.update(name + canonical)
    return b',"args":%b}' % encoded, match.digest()


def encode_value(label: str, value: object) -> bytes:
    """Return one value as JSON, or say why it would not arrive as sent."""
    try:
        encoded = _encode(value)
        _check_plain(msgspec.to_builtins(value), MAX_NESTING)
    except RecursionError:
        raise InvalidArguments(f"{label} is nested over {MAX_NESTING} deep, or holds itself") from None
    except _ENCODING_ERRORS as error:
        raise InvalidArguments(f"{label} cannot travel as JSON: {error}") from None
    if len(encoded) > MAX_ARGUMENT_BYTES:
        raise _too_large(label, len(encoded))
    return encoded


def _checked(encoded: bytes | None, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bytes:
    if encoded is not None and len(encoded) <= MAX_ARGUMENT_BYTES and _arrives_whole(encoded, args, kwargs):
        return encoded
    for position, value in enumerate(args, 1):
        encode_value(f"argument {position}", value)
    for keyword, value in kwargs.items():
        encode_value(f"the argument {keyword!r}", value)
    if encoded is None:
        raise InvalidArguments("the arguments' names cannot travel as JSON")
    if len(encoded) > MAX_ARGUMENT_BYTES:
        raise _too_large("the arguments' JSON", len(encoded))
    return encoded


def _arrives_whole(encoded: bytes, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """A quick test that spares most calls the walk through every value. NaN is encoded as null."""
    if encoded.count(b"[") + encoded.count(b"{") > MAX_NESTING:
        return False
    if b"null" not in encoded:
        return True
    return all(value is None or type(value) in (str, int, bool) for value in (*args, *kwargs.values()))


def _check_plain(value: object, depth_left: int) -> None:
    if isinstance(value, dict | list | tuple):
        if not depth_left:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) not in (str, int):
                _check_plain(item, depth_left - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"it holds {value}")


def _too_large(label: str, size: int) -> InvalidArguments:
    return InvalidArguments(
        f"{label} is {size:,} bytes, over the limit of {MAX_ARGUMENT_BYTES:,}: "
        "store the data elsewhere and pass its key"
    )
