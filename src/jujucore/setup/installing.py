"""Adding JUJU to a client's list of servers, or taking it out, and nothing else in that file."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Final

import attrs
import tomlkit

from jujucore.config import Trust, machine
from jujucore.config.documents import parse_json, parse_toml, text_of
from jujucore.config.editing import is_read_only, read_if_there, rewrite, with_comments_of
from jujucore.edits import Create, Delete, ReplaceFile
from jujucore.errors import ErrorCode, JujuError
from jujucore.setup.clients import ClientApp, entry_for, renewed, root_of, starts_juju
from jujucore.setup.json_members import with_member
from jujucore.text.diffs import unified
from jujucore.workspace import Workspace

NAME: Final = "juju"
HAS_COMMENTS: Final = "it has comments"


@attrs.frozen
class ConfigEdit:
    """A change to a client's file that has not been made yet."""

    path: Path
    #: Empty if the file is right already, or cannot be changed.
    diff: str
    #: Writes it, unless the file has changed meanwhile.
    apply: Callable[[], object]
    #: Why it must be done by hand, if it must.
    obstacle: str | None = None
    #: What is to be added then.
    snippet: str = ""


@attrs.frozen
class _File:
    path: Path
    #: With LF for CRLF.
    text: str
    #: Given None, it may remove the file.
    save: Callable[[str | None], object]


def plan_install(
    client: ClientApp,
    ws: Workspace | None,
    *,
    trust: Trust | None = None,
    name: str = NAME,
    allow_unsafe_root: bool = False,
) -> ConfigEdit:
    """Plan JUJU's entry for a workspace or, with None, for whichever the client has open."""
    state_folder = ws.installation.folder if ws else machine.state_folder()
    entry = entry_for(client, ws.root if ws else None, trust, state_folder, allow_unsafe_root)
    return _plan(client, ws, name, entry)


def plan_removal(client: ClientApp, ws: Workspace | None, *, name: str = NAME) -> ConfigEdit:
    return _plan(client, ws, name, None)


def installed(client: ClientApp, ws: Workspace | None) -> dict[str, dict[str, Any]]:
    """JUJU's entries, by name. Raises `ValueError` if it may have some, but is not understood."""
    try:
        file = _file(client, ws)
    except (JujuError, ValueError):
        return {}
    if NAME not in file.text:
        return {}
    servers = _parsed(file.path, file.text, client.table).get(client.table, {})
    return {name: entry for name, entry in servers.items() if starts_juju(entry)}


def _plan(
    client: ClientApp, ws: Workspace | None, name: str, entry: dict[str, Any] | None
) -> ConfigEdit:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,30}", name):
        message = "A server's name has up to 30 letters, digits, dashes and underscores."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    path = _path(client, ws)
    try:
        file = _file(client, ws)
        new = _edited(file, client, name, entry)
        if new != file.text and path == client.user_path and is_read_only(path):
            raise ValueError("it is read-only")
    except ValueError as error:
        snippet = _with_entry(path, "", [client.table, name], entry) if entry else ""
        return ConfigEdit(path, "", lambda: None, str(error), snippet)
    if new == file.text:
        return ConfigEdit(path, "", lambda: None)
    label = client.project_file if ws and client.project_file else client.user_file
    diff = unified(file.text, new or "", label if file.text else None, label if new else None)
    return ConfigEdit(path, diff, partial(file.save, new))


def _edited(file: _File, client: ClientApp, name: str, entry: dict[str, Any] | None) -> str | None:
    """The new text, or None if nothing is left. `ValueError` means the rest cannot be kept."""
    table = client.table
    wanted = _parsed(file.path, file.text, table)
    servers, names = wanted.setdefault(table, {}), [table, name]
    old = servers.pop(name, None)
    if old is not None:
        root = root_of(entry) if entry and not client.project_file else None
        _check_is_ours(file.path, name, old, root)
    if entry:
        servers[name] = entry = renewed(old, entry) if old else entry
    elif not servers:
        del wanted[table], names[1]
    if entry == old:
        return file.text
    new = _with_entry(file.path, file.text, names, entry)
    if _parsed(file.path, new, table) != wanted:
        raise ValueError("its layout could not be kept")
    return None if new.strip() in ("", "{}") else new


def _check_is_ours(path: Path, name: str, old: Any, root: Path | None) -> None:
    """Refuse an entry that is not JUJU's or, given `root`, that serves another project."""
    if not starts_juju(old):
        cause = "does not start JUJU"
    elif root and (other := root_of(old)) and other != root and os.path.isdir(other):
        cause = f"serves {other}"
    else:
        return
    message = f"The server {name} in {path} {cause}, so it was left alone."
    raise JujuError(ErrorCode.ALREADY_EXISTS, message, recovery="Choose another --name.")


def _parsed(path: Path, text: str, table: str) -> dict[str, Any]:
    parse, kind = (parse_toml, "TOML") if path.suffix == ".toml" else (parse_json, "plain JSON")
    try:
        document = parse(text.encode()) if text.strip() else {}
    except ValueError as error:
        has_comments = path.suffix == ".json" and re.search(r"(?m)(^|\s)/[/*]", text)
        raise ValueError(HAS_COMMENTS if has_comments else f"it is not {kind}: {error}") from None
    if not (isinstance(document, dict) and isinstance(document.get(table, {}), dict)):
        raise ValueError(f"`{table}` is not a table of servers in it")
    return document


def _with_entry(path: Path, text: str, names: list[str], entry: dict[str, Any] | None) -> str:
    if path.suffix == ".json":
        return with_member(text if text.strip() else json.dumps({}) + "\n", names, entry)
    document = tomlkit.parse(text)
    servers = document.setdefault(names[0], tomlkit.table(is_super_table=True))
    if entry is None:
        (servers if names[1:] else document).pop(names[-1])
        return with_comments_of(text, tomlkit.dumps(document)).rstrip("\n") + "\n"
    if text.strip() and names[1] not in servers:
        # tomlkit would put it beside the other servers, between a table and the comment above it.
        with suppress(ValueError):  # An inline table cannot be added to.
            longer = text.rstrip("\n") + "\n\n" + _with_entry(path, "", names, entry)
            parse_toml(longer.encode())
            return longer
    own = servers.setdefault(names[1], {})
    own.update({key: value for key, value in entry.items() if own.get(key) != value})
    return tomlkit.dumps(document)


def _path(client: ClientApp, ws: Workspace | None) -> Path:
    return ws.root / client.project_file if ws and client.project_file else client.user_path


def _file(client: ClientApp, ws: Workspace | None) -> _File:
    if ws and client.project_file:
        return _in_project(ws, client.project_file)
    path = client.user_path
    old = read_if_there(path)
    nothing = "{}\n" if path.suffix == ".json" else ""
    text = text_of(old or b"").replace("\r\n", "\n")
    return _File(path, text, lambda new: rewrite(path, old, new or nothing))


def _in_project(ws: Workspace, path: str) -> _File:
    """Open a project's file through the workspace, so that path rules and undo apply."""
    try:
        old = ws.files.read(path)
    except JujuError as error:
        if error.code is not ErrorCode.NOT_FOUND:
            raise ValueError(error.message.rstrip(".")) from None
        return _File(ws.root / path, "", lambda new: ws.changes.make([Create(path, new or "")]))

    def save(new: str | None) -> object:
        replace = ReplaceFile(path, new or "", expected_hash=old.hash)
        return ws.changes.make([replace if new else Delete(path, expected_hash=old.hash)])

    return _File(ws.root / path, old.content, save)
