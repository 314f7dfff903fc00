"""A file's text as callers see it, and the three ways of naming a place in it."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import accumulate

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.files.editorconfig import Charsets
from jujucore.fs import OpenFile, WorkspaceFS
from jujucore.ids import hash_of
from jujucore.messages import counted
from jujucore.text.encodings import UTF8, form_of
from jujucore.text.lines import with_lf


class SourceFile:
    """A decoded file. An offset counts characters of `text`; the parser counts bytes of `data`."""

    def __init__(self, path: str, raw: bytes, charsets: Charsets) -> None:
        form = form_of(path, raw, configured=charsets.of(path))
        self.path = path
        self.hash = hash_of(raw)
        self.text = with_lf(form.decode(raw))
        reads_as_utf8 = form == UTF8 or (raw.isascii() and not form.is_wide)
        #: Whether a program that takes every file for UTF-8 sees the same lines and columns.
        self.is_plain = reads_as_utf8 and "\r" not in self.text

    @classmethod
    def read(cls, fs: WorkspaceFS, path: str, *, limit: str = "source_bytes") -> "SourceFile":
        with fs.open(path) as file:
            return _source_of(fs, file, Charsets(fs), limit)

    @classmethod
    def read_optional(
        cls, fs: WorkspaceFS, path: str, *, limit: str = "source_bytes"
    ) -> "SourceFile | None":
        """The file, or None if it is gone, too large, not text, or may not be read."""
        with suppress(JujuError):
            return cls.read(fs, path, limit=limit)
        return None

    def with_text(self, text: str) -> "SourceFile":
        """A file at the same path with another text, for trying an edit."""
        other = object.__new__(SourceFile)
        other.path, other.text, other.is_plain = self.path, text, self.is_plain
        other.hash = hash_of(other.data)
        return other

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def offset(self, line: int, column: int = 1) -> int:
        if not 1 <= line <= len(self.lines):
            lines = counted(len(self.lines) - (not self.lines[-1]), "line")
            raise JujuError(ErrorCode.INVALID_INPUT, f"{self.path} has {lines}, and no {line}.")
        if not 1 <= column <= len(self.lines[line - 1]) + 1:
            message = f"Line {line} of {self.path} has no column {column}."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        return self._starts[line - 1] + column - 1

    def place(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, each counted from 1."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def offset_of_byte(self, byte: int) -> int:
        is_ascii = len(self.data) == len(self.text)
        return byte if is_ascii else len(self.data[:byte].decode(errors="ignore"))

    def byte_of(self, offset: int) -> int:
        return offset if len(self.data) == len(self.text) else len(self.text[:offset].encode())


@contextmanager
def reading_many(fs: WorkspaceFS) -> Iterator[Callable[[str], SourceFile]]:
    """Gives a function that reads the tree's own paths, and is fast when they come in order."""
    charsets = Charsets(fs)
    with fs.neighbours() as reach:

        def read(path: str) -> SourceFile:
            with os_errors(f"read {path}"):
                folder, name = reach(path)
                with folder.file(name) as file:
                    return _source_of(fs, file, charsets, "source_bytes")

        yield read


def _source_of(fs: WorkspaceFS, file: OpenFile, charsets: Charsets, limit: str) -> SourceFile:
    fs.limits.check(limit, file.stat.size, f"The size of {file.path}", ErrorCode.FILE_TOO_LARGE)
    return SourceFile(file.path, file.read(), charsets)
