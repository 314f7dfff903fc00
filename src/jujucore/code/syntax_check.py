"""The warning that an edit by any tool gets when it brings in a syntax error."""

from collections.abc import Callable
from contextlib import suppress

from jujucore.code.languages import language_of
from jujucore.code.parsing import new_syntax_error
from jujucore.code.sources import SourceFile
from jujucore.errors import JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import WorkspaceFS


def syntax_warning(fs: WorkspaceFS, path: str, old: Callable[[], bytes], new: bytes) -> str | None:
    language, charsets = language_of(path), Charsets(fs)
    if language and len(new) <= fs.limits.source_bytes:
        with suppress(JujuError):
            after = SourceFile(path, new, charsets).text
            if error := new_syntax_error(
                language, lambda: SourceFile(path, old(), charsets).text, after, fs.limits
            ):
                return f"{path} now has a syntax error at line {error.line}: {error.message}."
    return None
