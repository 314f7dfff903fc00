"""What a workspace's secret files hold, read only so that it can be kept out of results."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

import attrs

from jujucore.fs.repository import read_plain
from jujucore.marks import hash_of

_LARGEST_FILE: Final = 1024 * 1024
_ASSIGNMENT: Final = re.compile(
    rb"""(?P<name>[\w.-]*+)["']?[ \t]*+[=:][ \t]*+(?:"(?P<double>(?:[^"\\]|\\.)*+)"|"""
    rb"""'(?P<single>[^']*+)'|(?P<bare>[^\r\n]*?)(?=[ \t]++\#|[\r\n]|\Z))"""
)
_PASSWORD: Final = re.compile(rb"://[^\s:/@]*+:([^\s/@]++)@|\bpassword[ \t]++([^\s=:]\S*+)")
_LONE_TOKEN: Final = re.compile(rb"^[\w+/.~-]{16,}+=*+(?=\r?$)", re.MULTILINE)
_TELLING_NAME: Final = re.compile(rb"key|token|secret|pass|pwd|auth|credential|salt", re.IGNORECASE)
# Masking `true`, `3000` or `development` would garble output, and hide nothing.
_SWITCH: Final = re.compile(rb"true|false|none|null", re.IGNORECASE)
_ORDINARY: Final = re.compile(
    rb".{0,7}|[a-z]{0,12}|[\d.:]{0,15}|https?://(?:localhost|127[\d.]+)[:\d/]*"
)


@attrs.frozen
class Secrets:
    #: Of the files that are not empty.
    hashes: frozenset[str] = frozenset()
    values: frozenset[bytes] = attrs.field(default=frozenset(), repr=False)

    @classmethod
    def read(cls, root: Path, paths: Iterable[str]) -> "Secrets":
        """By path, since a `.env` is often a link to one that several projects share."""
        contents = [raw for path in paths if (raw := read_plain(root / path, _LARGEST_FILE))]
        values = frozenset(value for raw in contents for value in _values(raw))
        return cls(frozenset(map(hash_of, contents)), values)


def _values(raw: bytes) -> Iterator[bytes]:
    if b"\0" in raw:
        return
    yield from _LONE_TOKEN.findall(raw)
    yield from (value for found in _PASSWORD.findall(raw) if len(value := max(found)) >= 4)
    for found in _ASSIGNMENT.finditer(raw):
        value = found["double"] or found["single"] or found["bare"] or b""
        if value.startswith((b"{", b"[")) and b":" in value:
            yield from _values(value.replace(b"{", b" ").replace(b"[", b" "))
        for line in map(bytes.strip, re.split(rb"\n|\\n", value)):
            is_named_so = _TELLING_NAME.search(found["name"]) and not _SWITCH.fullmatch(line)
            if len(line) >= 4 and (is_named_so or not _ORDINARY.fullmatch(line)):
                yield line
