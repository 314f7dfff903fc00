"""One running server: what it has been told of the files, and its way of naming places."""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Final
from urllib.parse import unquote, urlsplit

from jujucore.code.languages import language_of
from jujucore.code.servers.connection import Connection, ResponseError
from jujucore.code.servers.known import CLANGD, RUST_ANALYZER
from jujucore.code.servers.registry import ServerSpec
from jujucore.code.sources import SourceFile
from jujucore.fs import Kind
from jujucore.messages import clipped
from jujucore.process.helper_process import HelperProcess
from jujucore.project import languages as by_suffix
from jujucore.tree import TreeSnapshot

_CAPABILITIES: Final = {
    "general": {"positionEncodings": ["utf-32", "utf-8", "utf-16"]},
    "experimental": {"serverStatusNotification": True},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "workspaceEdit": {"documentChanges": True},
        "workspaceFolders": True,
    },
    "textDocument": {
        "definition": {},
        "diagnostic": {},
        # Without it, typescript-language-server for one sends no diagnostics.
        "publishDiagnostics": {},
        "references": {},
        "rename": {"prepareSupport": True},
    },
}
_UNITS: Final = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_CREATED, _CHANGED, _DELETED = 1, 2, 3
# ContentModified and ServerCancelled, by which a server asks to be asked again.
_ASK_AGAIN: Final = (-32801, -32802)
_ASK_AGAIN_SECONDS: Final = 0.05
# A server that indexes in the background says so only once it has begun.
_QUIET_SECONDS: Final = 0.3
_PUSH_SECONDS: Final = 5
_LOADING: Final = "loading"
# The standard library's own dependencies cannot be fetched offline, and it is read without them.
_HARMLESS: Final = re.compile(
    r"Failed to read Cargo metadata with dependencies for sysroot.*?"
    r"(?=\n+(?:Failed |Workspace `|cargo check )|\Z)",
    re.DOTALL,
)
_CHECK_FAILED: Final = re.compile("cargo check failed|Failed to run build scripts")
#: By suffix, where the protocol's name for a language is not the one that JUJU counts it under.
_LANGUAGE_IDS: Final = {
    "jsx": "javascriptreact",
    "tsx": "typescriptreact",
    "less": "less",
    "scss": "scss",
    **dict.fromkeys(["bash", "sh", "zsh"], "shellscript"),
}


