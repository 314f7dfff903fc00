"""Strict conversion between JSON values and attrs classes.

A class is its own declaration. `Annotated` carries a field's description and bounds:

    depth: Annotated[int, "How many levels.", Between(1, 64)] = 2

On the wire names are camelCase, and a field that holds its default is left out. The members of a
union of classes are told apart by the class variable `op`.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Final, TypeAlias, TypeVar, Union, get_args, get_origin

import attrs
import cattrs
from cattrs.gen import make_dict_unstructure_fn, override

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names, well_formed

T = TypeVar("T")

#: Annotates a field that is for Python callers only.
OFF_WIRE: Final = object()

#: A tool's envelope carries these beside its data.
Warnings: TypeAlias = Annotated[tuple[str, ...], OFF_WIRE]


_COMPACT: Final = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))

# What other tools call our arguments.
_USUAL_ELSEWHERE: Final = {
    **dict.fromkeys(["oldstring", "oldstr", "oldtext", "old", "search"], "find"),
    **dict.fromkeys(["newstring", "newstr", "newtext", "new"], "replace"),
    "pattern": "query",
    "cmd": "command",
    "diff": "patch",
    "input": "patch",
    "text": "content",
}


@attrs.frozen
class Between:
    """Bounds on a number, or on the length of a list."""

    low: int
    high: int | None = None


@attrs.frozen
class Field:
    name: str
    wire_name: str
    type: Any
    doc: str
    bounds: Between | None
    required: bool
    default: Any


class Mismatch(Exception):
    """A value does not fit its declaration. `str()` names the field and what would fit."""

    def __init__(self, problem: str, *, at: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.at = at

    def inside(self, step: str) -> "Mismatch":
        joint = "." if self.at and not self.at.startswith("[") else ""
        return Mismatch(self.problem, at=f"{step}{joint}{self.at}")

    def as_error(self) -> JujuError:
        """The error to raise where the value came from a caller."""
        return JujuError(ErrorCode.INVALID_INPUT, str(self), detail={"field": self.at})

    def __str__(self) -> str:
        return f"`{self.at}` {self.problem}" if self.at else f"The value {self.problem}"


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def fields_of(cls: type) -> tuple[Field, ...]:
    """A class's fields on the wire: the required ones, its own, then those that it inherits."""
    return _fields_of(cls)


@cache
def _fields_of(cls: type) -> tuple[Field, ...]:
    fields = []
    for attribute in attrs.fields(cls):
        kind, *notes = _annotations(attribute.type)
        if OFF_WIRE in notes:
            continue
        default = attribute.default
        if hasattr(default, "factory"):
            default = default.factory()
        fields.append(
            Field(
                name=attribute.name,
                wire_name=camel_case(attribute.name),
                type=kind,
                doc=next((note for note in notes if isinstance(note, str)), ""),
                bounds=next((note for note in notes if isinstance(note, Between)), None),
                required=default is attrs.NOTHING,
                default=None if default is attrs.NOTHING else default,
            )
        )
    inherited = {attribute.name for attribute in attrs.fields(cls) if attribute.inherited}
    return tuple(sorted(fields, key=lambda field: (not field.required, field.name in inherited)))


def tag_of(cls: type) -> str | None:
    """The class variable `op`, if the class has one. A field of that name is no tag."""
    tag = getattr(cls, "op", None)
    return tag if isinstance(tag, str) else None


def is_list(kind: Any) -> bool:
    return get_origin(kind) is tuple


def is_mapping(kind: Any) -> bool:
    return get_origin(kind) is Mapping


def is_enum(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)


@cache
def alternatives(kind: Any) -> tuple[Any, ...]:
    """The members of a union other than None; any other type alone."""
    if _is_union(kind):
        return tuple(member for member in get_args(kind) if member is not NoneType)
    return (kind,)


def from_wire(value: object, cls: type[T], *, lenient: bool = False) -> T:
    """Build `cls` from a JSON value, or raise `Mismatch`.

    `lenient` is for what models send. Going by the declared type alone, it takes JSON text for a
    list, object, number or boolean, one string for a list of one, and a string for an object whose
    class names the field that it fills in the class variable `short_form`.
    """
    return _reader(lenient).structure(value, cls)


