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
_PER_FILE_ERRORS: Final = (
    ErrorCode.FILE_TOO_LARGE,
    ErrorCode.PATH_DENIED,
    ErrorCode.UNSUPPORTED_ENCODING,
)
_QUOTED: Final = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
#: A quoted value of this length is shown only if the file itself has it.
_LONG_VALUE: Final = 12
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


class DiagnosticsScan:
    """Checks files in turn. One that cannot be checked is noted, or with `is_named` an error."""

    def __init__(self, fs: WorkspaceFS, servers: Servers, *, is_named: bool) -> None:
        self._fs = fs
        self._servers = servers
        self._is_named = is_named
        self._notes: list[str] = []
        self._unchecked: list[str] = []

    def warnings(self) -> tuple[str, ...]:
        unchecked = [f"NOT CHECKED: {some_of(self._unchecked)}."] if self._unchecked else []
        return (*unchecked, *dict.fromkeys(self._notes))

    def steps(
        self, paths: Sequence[str], start: Position
    ) -> Generator[tuple[Position, Diagnostic | None], None, None]:
        for path in (path for path in sorted(paths) if path >= start.key):
            skipped = start.line if path == start.key else 0
            yield Position(path, skipped), None
            try:
                found = self._check_file(path)
            except JujuError as error:
                if self._is_named or error.code not in _PER_FILE_ERRORS:
                    raise
                self._unchecked.append(path)
                continue
            for number, each in enumerate(sorted(found)[skipped:], skipped):
                yield Position(path, number), each

    def _check_file(self, path: str) -> list[Diagnostic]:
        try:
            spec = self._servers.spec_for(path)
        except JujuError as missing:
            self._notes.append(
                f"Only syntax was checked where: {missing.message} {missing.recovery}"
            )
            parsed = Parsed.read(self._fs, path)
            source = parsed.source
            errors = parsing.syntax_errors(parsed.language, source.text, parsed.root)
            if not errors and (line := parsing.first_unread_line(parsed.root)):
                self._unchecked.append(f"{path}:{line} (its syntax is wrong or unknown)")
            return [
                Diagnostic(path, *source.place(source.offset_of_byte(at)), "error", message)
                for _, at, message in errors
            ]
        return self._servers.use(spec, lambda session: self._by_server(session, path))

    def _by_server(self, session: ServerSession, path: str) -> list[Diagnostic]:
        source = SourceFile.read(self._fs, path)
        if (found := session.diagnostics(source)) is None:
            self._unchecked.append(path)
            if session.trouble:
                self._notes.append(f"{session.spec.name} says: {session.trouble}")
        may_leak = bool(found) and session.may_read_secrets
        due = (each for each in found or () if each.get("severity") != _HINT)
        return [self._redacted(session, source, each, may_leak) for each in due]

    def _redacted(
        self, session: ServerSession, source: SourceFile, found: dict[str, Any], may_leak: bool
    ) -> Diagnostic:
        # The type of a constant spells its value, which may come from a secret file.
        shortest = 0 if may_leak else _LONG_VALUE

        def redact(quoted: re.Match[str]) -> str:
            return quoted[0] if len(quoted[1]) < shortest or quoted[1] in source.text else '"…"'

        message = _QUOTED.sub(redact, found["message"].replace(f"{self._fs.root}/", ""))
        if may_leak:
            message = _NUMBER.sub(lambda n: n[0] if n[0] in source.text else "…", message)
        return Diagnostic(
            source.path,
            *source.place(session.offset(source, found["range"]["start"])),
            _SEVERITIES.get(found.get("severity", 1), "error"),
            clipped(message, 1000),
            str(found["code"]) if found.get("code") else None,
        )
