"""The library's public members, by the way that a script reaches them. Nothing else is promised."""

import inspect
import re
import tempfile
import typing
from contextlib import contextmanager
from functools import reduce
from importlib import import_module

import attrs
from starlette.types import ASGIApp

import jujucore
from jujucore import Host, Settings, Toolbox, Workspace
from jujucore.config import Feature

MEMBERS = {
    "Workspace": "open",
    "ws": "root workspace_id epoch close",
    "ws.files": "read read_image list glob search",
    "ws.changes": "preview apply make rollback undo get history interrupted recover",
    "ws.timeline": "mark turn points diff changes_of rewind undo forget watch check",
    "ws.jobs": "run start get list wait output send cancel",
    "ws.git": "status diff log show blame commit",
    "ws.git.worktrees": "create list remove",
    "ws.code": "symbols read_symbol definition references diagnostics analyze_impact"
    " context_for_task preview_rename preview_refactor semantic_search index_embeddings",
    "ws.project": "summary task instruction_files environment",
    "ws.verify": "plan run report release_gate",
    "ws.notes.todos": "add write list",
    "ws.notes.handoffs": "write newest list count delete",
    "ws.notes.memory": "write read list search rename archive restore delete",
    "ws.policy": "trust set_trust pending approval approve deny standing drop audit",
    "ws.installation.access.grants": "add all revoke",
    "ws.fs": "root locate open read_bytes close",
    "ws.media": "read_image probe frame contact_sheet audio subtitles ocr",
    "ws.web": "fetch",
    "ws.browser": "open observe act end",
    "ws.workflows": "save get step search delete",
    "ws.desktop": "status capture windows accessibility act",
    "ws.desktop.consent": "allow revoke",
    "tools": "list call acall add instructions",
    "host": "workspace switch close",
    "host.runner": "start close",
    "host.schedules": "propose get list runs findings enable resume trigger cancel promote",
    "host.portfolios": "read preview run start wait get list is_driven resume settle cancel",
}
#: Besides those that `jujucore.__all__` names.
IMPORTS = {
    "jujucore.desktop": "Button Direction Gesture GestureKind Hold",
    "jujucore.tools": "Action Arguments Call Effectful Gateway Prepared tool",
    "jujucore.web.browser": "Move MoveKind",
    "jujuhttp": "create_app serve",
    "jujustdio": "serve",
}
#: Classes that JUJU makes, and whose constructors are therefore not promised.
RESULTS = [
    *(jujucore.Changeset, jujucore.Envelope, jujucore.FileChange, jujucore.FileText, jujucore.Job),
    *(jujucore.Handoff, jujucore.Match, jujucore.Memory, jujucore.Plan, jujucore.Portfolio),
    *(jujucore.Point, jujucore.Rewound, jujucore.TimelineDiff),
    *(jujucore.Release, jujucore.Schedule, jujucore.Todo, jujucore.Verification, Workspace),
]
#: Keyword arguments by which the tools act for a client, page and keep time, or tests stand in.
NOT_PUBLIC = {"by", "clock", "disk", "fetch", "most", "seconds"}


def imported():
    """Each name that can be imported, in full, with its value."""
    homes = {"jujucore": jujucore.__all__} | {
        home: names.split() for home, names in IMPORTS.items()
    }
    return {
        f"{home}.{name}": getattr(import_module(home), name)
        for home in homes
        for name in homes[home]
    }


@contextmanager
def live_host():
    settings = Settings(features=tuple(Feature))
    with (
        tempfile.TemporaryDirectory() as root,
        tempfile.TemporaryDirectory() as state,
        Host(Workspace.open(root, config_dir=state, settings=settings)) as host,
    ):
        yield host


def members(host):
    """Each member, in full, with its value."""
    ws = host.workspace
    starts = {"Workspace": Workspace, "ws": ws, "host": host, "tools": Toolbox(ws)}
    found = {}
    for owner, names in MEMBERS.items():
        first, *rest = owner.split(".")
        reached = reduce(getattr, rest, starts[first])
        found |= {f"{owner}.{name}": getattr(reached, name) for name in names.split()}
    return found


def parameters(function):
    found = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.VAR_KEYWORD and (packed := typing.get_args(each.annotation)):
            found += [
                inspect.Parameter(name, each.KEYWORD_ONLY, default=..., annotation=kind)
                for name, kind in typing.get_type_hints(packed[0]).items()
            ]
        elif not (each.kind is each.KEYWORD_ONLY and each.name in NOT_PUBLIC):
            found.append(each)
    return found


def default_of(parameter):
    """As it is typed; None if there is none to tell."""
    default = parameter.default
    is_plain = default is None or isinstance(default, str | int | tuple)
    return repr(getattr(default, "value", default)) if is_plain else None


def classes_in(annotation):
    """The value classes that it names, however deep in unions and containers."""
    if isinstance(annotation, type) and attrs.has(annotation):
        return [annotation]
    return [found for part in typing.get_args(annotation) for found in classes_in(part)]


def attributes(cls):
    """A value's fields and properties, with their annotations."""
    found = {field.name: field.type for field in attrs.fields(cls)}
    for name, getter in inspect.getmembers(cls, lambda member: isinstance(member, property)):
        found[name] = getter.fget.__annotations__.get("return")
    return {name: kind for name, kind in found.items() if not name.startswith("_")}


def spelled(annotation):
    """Without the modules that its classes happen to live in."""
    if typing.get_origin(annotation) is typing.Annotated:
        annotation = typing.get_args(annotation)[0]
    if annotation == ASGIApp:
        return "ASGIApp"
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"\b(?:[a-z_]\w*\.)+", "", text).replace("NoneType", "None")
    return text.replace("Splice | ", "").replace(" | Principal", "")