def to_wire(value: object) -> Any:
    return _writer().unstructure(value)


def compact_json(value: object) -> str:
    return well_formed(_COMPACT.encode(value))


def size_of(value: object) -> int:
    """The bytes that a value takes in a JSON list, with its comma."""
    return len(compact_json(to_wire(value)).encode()) + 1


def _is_union(kind: Any) -> bool:
    return get_origin(kind) in (Union, UnionType)


def _annotations(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) is Annotated else (kind,)


@cache
def _writer() -> cattrs.Converter:
    converter = cattrs.Converter(unstruct_collection_overrides={tuple: list})

    def for_class(cls: type) -> Callable[[Any], dict[str, Any]]:
        names: dict[str, Any] = {name: override(omit=True) for name in attrs.fields_dict(cls)}
        for field in fields_of(cls):
            names[field.name] = override(rename=field.wire_name, omit_if_default=not field.required)
        fields: Callable[[Any], dict[str, Any]] = make_dict_unstructure_fn(cls, converter, **names)
        tag = tag_of(cls)
        return (lambda value: {"op": tag, **fields(value)}) if tag else fields

    converter.register_unstructure_hook_factory(attrs.has, for_class)
    converter.register_unstructure_hook(str, lambda text: well_formed(str(text)))
    converter.register_unstructure_hook(datetime, lambda at: at.strftime("%Y-%m-%dT%H:%M:%SZ"))
    converter.register_unstructure_hook_func(is_enum, lambda member: member.value)
    converter.register_unstructure_hook_func(
        is_list,
        lambda items: [converter.unstructure(item) for item in items],
    )
    return converter


@cache
def _reader(lenient: bool) -> cattrs.BaseConverter:
    return _StrictHooks(lenient).converter


