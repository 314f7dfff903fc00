"""What a language server finds wrong in files; without one, their syntax errors."""

import re
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any, Final

import attrs

from jujucore.code import parsing
from jujucore.code.baseline import Baseline, only_new
from jujucore.code.outlines import Parsed
from jujucore.code.servers import Servers, ServerSession
from jujucore.code.servers.known import CLANGD, RUST_ANALYZER
from jujucore.code.sources import SourceFile
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.scans import Position
from jujucore.fs import WorkspaceFS
from jujucore.messages import clipped, some_of
from jujucore.wire import Warnings

_SEVERITIES: Final = {1: "error", 2: "warning", 3: "information"}
_HINT: Final = 4
_BATCH_SECONDS: Final = 3
_HEADER: Final = re.compile(r"\.(?:h|hh|hpp|hxx|h\+\+|inl|ipp|tpp)$", re.IGNORECASE)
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
    """Checks files in turn. One that cannot be checked is noted, or with `is_named` an error.

    With a baseline, it leaves out the problems that the files had then.
    """

    def __init__(
        self, fs: WorkspaceFS, servers: Servers, baseline: Baseline | None, *, is_named: bool
    ) -> None:
        self._fs = fs
        self._servers = servers
        self._baseline = baseline
        self._is_named = is_named
        self._notes: list[str] = list(baseline.warnings) if baseline else []
        self._unchecked: list[str] = []

    def warnings(self) -> tuple[str, ...]:
        unchecked = [f"NOT CHECKED: {some_of(self._unchecked)}."] if self._unchecked else []
        return (*unchecked, *dict.fromkeys(self._notes))

    def steps(
        self, paths: Sequence[str], start: Position
    ) -> Generator[tuple[Position, Diagnostic | None], None, None]:
        waiting = deque(path for path in sorted(paths) if path >= start.key)
        while waiting:
            yield Position(waiting[0], start.line if waiting[0] == start.key else 0), None
            for path, found in self._next_files(waiting):
                skipped = start.line if path == start.key else 0
                for number, each in enumerate(sorted(found)[skipped:], skipped):
                    yield Position(path, number), each

    def _next_files(self, waiting: deque[str]) -> list[tuple[str, list[Diagnostic]]]:
        """Check one file, or with a baseline several, since each trip to the old texts is slow."""
        checked, end = [], time.monotonic() + (_BATCH_SECONDS if self._baseline else 0)
        while waiting:
            path = waiting.popleft()
            try:
                if self._may_differ(path):
                    source = SourceFile.read(self._fs, path)
                    checked.append((source, self._check(source)))
            except JujuError as error:
                if self._is_named or error.code not in _PER_FILE_ERRORS:
                    raise
                self._unchecked.append(path)
            if time.monotonic() >= end:
                break
        return [(source.path, self._new(source, found)) for source, found in checked if found]

    def _may_differ(self, path: str) -> bool:
        """Whether the file or any that its server reads has changed since the baseline."""
        if self._baseline is None or path in self._baseline.changed:
            return True
        with suppress(JujuError):
            endings = self._servers.spec_for(path).extensions
            return any(each.lower().endswith(endings) for each in self._baseline.changed)
        return False

    def _new(self, source: SourceFile, found: list[Diagnostic]) -> list[Diagnostic]:
        baseline = self._baseline
        if baseline is None or (old := baseline.earlier(source)) is None:
            return found
        if name := self._server_bound_to_disk(source.path, baseline):
            self._notes.append(f"{name} checks what is on disk, so old problems are listed too.")
            return found
        before = self._check(old, list(baseline.texts.values()))
        return only_new(old, [d for d in before if baseline.was_there(old, d)], source, found)

    def _server_bound_to_disk(self, path: str, baseline: Baseline) -> str | None:
        """The file's server, if it would see today's errors in the old texts and so hide them."""
        with suppress(JujuError):
            spec = self._servers.spec_for(path)
            has_new_header = any(map(_HEADER.search, baseline.changed - {path}))
            if spec.known is RUST_ANALYZER or (spec.known is CLANGD and has_new_header):
                return spec.name
        return None

    def _check(self, source: SourceFile, beside: Sequence[SourceFile] = ()) -> list[Diagnostic]:
        try:
            spec = self._servers.spec_for(source.path)
        except JujuError as missing:
            self._notes.append(
                f"Only the syntax of some files was checked. {missing.message} {missing.recovery}"
            )
            return self._by_syntax(source)
        own = [each for each in beside if each.path.lower().endswith(spec.extensions)]
        return self._servers.use(spec, lambda session: self._by_server(session, source, own))

    def _by_syntax(self, source: SourceFile) -> list[Diagnostic]:
        parsed = Parsed.of(source, self._fs.limits)
        errors = parsing.syntax_errors(parsed.language, source.text, parsed.root)
        if not errors and (line := parsing.first_unread_line(parsed.root)):
            self._unchecked.append(f"{source.path}:{line} (its syntax is wrong or unknown)")
        return [
            Diagnostic(source.path, *source.place(source.offset_of_byte(at)), "error", message)
            for _, at, message, _ in errors
        ]

    def _by_server(
        self, session: ServerSession, source: SourceFile, beside: Sequence[SourceFile]
    ) -> list[Diagnostic]:
        if (found := session.diagnostics(source, beside)) is None:
            self._unchecked.append(source.path)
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
