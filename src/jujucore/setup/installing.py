"""Adding JUJU's server and hooks to a client's files, or taking them out, and nothing else."""

import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Final, TypeAlias

import attrs

from jujucore.config import Trust, machine
from jujucore.config.editing import is_read_only
from jujucore.errors import ErrorCode, JujuError
from jujucore.setup.client_documents import Document
from jujucore.setup.client_files import ClientFile, ClientFiles, document_for
from jujucore.setup.client_hooks import add_hooks, remove_hooks
from jujucore.setup.clients import (
    ClientApp,
    Permission,
    Place,
    as_read,
    as_written,
    entry_for,
    option_of,
    renewed,
    root_of,
    starts_juju,
)
from jujucore.setup.json_members import Keys
from jujucore.text.diffs import unified
from jujucore.workspace import Workspace

NAME: Final = "juju"

_Step: TypeAlias = tuple[Place, Callable[[Document], None]]


@attrs.frozen
class FileEdit:
    path: Path
    #: Empty if the file is right already, or cannot be changed.
    diff: str = ""
    #: Why it must be done by hand, if it must.
    obstacle: str | None = None
    #: What is to be added then.
    snippet: str = ""


@attrs.frozen
class ClientEdit:
    """A change to a client's files that has not been made yet."""

    #: The file with the servers comes first.
    files: tuple[FileEdit, ...]
    #: Writes those that have a diff, unless one has changed meanwhile.
    apply: Callable[[], None]
    #: The mode that the entry had fixed and keeps, as the client would otherwise gain trust.
    kept_trust: Trust | None = None


def plan_install(
    client: ClientApp,
    ws: Workspace | None,
    *,
    trust: Trust | None = None,
    name: str = NAME,
    allow_unsafe_root: bool = False,
    server: bool = True,
    hooks: bool = True,
    allow_tools: bool = False,
) -> ClientEdit:
    """Plan JUJU's entry and hooks for a workspace or, with None, for all projects."""
    _check_name(name)
    state_folder = ws.installation.folder if ws else machine.state_folder()
    steps: list[_Step] = []
    old = installed_if_readable(client, ws).get(name)
    kept = _stricter_trust(old, ws) if server and old and not trust else None
    if server:
        trust = trust or kept
        entry = entry_for(client, ws.root if ws else None, trust, state_folder, allow_unsafe_root)
        entry |= client.allowing if allow_tools else {}
        steps.append((client.servers, partial(_add_entry, client, name, entry)))
    if hooks and client.hooks:
        add = partial(add_hooks, client=client, hooks=client.hooks, state_folder=state_folder)
        steps.append((client.hooks.place, add))
    permissions = _permissions(client, ws)
    if old is None:
        steps += [(each.place, partial(_note_as_owners, each, name)) for each in permissions]
    if allow_tools:
        steps += [(each.place, partial(_allow, each, name)) for each in permissions]
    return attrs.evolve(_plan(client, ws, steps), kept_trust=kept)


def _stricter_trust(entry: dict[str, Any], ws: Workspace | None) -> Trust | None:
    """The entry's mode, if stricter than the saved one. With no project, assume the widest."""
    modes, saved = list(Trust), ws.policy.trust if ws else Trust.TRUSTED
    fixed = option_of(entry, "--trust")
    return next((mode for mode in modes[: modes.index(saved)] if mode == fixed), None)


def plan_removal(
    client: ClientApp,
    ws: Workspace | None,
    *,
    name: str = NAME,
    server: bool = True,
    hooks: bool = True,
) -> ClientEdit:
    """Plan taking them out. The hooks stay while an entry of another name starts JUJU."""
    _check_name(name)
    steps: list[_Step] = []
    if server:
        steps.append((client.servers, partial(_remove_entry, client, name)))
        steps += [(each.place, partial(_disallow, each, name)) for each in _permissions(client, ws)]
        hooks = hooks and installed_if_readable(client, ws).keys() <= {name}
    if hooks and client.hooks:
        steps.append((client.hooks.place, partial(remove_hooks, client=client, hooks=client.hooks)))
    return _plan(client, ws, [(place, partial(_if_named, name, step)) for place, step in steps])


def installed(client: ClientApp, ws: Workspace | None) -> dict[str, dict[str, Any]]:
    """JUJU's entries, by name. Raises `ValueError` if it may have some, but is not understood."""
    document = mentioning_juju(client, ws, client.servers)
    servers = document.get([client.table], dict) if document else None
    entries = {name: as_read(client, written) for name, written in (servers or {}).items()}
    return {name: entry for name, entry in entries.items() if starts_juju(entry)}


def mentioning_juju(client: ClientApp, ws: Workspace | None, place: Place) -> Document | None:
    """One of the client's files, if it can be read and may hold something of JUJU's."""
    try:
        document = _files(client, ws).open(place).document
    except (JujuError, ValueError):
        return None
    return document if NAME in (document.text or "") else None


