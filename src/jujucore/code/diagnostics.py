"""What a language server finds wrong in files; without one, their syntax errors."""

import re
from collections.abc import Generator, Sequence
from typing import Any, Final

import attrs

from jujucore.code import parsing
from jujucore.code.outlines import Parsed
from jujucore.code.servers import Servers, ServerSession
from jujucore.code.sources import SourceFile
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.scans import Position
from jujucore.fs import WorkspaceFS
from jujucore.messages import clipped, some_of
from jujucore.wire import Warnings

_SEVERITIES: Final = {1: "error", 2: "warning", 3: "information"}
_HINT: Final = 4
_OF_ONE_FILE: Final = (
    ErrorCode.FILE_TOO_LARGE,
    ErrorCode.PATH_DENIED,
    ErrorCode.UNSUPPORTED_ENCODING,
)
_QUOTED: Final = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
#: A quoted value of this length is shown only if the file itself has it.
_LONG: Final = 12
_NUMBER: Final = re.compile(r"(?<![\w.])\d{3,}(?!\w)")


@attrs.frozen(order=True)
class Diagnostic:
    path: str
    line: int
    column: int
    severity: str
    message: str
    code: str | None = attrs.field(default=None, order=False)


@attrs.frozen
class Diagnostics:
    diagnostics: tuple[Diagnostic, ...]
    warnings: Warnings = ()


class Diagnosis:
    """With `is_named`, a file that cannot be checked is an error; otherwise it is noted."""

    def __init__(self, fs: WorkspaceFS, servers: Servers, *, is_named: bool) -> None:
        self._fs = fs
        self._servers = servers
        self._is_named = is_named
        self._notes: list[str] = []
        self._unchecked: list[str] = []

    def warnings(self) -> tuple[str, ...]:
        unchecked = [f"NOT CHECKED: {some_of(self._unchecked)}."] * bool(self._unchecked)
        return (*unchecked, *dict.fromkeys(self._notes))

    def steps(
        self, paths: Sequence[str], start: Position
    ) -> Generator[tuple[Position, Diagnostic | None], None, None]:
        for path in (path for path in sorted(paths) if path >= start.key):
            skipped = start.line if path == start.key else 0
            yield Position(path, skipped), None
            try:
                found = self._of(path)
            except JujuError as error:
                if self._is_named or error.code not in _OF_ONE_FILE:
                    raise
                self._unchecked.append(path)
                continue
            for number, each in enumerate(sorted(found)[skipped:], skipped):
                yield Position(path, number), each

    def _of(self, path: str) -> list[Diagnostic]:
        try:
            spec = self._servers.spec_for(path)
        except JujuError as lack:
            self._notes.append(f"Only syntax was checked where: {lack.message} {lack.recovery}")
            parsed = Parsed.read(self._fs, path)
            source = parsed.source
            return [
                Diagnostic(path, *source.place(source.offset_of_byte(at)), "error", message)
                for _, at, message in parsing.flaws(parsed.language, source.text, parsed.root)
            ]
        return self._servers.use(spec, lambda session: self._by_server(session, path))

    def _by_server(self, session: ServerSession, path: str) -> list[Diagnostic]:
        source = SourceFile.read(self._fs, path)
        if (found := session.diagnostics(source)) is None:
            self._unchecked.append(path)
        is_wary = bool(found) and session.may_read_secrets
        due = (each for each in found or () if each.get("severity") != _HINT)
        return [self._shown(session, source, each, is_wary) for each in due]

    def _shown(
        self, session: ServerSession, source: SourceFile, found: dict[str, Any], is_wary: bool
    ) -> Diagnostic:
        # The type of a constant spells its value, which may come from a secret file.
        shortest = 0 if is_wary else _LONG

        def unless_foreign(quoted: re.Match[str]) -> str:
            return quoted[0] if len(quoted[1]) < shortest or quoted[1] in source.text else '"…"'

        message = _QUOTED.sub(unless_foreign, found["message"].replace(f"{self._fs.root}/", ""))
        if is_wary:
            message = _NUMBER.sub(lambda n: n[0] if n[0] in source.text else "…", message)
        return Diagnostic(
            source.path,
            *source.place(session.offset(source, found["range"]["start"])),
            _SEVERITIES.get(found.get("severity", 1), "error"),
            clipped(message, 1000),
            str(found["code"]) if found.get("code") else None,
        )
