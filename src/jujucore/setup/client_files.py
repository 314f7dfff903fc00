"""Reading and saving clients' files, in a project or in the owner's home."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.config.documents import parse_json
from jujucore.config.editing import editable, read_if_there, rewrite
from jujucore.edits import Create, Delete, FileOperation, ReplaceFile
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.setup.client_documents import Document, JsonDocument, TomlDocument
from jujucore.setup.clients import Place
from jujucore.workspace import Workspace

_ORIGINALS_FILE: Final = "client-files.json"


@attrs.frozen
class ClientFile:
    path: Path
    #: Its name in a diff.
    label: str
    #: The text as it was read.
    before: str | None
    #: Its hash in a project, and its bytes elsewhere, to see that it has not changed meanwhile.
    version: str | bytes | None
    #: The text as it is to be.
    document: Document

    @property
    def is_changed(self) -> bool:
        return self.document.text != self.before


class ClientFiles:
    """The files of one workspace or, with None, those for all projects.

    A project's files go through the workspace, so that its path rules and undo apply.
    """

    def __init__(self, ws: Workspace | None, state_folder: Path) -> None:
        self._ws = ws
        self._record = state_folder / _ORIGINALS_FILE
        #: The files, members and folders that were there before JUJU and look like its leavings.
        self._originals = _read_originals(self._record)

    def path_of(self, place: Place) -> Path:
        if self._ws and place.in_project:
            return self._ws.root / place.in_project
        return place.user_path

    def open(self, place: Place) -> ClientFile:
        """Read a file. `ValueError` says why it cannot be."""
        path = self.path_of(place)
        version: str | bytes | None
        if self._ws and place.in_project:
            label, (text, version) = place.in_project, _read(self._ws, place.in_project)
        else:
            label, version = place.for_user, read_if_there(path)
            text = None if version is None else editable(version)
        document = document_for(path, text, self._originals.get(str(path), {}), place)
        return ClientFile(path, label, text, version, document)

    def save(self, files: Sequence[ClientFile]) -> None:
        """Write the files that have changed, and remove the folders that this leaves empty."""
        if not (changed := [file for file in files if file.is_changed]):
            return
        with os_errors("change the client's files"):
            for file in changed:
                if file.before is None:
                    self._note_folders(file.path)
            emptied = self._emptied(file.path for file in changed if file.document.text is None)
            if self._ws:
                folders = [Delete(str(folder.relative_to(self._ws.root))) for folder in emptied]
                self._ws.changes.make([*map(_operation, changed), *folders])
            else:
                for file in changed:
                    _save_for_user(file)
                for folder in emptied:
                    with suppress(OSError):  # Something has been put there meanwhile.
                        folder.rmdir()
            self._originals |= {str(file.path): file.document.originals for file in files}
            self._save_originals()

    def _note_folders(self, new: Path) -> None:
        for folder in new.parents:
            if not folder.exists():
                self._originals.pop(str(folder), None)
            elif not self._is_top(folder) and not os.listdir(folder):
                self._originals[str(folder)] = {"folder": "empty"}
            if folder.exists():
                return

    def _emptied(self, removed: Iterable[Path]) -> list[Path]:
        """The folders that hold nothing but these files, innermost first."""
        gone, found = {path for path in removed if not path.is_symlink()}, []
        for folder in sorted({up for path in gone for up in path.parents}, reverse=True):
            if self._is_top(folder) or folder.is_symlink() or not gone >= set(folder.iterdir()):
                continue
            if not self._originals.pop(str(folder), None):
                gone.add(folder)
                found.append(folder)
        return found

    def _is_top(self, folder: Path) -> bool:
        return (self._ws.root if self._ws else machine.home()).is_relative_to(folder)

    def _save_originals(self) -> None:
        if kept := {path: each for path, each in self._originals.items() if each}:
            rewrite(self._record, read_if_there(self._record), json.dumps(kept, indent=2) + "\n")
        else:
            self._record.unlink(missing_ok=True)


def document_for(path: Path, text: str | None, originals: dict[str, str], place: Place) -> Document:
    kind = TomlDocument if path.suffix == ".toml" else JsonDocument
    return kind(text, originals, place.header)


def _read_originals(path: Path) -> dict[str, dict[str, str]]:
    try:
        return dict(parse_json(read_if_there(path) or b"{}"))
    except (ValueError, TypeError) as error:
        message = f"{path} is damaged: {error}."
        raise JujuError(ErrorCode.CONFIG_INVALID, message, recovery="Delete it.") from None


def _read(ws: Workspace, path: str) -> tuple[str | None, str | None]:
    try:
        found = ws.files.read(path)
    except JujuError as error:
        if error.code is not ErrorCode.NOT_FOUND:
            raise ValueError(error.message.rstrip(".")) from None
        return None, None
    return found.content, found.hash


def _operation(file: ClientFile) -> FileOperation:
    text = file.document.text
    if not isinstance(file.version, str):
        return Create(file.label, text or "")
    if text is None:
        return Delete(file.label, expected_hash=file.version)
    return ReplaceFile(file.label, text, expected_hash=file.version)


def _save_for_user(file: ClientFile) -> None:
    text, old = file.document.text, file.version if isinstance(file.version, bytes) else None
    # Emptying it first refuses a file that has changed meanwhile.
    nothing = "{}\n" if file.path.suffix == ".json" else ""
    rewrite(file.path, old, nothing if text is None else text)
    if text is None and not file.path.is_symlink():
        file.path.unlink()