def _files(client: ClientApp, ws: Workspace | None) -> ClientFiles:
    state_folder = ws.installation.folder if ws else machine.state_folder()
    return ClientFiles(ws if client.servers.in_project else None, state_folder)


def _plan(client: ClientApp, ws: Workspace | None, steps: list[_Step]) -> ClientEdit:
    files = _files(client, ws)
    edits, ready = [], []
    for path, place in {files.path_of(place): place for place, _ in steps}.items():
        changes = [change for where, change in steps if where == place]
        file = None
        try:
            file = files.open(place)
            for change in changes:
                change(file.document)
            if file.is_changed and path == place.user_path and is_read_only(path):
                raise ValueError("it is read-only")
        except ValueError as error:
            alone = document_for(path, None, {}, place)
            for change in changes:
                change(alone)
            # JUJU has put no hooks into a file that it cannot open, so none need taking out.
            is_needed = alone.text or file or place == client.servers
            obstacle = str(error) if is_needed else None
            edits.append(FileEdit(path, obstacle=obstacle, snippet=alone.text or ""))
        except JujuError as error:
            if error.code is not ErrorCode.ALREADY_EXISTS:
                raise
            message = f"{path} was left alone. {error.message}"
            raise JujuError(error.code, message, recovery=error.recovery) from None
        else:
            ready.append(file)
            edits.append(FileEdit(path, _diff(file)))
    return ClientEdit(tuple(edits), partial(files.save, ready))


def _diff(file: ClientFile) -> str:
    old, new = file.before, file.document.text
    if not file.is_changed:
        return ""
    old_name, new_name = (None if text is None else file.label for text in (old, new))
    return unified(old or "", new or "", old_name, new_name)


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,30}", name):
        message = "A server's name has up to 30 letters, digits, dashes and underscores."
        raise JujuError(ErrorCode.INVALID_INPUT, message)


def _if_named(name: str, change: Callable[[Document], None], document: Document) -> None:
    """Pass over a file that holds nothing of JUJU's, even if it could not be parsed."""
    if any(word in (document.text or "") for word in (NAME, name)):
        change(document)


def installed_if_readable(client: ClientApp, ws: Workspace | None) -> dict[str, dict[str, Any]]:
    try:
        return installed(client, ws)
    except ValueError:
        return {}


def _add_entry(client: ClientApp, name: str, entry: dict[str, Any], document: Document) -> None:
    if (old := as_read(client, document.get([client.table, name]))) is not None:
        _check_is_ours(name, old, None if client.servers.in_project else root_of(entry))
        entry = renewed(old, entry)
    document.put([client.table, name], as_written(client, {**client.extra, **entry}))


def _remove_entry(client: ClientApp, name: str, document: Document) -> None:
    if (old := as_read(client, document.get([client.table, name]))) is not None:
        _check_is_ours(name, old, None)
        document.remove([client.table, name])


def _check_is_ours(name: str, old: Any, root: Path | None) -> None:
    """Refuse an entry that is not JUJU's or, given `root`, that serves another project."""
    if not starts_juju(old):
        cause = "does not start JUJU"
    elif root and (other := root_of(old)) and other != root and os.path.isdir(other):
        cause = f"serves {other}"
    else:
        return
    message = f"The server {name} in it {cause}."
    raise JujuError(ErrorCode.ALREADY_EXISTS, message, recovery="Choose another --name.")


def _permissions(client: ClientApp, ws: Workspace | None) -> list[Permission]:
    return [each for each in client.permissions if ws or not each.is_for_projects_only]


def _rule(permission: Permission, name: str, document: Document) -> tuple[Keys, str]:
    """Where the permission's value stands or would stand in the file, and that value."""
    keys, value = [key.format(name) for key in permission.keys], permission.value.format(name)
    if not permission.is_listed:
        return keys, value
    listed = document.get(keys, list) or []
    return [*keys, listed.index(value) if value in listed else len(listed)], value


def _label(permission: Permission, name: str) -> str:
    return json.dumps([*permission.keys, name])


def _note_as_owners(permission: Permission, name: str, document: Document) -> None:
    """Remember a rule that is there before JUJU's entry is, so that a removal restores it."""
    try:
        found = document.get(_rule(permission, name, document)[0])
    except ValueError:
        return
    if isinstance(found, str):
        document.originals[_label(permission, name)] = found
    else:
        document.originals.pop(_label(permission, name), None)


def _allow(permission: Permission, name: str, document: Document) -> None:
    document.put(*_rule(permission, name, document))


def _disallow(permission: Permission, name: str, document: Document) -> None:
    original = document.originals.pop(_label(permission, name), None)
    try:
        keys, value = _rule(permission, name, document)
        is_there = document.get(keys) == value
    except ValueError:
        return  # The rule cannot have been added to a setting of another shape.
    if is_there and original:
        document.put(keys, original)
    elif is_there:
        document.remove(keys)
