"""Taking secrets out of a note before it is stored."""

import re
from collections.abc import Iterator
from typing import Final

from jujucore.fs import WorkspaceFS
from jujucore.messages import counted
from jujucore.secrets import MASK, spans_of
from jujucore.tree import Tree

# A note is worth less than a file, so it is held to looser shapes too. The group is the secret.
_SHAPES: Final = (
    r"(?s)(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    # To its end; or, if that was cut off, as far as it looks like a key.
    r"(?:(?:(?!-----).)*+-----END [A-Z ]{1,40}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)++))",
    r"://[^\s:/@]*+:(?!\$\{|\$[A-Z_]++@|\{|\*++@)([^\s/\"<>]+)@",
    r"(?i)\bbearer +((?=[\w.~+/-]{0,80}?\d)[\w.~+/-]{16,}=*)",
    r"(?i)\bauthorization[\"']?: *[\"']?basic +([\w+/]{8,}=*)",
    # A value with letters and digits, under a telling name. Code and prose rarely have both.
    r"(?i)(?:password|passwd|secret|token|(?:api|access|secret)[_-]?key)[\"']? ?[=:] ?[\"']?"
    r"(?![$<{/~.]|[\w.]{1,80}+[(\[])"  # Not a placeholder, a path or a call.
    r"((?=[^\s\"']{0,80}?\d)(?=[^\s\"']{0,80}?[a-z])[^\s\"'`,;()\[\]]{8,}+)",
)


class Redactor:
    """Masks the secrets in one write, among them the values that secret files hold now."""

    def __init__(self, fs: WorkspaceFS, tree: Tree) -> None:
        self._saw_all = tree.survey().is_whole
        self._values = tree.secrets().values
        self._count = 0

    def __call__(self, text: str) -> str:
        raw, parts, at = text.encode(), list[bytes](), 0
        # All are found before any is masked, since a mask would break up one that it overlaps.
        for start, end in sorted([*spans_of(raw, self._values), *_shaped(raw)]):
            if start >= at and raw[start:end] != MASK:
                parts += [raw[at:start], MASK]
                self._count += 1
                at = end
            elif start < at:
                at = max(at, end)
        # A value from a file in another encoding may end inside a character.
        return b"".join([*parts, raw[at:]]).decode(errors="replace")

    @property
    def warnings(self) -> tuple[str, ...]:
        found = f"Redacted {counted(self._count, 'secret')} as {MASK.decode()} before storing."
        unseen = (
            "The project is too large to scan within the limits checkpointFiles and checkpointMs,"
            " so values from some"
            " secret files may not have been redacted."
        )
        warnings = (found,) if self._count else ()
        return warnings if self._saw_all else (*warnings, unseen)


def _shaped(raw: bytes) -> Iterator[tuple[int, int]]:
    for shape in _SHAPES:
        yield from (found.span(1) for found in re.finditer(shape.encode(), raw))
