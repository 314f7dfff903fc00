"""What a workspace's secret files hold, read only so that it can be kept out of results."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Final

import attrs

from jujucore.fs.by_path import read_plain
from jujucore.marks import hash_of

MASK: Final = b"[secret]"

_LARGEST_FILE: Final = 1024 * 1024
# All of a job's output is searched for each.
_MOST_VALUES: Final = 2000
_ASSIGNMENT: Final = re.compile(
    rb"""(?P<name>[\w.-]*+)["']?[ \t]*+[=:][ \t]*+(?:"(?P<double>(?:[^"\\]|\\.)*+)"|"""
    rb"""'(?P<single>[^']*+)'|(?P<bare>[^\r\n]*?)(?=[ \t]++\#|[\r\n]|\Z))"""
)
# In a URL, in .netrc, and inside another value, such as a connection string.
_PASSWORD: Final = re.compile(
    rb"""://[^\s:/@]*+:([^\s/@]++)@|\bpassword[ \t]++([^\s=:]\S*+)"""
    rb"""|[:;?&][\w-]{0,40}?(?i:auth|key|password|pwd|secret|token)=([^\s;&"']++)"""
)
_LONE_TOKEN: Final = re.compile(rb"^[\w+/.~-]{16,}+=*+(?=\r?$)", re.MULTILINE)
_TELLING_NAME: Final = re.compile(rb"key|token|secret|pass|pwd|auth|credential|salt", re.IGNORECASE)
# Masking `true`, `3000` or `development` would garble output, and hide nothing.
_NO_SECRET: Final = re.compile(
    rb".{0,3}|true|false|none|null|https?://(?:localhost|127[\d.]+)[:\d/]*", re.IGNORECASE
)
_ORDINARY: Final = re.compile(rb".{0,7}|[a-z]{0,12}|[\d.:]{0,15}")
# Other output is full of these, so they are masked only beside their name.
_COMMON_WORD: Final = re.compile(rb"[a-z]{0,5}|\d{0,5}|changeme|example|password|postgres|secret")
_KEY: Final = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{16,}")


@attrs.frozen
class Secrets:
    #: Of the files that are not empty.
    hashes: frozenset[str] = frozenset()
    values: frozenset[bytes] = attrs.field(default=frozenset(), repr=False)

    @classmethod
    def read(cls, root: Path, paths: Iterable[str]) -> "Secrets":
        """By path, since a `.env` is often a link to one that several projects share."""
        nearest_first = sorted(paths, key=lambda path: path.count("/"))
        contents = [raw for p in nearest_first if (raw := read_plain(root / p, _LARGEST_FILE))]
        values = islice((value for raw in contents for value in _values(raw)), _MOST_VALUES)
        return cls(frozenset(map(hash_of, contents)), frozenset(values))

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets(self.hashes | other.hashes, self.values | other.values)

    @cached_property
    def keys(self) -> list[bytes]:
        """The values that nothing else would hold by chance."""
        return [value for value in self.values if _KEY.fullmatch(value)]


def spans_of(text: bytes, values: Collection[bytes]) -> list[tuple[int, int]]:
    spans = []
    for value in values:
        at = 0
        while (at := text.find(value, at)) >= 0:
            spans.append((at, at := at + len(value)))
    return spans


def _values(raw: bytes) -> Iterator[bytes]:
    if b"\0" in raw:
        return
    yield from _LONE_TOKEN.findall(raw)
    for found in _PASSWORD.finditer(raw):
        yield from _to_mask(max(found.groups(b"")), found[0])
    for found in _ASSIGNMENT.finditer(raw):
        value = found["double"] or found["single"] or found["bare"] or b""
        if value.startswith((b"{", b"[")) and b":" in value:
            yield from _values(value.replace(b"{", b" ").replace(b"[", b" "))
        for line in map(bytes.strip, re.split(rb"\n|\\n", value)):
            if _TELLING_NAME.search(found["name"]) or not _ORDINARY.fullmatch(line):
                yield from _to_mask(line, found[0])


def _to_mask(value: bytes, with_its_name: bytes) -> Iterator[bytes]:
    if not _NO_SECRET.fullmatch(value):
        yield with_its_name if _COMMON_WORD.fullmatch(value) else value