class _StrictHooks:
    """Hooks in place of cattrs's own, which would read "false" as True and None as "None"."""

    def __init__(self, lenient: bool) -> None:
        self._lenient = lenient
        self.converter = cattrs.BaseConverter()
        self.converter.register_structure_hook_func(attrs.has, self._instance)
        self.converter.register_structure_hook_func(is_list, self._list)
        self.converter.register_structure_hook_func(is_mapping, self._mapping)
        self.converter.register_structure_hook_func(_is_union, self._union)
        self.converter.register_structure_hook(str, self._text)
        self.converter.register_structure_hook(int, self._integer)
        self.converter.register_structure_hook(bool, self._boolean)

    def _convert(self, value: Any, kind: Any) -> Any:
        if kind is str:
            return self._text(value, kind)
        if is_enum(kind):
            return kind(_choice(value, [member.value for member in kind]))
        return value if kind is Any else self.converter.structure(value, kind)

    def _parsed(self, value: Any) -> Any:
        if self._lenient and isinstance(value, str):
            try:
                return json.loads(value)
            except (ValueError, RecursionError):
                pass
        return value

    def _text(self, value: Any, _: Any) -> str:
        if not isinstance(value, str):
            raise _wrong_type("a string", value)
        if well_formed(value) != value:
            raise Mismatch("is not valid Unicode: it holds a lone surrogate.")
        return value

    def _integer(self, value: Any, _: Any) -> int:
        number = self._parsed(value)
        if isinstance(number, float) and number.is_integer():
            number = int(number)
        if type(number) is not int:
            raise _wrong_type("a whole number", value)
        if abs(number) > 2**53:
            raise Mismatch("is too large a number.")
        return number

    def _boolean(self, value: Any, _: Any) -> bool:
        flag = self._parsed(value)
        if not isinstance(flag, bool):
            raise _wrong_type("true or false", value)
        return flag

    def _list(self, value: Any, kind: Any) -> tuple[Any, ...]:
        item_type, items = get_args(kind)[0], self._parsed(value)
        if self._lenient and item_type is str and isinstance(value, str):
            are_texts = isinstance(items, list) and all(isinstance(item, str) for item in items)
            items = items if are_texts else [value]
        elif self._is_short_form(value, item_type):
            items = [value]
        if not isinstance(items, list | tuple):
            raise _wrong_type("a list", value)
        converted = []
        for index, item in enumerate(items):
            with _inside(f"[{index}]"):
                converted.append(self._convert(item, item_type))
        return tuple(converted)

    def _is_short_form(self, value: Any, cls: Any) -> bool:
        is_text = isinstance(value, str) and not value.lstrip().startswith(("{", "["))
        return self._lenient and is_text and hasattr(cls, "short_form")

    def _object(self, value: Any) -> Mapping[str, Any]:
        given = self._parsed(value)
        if not isinstance(given, Mapping):
            raise _wrong_type("an object", value)
        if not all(isinstance(key, str) for key in given):
            raise Mismatch("must have strings for keys.")
        return given

    def _mapping(self, value: Any, kind: Any) -> dict[str, Any]:
        converted = {}
        for key, item in self._object(value).items():
            with _inside(clipped(key)):
                converted[key] = self._convert(item, get_args(kind)[1])
        return converted

    def _union(self, value: Any, kind: Any) -> Any:
        members = alternatives(kind)
        if len(members) == 1:
            return None if value is None else self._convert(value, members[0])
        if members == (str, int):
            return self._convert(value, int if isinstance(value, int | float) else str)
        given = dict(self._object(value))
        by_tag = {member.op: member for member in members}
        with _inside("op"):
            tag = _choice(given.pop("op", None), by_tag)
        return self._instance(given, by_tag[tag])

    def _instance(self, value: Any, cls: Any) -> Any:
        given = {cls.short_form: value} if self._is_short_form(value, cls) else self._object(value)
        fields = _by_wire_name(cls)
        for key in given:
            if key not in fields:
                hint = did_you_mean([f"`{name}`" for name in _likely(key, fields)])
                known = f" Known: {', '.join(fields)}."
                raise Mismatch(f"is unknown.{hint or known}", at=clipped(key))
        values = {}
        for key, field in fields.items():
            try:
                if given.get(key) is not None:
                    values[field.name] = _bounded(self._convert(given[key], field.type), field)
                elif field.required:
                    raise Mismatch("is required.")
            except Mismatch as mismatch:
                raise mismatch.inside(key) from None
        return cls(**values)


@cache
def _by_wire_name(cls: type) -> Mapping[str, Field]:
    return {field.wire_name: field for field in fields_of(cls)}


def _likely(key: str, known: Mapping[str, Field]) -> list[str]:
    usual = _USUAL_ELSEWHERE.get(key.replace("_", "").lower())
    return [usual] if usual and usual in known else near_names(key, known, 1)


def _choice(value: Any, choices: Iterable[str]) -> str:
    names = list(choices)
    if isinstance(value, str) and value in names:
        return value
    if not isinstance(value, str):
        raise Mismatch(f"must be one of {', '.join(names)}.")
    hint = did_you_mean(near_names(value, names, 1))
    raise Mismatch(f"must be one of {', '.join(names)}, not {clipped(value)!a}.{hint}")


def _bounded(value: Any, field: Field) -> Any:
    if field.bounds is None:
        return value
    low, high = field.bounds.low, field.bounds.high
    size = len(value) if isinstance(value, tuple | str) else value
    if size < low or (high is not None and size > high):
        span = f"at least {low}" if high is None else f"between {low} and {high}"
        raise Mismatch(f"must be {span}{'' if size is value else ' long'}, not {size}.")
    return value


def _wrong_type(wanted: str, value: Any) -> Mismatch:
    names = {
        str: "a string",
        bool: "a boolean",
        list: "a list",
        dict: "an object",
        NoneType: "null",
        int: "a number",
        float: "a fraction",
    }
    return Mismatch(f"must be {wanted}, not {names.get(type(value), 'something else')}.")


@contextmanager
def _inside(step: str) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        raise mismatch.inside(step) from None
