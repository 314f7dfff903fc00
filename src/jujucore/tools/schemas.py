"""JSON Schemas and signatures, from attrs classes.

Schemas keep to what every client handles: an object at the root, no `$ref`, no list of types.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from types import NoneType
from typing import Any, Final, get_args

import attrs

from jujucore.tools.declaration import DELIVERY
from jujucore.wire import (
    Field,
    alternatives,
    fields_of,
    is_enum,
    is_list,
    is_mapping,
    tag_of,
    to_wire,
)

Schema = dict[str, Any]

_PLAIN: Final[Mapping[Any, str]] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    datetime: "string",
    NoneType: "null",
}


def input_schema(cls: type) -> Schema:
    properties = {field.wire_name: _argument(field) for field in fields_of(cls)}
    required = [field.wire_name for field in fields_of(cls) if field.required]
    if tag := tag_of(cls):
        properties = {"op": {"type": "string", "enum": [tag]}, **properties}
        required = ["op", *required]
    return {
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }


def output_schema(result: type | None) -> Schema:
    """The schema of the envelope around `result`. Clients check failures against it too.

    The rest of the envelope is the same for every tool, and is told once, in the instructions.
    """
    data = {"data": {"anyOf": [_output(result), _output(NoneType)]}} if result else {}
    return {"type": "object", "properties": {"ok": _output(bool), **data}, "required": ["ok"]}


def signature(name: str, cls: type) -> str:
    """The tool's own arguments, on one line."""
    return f"{name}({_parameters(f for f in fields_of(cls) if f.wire_name not in DELIVERY)})"


def type_name(kind: Any) -> str:
    members = alternatives(kind)
    if len(members) > 1:
        return f"({'|'.join(map(type_name, members))})"
    (kind,) = members
    if is_list(kind):
        return f"{type_name(get_args(kind)[0])}[]"
    if attrs.has(kind):
        tag = f"op:{tag_of(kind)!r}, " if tag_of(kind) else ""
        return f"{{{tag}{_parameters(fields_of(kind))}}}"
    if is_enum(kind):
        return "|".join(member.value for member in kind)
    return _PLAIN.get(kind, "object")


def _parameters(fields: Iterable[Field]) -> str:
    def parameter(field: Field) -> str:
        kind = type_name(field.type)
        name = field.wire_name if field.required else f"{field.wire_name}?"
        return name if kind == "string" else f"{name}:{kind}"

    return ", ".join(map(parameter, fields))


def _argument(field: Field) -> Schema:
    schema = _input(field.type)
    if field.wire_name in DELIVERY:  # Most tools have these, so the instructions explain them.
        return schema
    if field.doc:
        schema["description"] = field.doc
    if field.default not in (None, False, (), {}) and "default" not in field.doc.lower():
        schema["default"] = to_wire(field.default)
    if bounds := field.bounds:
        kinds = {"array": ("minItems", "maxItems"), "string": ("minLength", "maxLength")}
        low, high = kinds.get(schema["type"], ("minimum", "maximum"))
        # A lower bound of 0 or 1 goes without saying.
        schema |= {low: bounds.low} if bounds.low > 1 else {}
        schema |= {} if bounds.high is None else {high: bounds.high}
    return schema


def _input(kind: Any) -> Schema:
    """An argument's schema. It has no null, since an optional argument is left out."""
    members = alternatives(kind)
    if len(members) > 1:
        return {"anyOf": [_input(member) for member in members]}
    (kind,) = members
    if is_list(kind):
        return {"type": "array", "items": _input(get_args(kind)[0])}
    if attrs.has(kind):
        return input_schema(kind)
    if is_mapping(kind) and get_args(kind)[1] is str:
        return {"type": "object", "additionalProperties": _output(str)}
    if is_enum(kind):
        return {"type": "string", "enum": [member.value for member in kind]}
    return _output(kind)


def _output(kind: Any) -> Schema:
    """A result's schema. It is loose, so that new fields and enum values break no client."""
    if alternatives(kind) != (kind,):
        return {"anyOf": [_output(member) for member in get_args(kind)]}
    if is_list(kind):
        return {"type": "array", "items": _output(get_args(kind)[0])}
    if is_mapping(kind):
        return {"type": "object"}
    if attrs.has(kind):
        # A field with a default is left out instead of being null.
        return {
            "type": "object",
            "properties": {
                field.wire_name: _output(
                    field.type if field.required else alternatives(field.type)[0]
                )
                for field in fields_of(kind)
            },
        }
    return {"type": "string" if is_enum(kind) else _PLAIN[kind]}
