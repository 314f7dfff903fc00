"""The warning that an edit by any tool gets when it breaks a file's syntax or drops a decorator."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from jujucore.code.data_syntax import format_of, new_data_error
from jujucore.code.decorators import ANNOTATED_ENDINGS, dropped_annotation_lines, dropped_decorators
from jujucore.code.languages import language_of
from jujucore.code.parsing import new_syntax_error
from jujucore.code.sources import SourceFile
from jujucore.errors import JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import WorkspaceFS
from jujucore.messages import some_of


def syntax_warning(fs: WorkspaceFS, path: str, old: Callable[[], bytes], new: bytes) -> str | None:
    language, data_format, limits = language_of(path), format_of(path), fs.limits
    is_known = language or data_format or path.endswith(ANNOTATED_ENDINGS)
    # JSON is read a hundred times as fast as the others, and notebooks are large.
    if not is_known or (len(new) > limits.source_bytes and data_format != "JSON"):
        return None
    charsets = Charsets(fs)
    before = cache(lambda: SourceFile(path, old(), charsets))
    with suppress(JujuError, TimeoutError):
        after, dropped = SourceFile(path, new, charsets), []
        if language:
            if error := new_syntax_error(language, lambda: before().text, after.text, limits):
                return error.as_warning(path)
            dropped = dropped_decorators(language, before(), after, limits)
        elif not data_format:
            dropped = dropped_annotation_lines(before(), after)
        elif problem := new_data_error(path, lambda: before().text, after.text, limits):
            return f"{path} now has a syntax error, and is not valid {data_format}: {problem}."
        if dropped:
            return f"This drops a decorator or attribute in {path}: {some_of(dropped)}."
    return None
