"""What a job's function accepts: checks a call in the caller, and restores its types in the worker."""

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import msgspec

from duetime.errors import InvalidArguments

DUE_PARAMETER = "scheduled_time"
_PLAIN = (int, float, str, bool)
_BINARY = (bytes, bytearray, memoryview)
_MAX_SHAPES = 256
_ARRIVES_AS_JSON = (
    "it would arrive as plain JSON, as its annotation does not say how to read that back: "
    "name one type, such as list[UUID] or a dataclass"
)


class _Unrestorable(NamedTuple):
    """An annotation that does not say how to read JSON back."""

    takes_text: bool  # as `str | UUID` does


class _Typed(NamedTuple):
    place: Any  # a position or a keyword
    kind: Any
    parameter: inspect.Parameter


class _Shape(NamedTuple):
    """What is known of every call with this many positional arguments and these keywords."""

    positional: list[_Typed]
    keywords: list[_Typed]
    wants_due_time: bool
    due_number: type | None  # int or float, if it wants the due time as epoch seconds


class Signature:
    def __init__(self, job: str, function: Callable[..., Any]) -> None:
        self._job = job
        self._function = function
        self._signature = inspect.signature(function)
        self._shapes: dict[tuple[Any, ...], _Shape] = {}
        parameters = self._signature.parameters.values()
        self._positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]

    def check(self, args: Sequence[Any], kwargs: Mapping[str, Any], may_be_json: bool = False) -> None:
        """`may_be_json` is for arguments that were stored before, in which bytes are base64 text."""
        shape = self._shapes.get((len(args), *kwargs)) or self._new_shape(args, kwargs)
        for place, kind, parameter in shape.positional:
            if type(args[place]) is not kind:
                self._check_value(args[place], kind, parameter, may_be_json)
        for place, kind, parameter in shape.keywords:
            if type(kwargs[place]) is not kind:
                self._check_value(kwargs[place], kind, parameter, may_be_json)

    def restore(
        self, args: list[Any], kwargs: dict[str, Any], job: Any
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """Turn JSON back into what the annotations say. The job's own arguments stay JSON."""
        shape = self._shapes.get((len(args), *kwargs)) or self._new_shape(args, kwargs)
        for place, kind, parameter in shape.positional:
            if type(args[place]) is not kind:
                args = [*args[:place], self._restored(args[place], kind, parameter), *args[place + 1 :]]
        for place, kind, parameter in shape.keywords:
            if type(kwargs[place]) is not kind:
                kwargs = kwargs | {place: self._restored(kwargs[place], kind, parameter)}
        if shape.wants_due_time:
            due: datetime = job.due_at
            number = shape.due_number
            kwargs = kwargs | {DUE_PARAMETER: number(due.timestamp()) if number else due}
        return args, kwargs

    def by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return {parameter.name: value for parameter, value in zip(self._positional, args, strict=False)} | {
            **kwargs
        }

    def spellings(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> list[tuple[Sequence[Any], Mapping[str, Any]]]:
        """Every way to make this same call, with more or fewer of its arguments given by position."""
        if len(args) > len(self._positional):
            return [(args, kwargs)]
        fixed = sum(p.kind is p.POSITIONAL_ONLY for p in self._positional[: len(args)])
        leading = list(args[:fixed])
        named = {p.name: value for p, value in zip(self._positional[fixed:], args[fixed:], strict=False)}
        named.update(kwargs)
        found: list[tuple[Sequence[Any], Mapping[str, Any]]] = [(tuple(leading), dict(named))]
        for parameter in self._positional[fixed:]:
            if parameter.name not in named:
                break
            leading.append(named.pop(parameter.name))
            found.append((tuple(leading), dict(named)))
        return found

    def _new_shape(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> _Shape:
        places = dict(zip(kwargs, kwargs, strict=True))
        due = self._signature.parameters.get(DUE_PARAMETER)
        wants_due_time = (
            due is not None and due.name not in kwargs and due not in self._positional[: len(args)]
        )
        try:
            self._signature.bind_partial(
                *range(len(args)), **places
            )  # a misspelling, before what it leaves out
            bound = self._signature.bind(
                *range(len(args)), **places, **({DUE_PARAMETER: None} if wants_due_time else {})
            )
        except TypeError as error:
            raise InvalidArguments(f"this call does not fit {self._job}{self._signature}: {error}") from None
        due_kind = self._kinds.get(DUE_PARAMETER)
        due_number = next((one for one in (int, float) if due_kind in (one, one | None)), None)
        shape = _Shape([], [], wants_due_time, due_number)
        for name, bound_to in bound.arguments.items():
            if name in self._kinds and bound_to is not None:
                for place in bound_to if isinstance(bound_to, tuple | dict) else [bound_to]:
                    typed = _Typed(place, self._kinds[name], self._signature.parameters[name])
                    (shape.positional if isinstance(place, int) else shape.keywords).append(typed)
        if len(self._shapes) < _MAX_SHAPES:
            self._shapes[(len(args), *kwargs)] = shape
        return shape

    @cached_property
    def _kinds(self) -> dict[str, Any]:
        """The annotations that say something, read on first use so that they may name later classes."""
        scope = getattr(inspect.unwrap(self._function), "__globals__", {})
        kinds = {name: _kind_of(parameter, scope) for name, parameter in self._signature.parameters.items()}
        return {name: kind for name, kind in kinds.items() if kind is not None}

    def _check_value(self, value: Any, kind: Any, parameter: inspect.Parameter, may_be_json: bool) -> None:
        try:
            plain = msgspec.to_builtins(value, str_keys=True)
        except (TypeError, ValueError, RecursionError):
            return  # encoding it will say why
        if isinstance(kind, _Unrestorable):
            is_text = isinstance(plain, str) and not isinstance(value, _BINARY)
            if not (_is_json(value) or (is_text and kind.takes_text)):
                raise self._unfit(parameter, _ARRIVES_AS_JSON)
            return
        try:
            arriving = msgspec.convert(plain, kind, str_keys=True)
        except msgspec.ValidationError as error:
            if value is not parameter.default:
                raise self._unfit(parameter, error) from None
        else:
            if not may_be_json and isinstance(value, _BINARY) != isinstance(arriving, _BINARY):
                raise self._unfit(parameter, "text and bytes differ, so encode or decode it first")

    def _restored(self, value: Any, kind: Any, parameter: inspect.Parameter) -> Any:
        if isinstance(kind, _Unrestorable):
            return value
        try:
            try:
                return msgspec.convert(value, kind, str_keys=True)
            except msgspec.ValidationError:  # forms and other languages may send "7" for 7
                return msgspec.convert(value, kind, str_keys=True, strict=False)
        except msgspec.ValidationError as error:
            if kind in _PLAIN or value in (parameter.default, ""):
                return value
            raise self._unfit(parameter, error) from None

    def _unfit(self, parameter: inspect.Parameter, error: Exception | str) -> InvalidArguments:
        return InvalidArguments(f"the argument {parameter.name!r} does not fit {self._job}: {error}")


def _kind_of(parameter: inspect.Parameter, scope: dict[str, Any]) -> Any:
    """None if the annotation says nothing, or cannot be resolved."""
    if parameter.annotation in (parameter.empty, object, "object"):
        return None
    try:
        holder = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
        kind = typing.get_type_hints(holder, scope, include_extras=True)[parameter.name]
    except (NameError, TypeError, AttributeError, SyntaxError):
        return None
    try:
        info = msgspec.inspect.type_info(kind)
    except TypeError:  # such as a union of two dataclasses
        return _Unrestorable(str in typing.get_args(kind))
    except NameError:
        return None
    if isinstance(info, msgspec.inspect.CustomType):
        return _Unrestorable(takes_text=False)
    return None if isinstance(info, msgspec.inspect.AnyType) else kind


def _is_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_json, value))  # type: ignore[call-overload]
    return value is None or isinstance(value, _PLAIN)