class ServerSession:
    def __init__(
        self, spec: ServerSpec, process: HelperProcess, root: Path, snapshot: TreeSnapshot
    ) -> None:
        self.spec = spec
        self.process = process
        #: The files as the server knows them.
        self.snapshot = snapshot
        self._root = root
        self._connection = Connection(process, self._answer)
        self._capabilities: dict[str, Any] | None = None
        self._opened: dict[str, str] = {}
        self._versions = itertools.count(1)
        self._progress_tokens: set[object] = {_LOADING} if spec.known is RUST_ANALYZER else set()
        #: What it has said is wrong with the whole project, such as a missing dependency.
        self.trouble = ""
        self._checked: TreeSnapshot | None = None
        self._checks_ended = 0
        self._has_check_failed = False
        self._pushed: dict[str | None, list[Any]] = {}
        self._was_notified = False

    @property
    def is_indexing(self) -> bool:
        """Whether it is still indexing, so that its answers may be partial."""
        is_parsing = self.spec.known is CLANGD and not self._opened.keys() <= self._pushed.keys()
        return is_parsing or bool(self._progress_tokens)

    @property
    def deadline(self) -> float:
        return self._connection.deadline

    @property
    def may_read_secrets(self) -> bool:
        """Whether the project has code in its language that no tool may show."""
        snapshot, endings = self.snapshot, self.spec.extensions
        stats = (snapshot.stats[path] for path in snapshot.ending_in(endings))
        return any(path.endswith(endings) for path, _ in snapshot.hidden) or any(
            stat.kind is Kind.SYMLINK or (stat.kind is Kind.FILE and stat.links > 1)
            for stat in stats
        )

    def begin(self, snapshot: TreeSnapshot, deadline: float) -> None:
        """Set the deadline for a piece of work, and tell the server which files have changed."""
        self._connection.deadline = deadline
        if self._capabilities is None:
            self._initialize()
        changes = []
        for path in snapshot.changed_since(self.snapshot):
            self._close(path)
            kind = _CHANGED if path in self.snapshot.revisions else _CREATED
            kind = kind if path in snapshot.revisions else _DELETED
            changes.append({"uri": self.uri(path), "type": kind})
        if any(change["type"] != _CHANGED for change in changes):
            # Told of its files alone, ty may go on taking a new folder for absent.
            old, new = (s.stats.keys() - s.revisions.keys() for s in (self.snapshot, snapshot))
            changes[:0] = (
                {"uri": self.uri(folder), "type": _CREATED if folder in new else _DELETED}
                for folder in sorted(old ^ new)
            )
        if changes and self.spec.known is CLANGD:
            # It would keep the headers that an open file has included.
            self.open_only([])
        if changes:
            self._notify("workspace/didChangeWatchedFiles", {"changes": changes})
        self.snapshot = snapshot

    def open_only(self, sources: Iterable[SourceFile]) -> None:
        wanted = {source.path: source for source in sources}
        for path in self._opened.keys() - wanted.keys():
            self._close(path)
        for source in wanted.values():
            self.open(source)

    def open(self, source: SourceFile) -> None:
        if self._opened.get(path := source.path) != source.hash:
            self._close(path)
            document = {"uri": self.uri(path), "version": next(self._versions)}
            document |= {"languageId": _language_id(path)}
            # The protocol would take a lone CR for the end of a line.
            document |= {"text": source.text.replace("\r", " ")}
            self._notify("textDocument/didOpen", {"textDocument": document})
            self._opened[path] = source.hash

    def wait_for_opened(self) -> None:
        """Let clangd parse the opened files. Until then its answers silently lack them."""
        if self.spec.known is CLANGD:
            self._wait_for(lambda: self._opened.keys() <= self._pushed.keys())

    def ask(
        self, method: str, source: SourceFile, offset: int | None = None, **more: object
    ) -> Any:
        params: dict[str, object] = {"textDocument": {"uri": self.uri(source.path)}, **more}
        if offset is not None:
            line, column = source.place(offset)
            codec, size = self._unit
            units = len(source.lines[line - 1][: column - 1].encode(codec)) // size
            params["position"] = {"line": line - 1, "character": units}
        self._wait_for_indexing()
        while True:
            try:
                return self._connection.request(f"textDocument/{method}", params)
            except ResponseError as error:
                if error.code not in _ASK_AGAIN:
                    raise
                self._connection.wait_until(lambda: False, _ASK_AGAIN_SECONDS)

    def may_rename(self, source: SourceFile, offset: int) -> bool:
        """Ask first, since ty would otherwise rename the uses of a name from a library."""
        match self._capabilities:
            case {"renameProvider": {"prepareProvider": True}}:
                return bool(self.ask("prepareRename", source, offset))
        return True

    def diagnostics(
        self, source: SourceFile, beside: Iterable[SourceFile] = ()
    ) -> list[Any] | None:
        """The file's diagnostics, or None if a server that pushes them has sent none.

        The texts in `beside` stand in for their files on disk.
        """
        if self.spec.known is RUST_ANALYZER:
            return self._cargo_diagnostics(source)
        if self.spec.known is CLANGD:
            self.open_only([source])
            self.wait_for_opened()
            found = self._pushed.get(source.path)
            return found and list(map(_as_guess, found)) if self.spec.guesses_flags else found
        if (self._capabilities or {}).get("diagnosticProvider"):
            self.open_only([*beside, source])
            return list((self.ask("diagnostic", source) or {}).get("items", ()))
        # Such a server says nothing anew of a file that stays open, though others have changed.
        self.open_only([])
        self._wait_for_indexing()
        self._pushed.clear()
        self.open_only([*beside, source])
        self._wait_for_indexing()
        self._connection.wait_until(lambda: source.path in self._pushed, _PUSH_SECONDS)
        return self._pushed.get(source.path)

    def _cargo_diagnostics(self, source: SourceFile) -> list[Any] | None:
        """What `cargo check` says, since rust-analyzer finds few errors by itself."""
        self.open_only([source])
        own = (self.ask("diagnostic", source) or {}).get("items", ())
        if self._checked is not self.snapshot and _LOADING not in self._progress_tokens:
            self._checked, self._checks_ended = self.snapshot, 0
            self._notify("rust-analyzer/runFlycheck", {"textDocument": None})
            self._connection.wait_until(
                lambda: self._progress_tokens or self._checks_ended, _PUSH_SECONDS
            )
        self._wait_for_indexing()
        is_linked = all(each.get("code") != "unlinked-file" for each in own)
        is_checked = self._checks_ended and not (self._has_check_failed or self.is_indexing)
        if is_linked and is_checked and self._checked is self.snapshot:
            return self._pushed.get(source.path, [])
        return [each for each in own if each.get("code") == "syntax-error"] or None

    def _wait_for(self, condition: Callable[[], object]) -> None:
        """Wait for at most half of the time that is left, so that there is some for an answer."""
        self._connection.wait_until(condition, (self.deadline - time.monotonic()) / 2)

    def uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def path(self, uri: str) -> str | None:
        """The workspace path of a URI, or None if it is not below the root."""
        parts = urlsplit(uri)
        path = Path(os.path.normpath(unquote(parts.path, errors="surrogateescape")))
        is_inside = parts.scheme == "file" and path.is_relative_to(self._root)
        return path.relative_to(self._root).as_posix() if is_inside else None

    def offset(self, source: SourceFile, position: dict[str, int]) -> int:
        if position["line"] >= len(source.lines):
            return len(source.text)
        codec, size = self._unit
        before = source.lines[position["line"]].encode(codec)[: position["character"] * size]
        return source.offset(position["line"] + 1, len(before.decode(codec, "ignore")) + 1)

    @property
    def _unit(self) -> tuple[str, int]:
        return _UNITS[(self._capabilities or {}).get("positionEncoding", "utf-16")]

    @property
    def _folders(self) -> list[dict[str, str]]:
        return [{"uri": self._root.as_uri(), "name": self._root.name}]

    def _initialize(self) -> None:
        params = {
            "processId": None,
            "rootUri": self._root.as_uri(),
            "workspaceFolders": self._folders,
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.spec.options,
        }
        self._capabilities = self._connection.request("initialize", params)["capabilities"]
        self._notify("initialized", {})

    def _wait_for_indexing(self) -> None:
        if not self.spec.is_built_in and (self._was_notified or self._progress_tokens):
            end = (time.monotonic() + self._connection.deadline) / 2
            while (left := end - time.monotonic()) > 0:
                self._connection.wait_until(
                    lambda: self._progress_tokens, min(left, _QUIET_SECONDS)
                )
                if not self._progress_tokens:
                    break
                self._connection.wait_until(lambda: not self._progress_tokens, left)
        self._was_notified = False

    def _notify(self, method: str, params: object) -> None:
        self._was_notified = True
        self._connection.notify(method, params)

    def _close(self, path: str) -> None:
        if self._opened.pop(path, None):
            if self.spec.known is CLANGD:
                self._pushed.pop(path, None)
            self._notify("textDocument/didClose", {"textDocument": {"uri": self.uri(path)}})

    def _answer(self, method: str, params: Any) -> Any:
        match method, params:
            case "workspace/configuration", {"items": list(items)}:
                return [self.spec.settings] * len(items)
            case "workspace/workspaceFolders", _:
                return self._folders
            case "workspace/applyEdit", _:
                return {"applied": False}
            case "$/progress", {"token": token, "value": {"kind": "begin" | "end" as kind}}:
                (self._progress_tokens.add if kind == "begin" else self._progress_tokens.discard)(
                    token
                )
                self._checks_ended += kind == "end" and "flycheck" in str(token)
            case "experimental/serverStatus", {"quiescent": is_idle, "health": health}:
                (self._progress_tokens.discard if is_idle else self._progress_tokens.add)(_LOADING)
                said = _HARMLESS.sub("", params.get("message") or "")
                said = " ".join(said.replace(f"{self._root}/", "").split())
                self._has_check_failed = bool(_CHECK_FAILED.search(said))
                self.trouble = "" if health == "ok" else clipped(said, 300)
            case "textDocument/publishDiagnostics", {"uri": uri, "diagnostics": list(found)}:
                # clangd sends none, and no version, for a file that has just been closed.
                is_due = self.path(uri) in self._opened and (
                    self.spec.known is not CLANGD or "version" in params
                )
                if is_due or self.spec.known is RUST_ANALYZER:
                    self._pushed[self.path(uri)] = found
        return None


def places_in(answer: Any) -> Iterator[tuple[str, dict[str, int]]]:
    """The address and position of each location, in any of the protocol's forms."""
    for each in [answer] if isinstance(answer, dict) else answer or ():
        span = each.get("range") or each["targetSelectionRange"]
        yield each.get("uri") or each["targetUri"], span["start"]


def _as_guess(found: dict[str, Any]) -> dict[str, Any]:
    message = f"{found['message']} (The flags are guessed, as there is no compile_commands.json.)"
    return found | {"severity": max(found.get("severity", 1), 2), "message": message}


def _language_id(path: str) -> str:
    suffix, language = path.rpartition(".")[2].lower(), language_of(path)
    name = language.name if language else by_suffix.language_of(path)
    return _LANGUAGE_IDS.get(suffix) or name or suffix
