"""All that a program can be written against, as data; and what would break such a program.

An entry `takes` arguments and `gives` fields. surface.json has those of the last release.
"""

import inspect
import json
import re
import sys
from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path
from types import NoneType
from typing import Annotated, NamedTuple, get_args, get_origin

import attrs
import click

import jujuhttp
from docs import public
from jujucli.app import juju
from jujucore import Envelope, ErrorCode, JujuError, Settings
from jujucore.access.profiles import Caps
from jujucore.config import Hints
from jujucore.tools import ErrorInfo
from jujucore.tools.catalog import CATALOG
from jujucore.tools.schemas import type_name
from jujucore.wire import alternatives, fields_of, is_enum, is_list, is_mapping, tag_of, to_wire

PINNED = Path(__file__).with_name("surface.json")
CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
_OUTLINE = ("never null", "one value", "list", "mapping")


def current():
    with public.live_host() as host:
        library = public.imported() | public.members(host)
        found = {f"python {name}": _python(value) for name, value in library.items()}
        found |= _routes(jujuhttp.create_app(host))
    # click keeps the help option that it first makes, so all contexts must agree on its names.
    found |= _commands(click.Context(juju, info_name="juju", **juju.context_settings))
    for tool in CATALOG.values():
        gives = [*_wire_fields(tool.result), f"gateway {tool.gateway}", f"action {tool.action}"]
        found[f"tool {tool.name}"] = {"takes": _wire_arguments(tool.arguments), "gives": gives}
    failed = Envelope(error=ErrorInfo.of(error := JujuError(ErrorCode.BUSY, ""))).to_dict()
    found["tool envelope"] = {"gives": [*failed, *(f"error.{key}" for key in failed["error"])]}
    found["python jujucore.JujuError"]["gives"] = sorted(
        name for name in {*dir(error)} - {*dir(Exception)} if not name.startswith("_")
    )
    for name, cls in {
        "config.toml": Settings,
        "principals.toml": Caps,
        ".juju.json": Hints,
    }.items():
        found[f"file {name}"] = {"takes": _wire_arguments(cls)}
    return json.loads(json.dumps(found))


class Break(NamedTuple):
    entry: str
    #: The argument or field, unless the whole entry is gone.
    part: str
    problem: str

    def __str__(self):
        return f"{self.entry}: {self.part} {self.problem}" if self.part else f"{self.entry} is gone"

    def is_named_in(self, step):
        """Whether the step's code spans name both the command, tool or method and its part."""
        code = " ".join(re.findall(r"`([^`]+)`", step))
        names = [self.entry.split(" --")[0].split()[-1], *self.part.partition(":")[0].split()[-1:]]
        last_words = (re.sub(r"\[.*?\]", "", name).rpartition(".")[2] for name in names)
        return all(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", code) for word in last_words)


def breaks(old, new):
    """Each way in which a program that was written against `old` could fail on `new`."""
    for name, before in old.items():
        if name not in new:
            yield Break(name, "", "is gone")
            continue
        lost = set(before.get("gives", ())) - set(new[name].get("gives", ()))
        yield from (Break(name, field, "is no longer given") for field in sorted(lost))
        took, takes = before.get("takes", {}), new[name].get("takes", {})
        for key in took | takes:
            # Inside an argument that is new itself, anything may be required.
            holder, is_limit = key.rpartition(".")[0], key.startswith("limits.")
            problem = _narrowing(took.get(key), takes.get(key), is_limit)
            if problem and (key in took or not holder or holder in took):
                yield Break(name, key, problem)


def unexplained(old, new, changelog=None):
    """The breaks for which the changelog has no upgrade step since the last release."""
    text = CHANGELOG.read_text() if changelog is None else changelog
    unreleased = text.partition("\n## Unreleased\n")[2].partition("\n## ")[0]
    steps = unreleased.partition("### Upgrading\n")[2].partition("\n#")[0].split("\n- ")
    return [str(each) for each in breaks(old, new) if not any(map(each.is_named_in, steps))]


def _narrowing(old, new, is_limit):
    if old is None:
        return "is new and required" if new.get("required") else None
    if new is None:
        return "is gone"
    if new.get("required") and not old.get("required"):
        return "is now required"
    if old.get("position") not in (None, new.get("position")):
        return "has moved"
    if lost := sorted(set(old["accepts"]) - set(new["accepts"])):
        return f"no longer accepts {', '.join(lost)}"
    if new.get("low", -(2**99)) > old.get("low", -(2**99)):
        return "has a higher minimum"
    if new.get("high", 2**99) < old.get("high", 2**99):
        return "has a lower maximum"
    was, now = old.get("default"), new.get("default")
    if not old.get("required") and was != now and not (is_limit and now > was):
        return "has another default"
    return None


def _python(value):
    if isinstance(value, type) and issubclass(value, Enum):
        return {"gives": [f"{each.name} = {each.value}" for each in value]}
    if not callable(value):
        return {}
    # Only their fields are promised, so that those can gain required ones.
    if value in public.RESULTS:
        return {"gives": _attributes(value)}
    takes = {}
    for position, each in enumerate(public.parameters(value)):
        takes[each.name] = _argument(
            accepts=[part.strip() for part in public.spelled(each.annotation).split("|")],
            required=each.default is each.empty,
            default=public.default_of(each),
            position=None if each.kind is each.KEYWORD_ONLY else position,
        )
    result = value if isinstance(value, type) else inspect.signature(value).return_annotation
    call = "is awaited" if inspect.iscoroutinefunction(value) else "is not awaited"
    returned = [f"result: {word}" for word in _shape(result)]
    return {"takes": takes, "gives": [*_attributes(result), call, *returned]}


def _attributes(annotation, above=()):
    found = []
    for cls in (cls for cls in public.classes_in(annotation) if cls not in above):
        for name, kind in public.attributes(cls).items():
            found += [name, *(f"{name}.{inner}" for inner in _attributes(kind, (*above, cls)))]
            found += [f"{name}: {word}" for word in _shape(kind)]
    return found


def _shape(kind):
    """What a program may count on in a value. The names of its classes are no part of that."""
    if get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    if kind is None or isinstance(kind, str):
        return []
    words = [] if NoneType in get_args(kind) else ["never null"]
    for each in alternatives(kind):
        is_many = get_origin(each) in (list, tuple, Sequence, dict, Mapping)
        words += [] if is_many else ["one value"]
        base = get_origin(each) or each
        if is_enum(each):
            words += [str(member.value) for member in each]
        elif base in (list, tuple, Sequence):
            words.append("list")
        elif base in (dict, Mapping):
            words.append("mapping")
        elif base in (str, bytes, int, float, bool, Path):
            words.append(base.__name__)
    return words


def _commands(context):
    command, takes = context.command, {}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        is_many = each.multiple or each.nargs == -1
        kinds = getattr(each.type, "choices", [each.type.name])
        described = _argument(
            accepts=[
                *kinds,
                *(["several"] if is_many else []),
                *(["no value"] if getattr(each, "is_flag", False) else []),
            ],
            required=each.required,
            default=each.default if isinstance(each.default, int | str) else None,
            low=getattr(each.type, "min", None),
            high=getattr(each.type, "max", None),
        )
        names = [f"argument {arguments.index(each)}"] if each in arguments else each.opts
        takes |= dict.fromkeys([*names, *each.secondary_opts], described)
    found = {context.command_path: {"takes": takes}}
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            inner = command.get_command(context, name)
            found |= _commands(click.Context(inner, context, info_name=name))
    if context.command_path.startswith("juju call "):
        return {context.command_path: {"gives": list(takes)}}  # The tool's entry has the rest.
    return found


def _routes(app):
    while not hasattr(app, "routes"):
        app = next(each for each in vars(app).values() if callable(each) and vars(each))
    return {f"route {each.path}": {"gives": sorted(each.methods or ["any"])} for each in app.routes}


def _wire_arguments(cls, prefix=""):
    found = {}
    for field in fields_of(cls):
        name, kinds = prefix + field.wire_name, _innermost(field.type)
        words = [word for kind in kinds for word in _words(kind)]
        if any(map(is_mapping, alternatives(field.type))):
            words.append("mapping")
        found[name] = _argument(
            accepts=[
                f"{word}[]" if is_list(alternatives(field.type)[0]) else word for word in words
            ],
            required=field.required,
            default=None if attrs.has(type(field.default)) else to_wire(field.default),
            low=field.bounds and field.bounds.low,
            high=field.bounds and field.bounds.high,
        )
        for kind in filter(attrs.has, kinds):
            holder = f"{name}[{tag_of(kind)}]" if tag_of(kind) else name
            found.setdefault(holder, {"accepts": []})
            found |= _wire_arguments(kind, f"{holder}.")
    return found


def _wire_fields(cls, above=()):
    for field in fields_of(cls):
        yield field.wire_name
        if field.required:
            yield f"{field.wire_name}: never left out"
        facts = (word for word in _shape(field.type) if word in _OUTLINE)
        yield from (f"{field.wire_name}: {word}" for word in facts)
        for kind in _innermost(field.type):
            if attrs.has(kind) and kind not in above:
                yield from (
                    f"{field.wire_name}.{each}" for each in _wire_fields(kind, (*above, cls))
                )
            else:
                yield from (f"{field.wire_name}: {word}" for word in _words(kind))


def _innermost(kind):
    found = []
    for each in alternatives(kind):
        inner = get_args(each)[is_mapping(each)] if is_list(each) or is_mapping(each) else None
        found += _innermost(inner) if inner else [each]
    return found


def _words(kind):
    if is_enum(kind):
        return [member.value for member in kind]
    return ["object" if attrs.has(kind) else type_name(kind)]


def _argument(**facts):
    return {name: fact for name, fact in facts.items() if fact is not None and fact is not False}


def pin(file, now):
    if file.exists() and (broken := unexplained(json.loads(file.read_text()), now)):
        sys.exit("\n".join(["Nothing was pinned. CHANGELOG.md has no upgrade step for:", *broken]))
    file.write_text(_formatted(dict(sorted(now.items()))) + "\n")


def _formatted(value, depth=0):
    """JSON with each argument and each field on a line of its own, so that a diff shows which."""
    if depth == 3 or not value:
        return json.dumps(value)
    if isinstance(value, list):
        brackets, items = "[]", map(json.dumps, value)
    else:
        brackets = "{}"
        items = (f"{json.dumps(key)}: {_formatted(each, depth + 1)}" for key, each in value.items())
    lines = ",\n".join(f"{' ' * (depth + 1)}{item}" for item in items)
    return f"{brackets[0]}\n{lines}\n{' ' * depth}{brackets[1]}"


if __name__ == "__main__":
    pin(PINNED, current())
