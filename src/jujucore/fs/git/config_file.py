"""One of git's settings files, read by git's own grammar, and changed a setting at a time."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Final, NamedTuple

_ESCAPE: Final = r'\\(?:\r?\n|[tbn\\"])'
_TOKEN: Final = re.compile(
    r"(?P<blank>\A\ufeff|[ \t\r\n]+|[#;][^\n]*)"
    r'|\[(?P<section>[A-Za-z0-9.-]+)(?:[ \t\r]+"(?P<subsection>(?:[^"\\\n\0]|\\[^\n\0])*+)")?\]'
    r"|(?P<name>[A-Za-z][A-Za-z0-9-]*+)[ \t]*+"
    rf'(?:=(?P<value>(?:[^"\\#;\n\0]|{_ESCAPE}|"(?:[^"\\\n\0]|{_ESCAPE})*+")*+)(?:[#;][^\n]*)?)?'
    r"\r?(?:\n|\Z)"
    r"|[^\n]+"
)
_UNESCAPED: Final = {"t": "\t", "b": "\b", "n": "\n", "\\": "\\", '"': '"'}


class Key(NamedTuple):
    section: str
    subsection: str | None
    name: str

    def __str__(self) -> str:
        return ".".join(part for part in self if part is not None)


class Entry(NamedTuple):
    key: Key
    value: str
    #: Its own text, and that of its section's header.
    text: str
    header: str
    start: int
    header_start: int


class ConfigFile:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        #: Whether git could read it. Lines that it could not are passed over.
        self.is_valid = True
        self._text = os.fsdecode(raw)
        self.entries = list(self._parse())
        self.values: dict[Key, list[str]] = {}
        for entry in self.entries:
            self.values.setdefault(entry.key, []).append(entry.value)

    def differences(self, other: "ConfigFile") -> list[Key]:
        keys = self.values | other.values
        return [key for key in keys if self.values.get(key) != other.values.get(key)]

    def with_settings_of(self, other: "ConfigFile", keys: Collection[Key]) -> "ConfigFile":
        """Return a copy in which these keys are as in `other`, and all else is as it was."""
        wanted = defaultdict[Key, list[Entry]](list)
        for entry in other.entries:
            if entry.key in keys:
                wanted[entry.key].append(entry)
        replaced = [entry for entry in self.entries if entry.key in keys]
        in_use = {e.header_start for e in self.entries if e.key not in keys or e.key in wanted}
        edits = {}
        for entry in replaced:
            new = "\t".join(map(_as_line, wanted.pop(entry.key, ())))
            start = entry.start if new else self._indented(entry.start)
            edits[start] = entry.start + len(entry.text), new
            if entry.header and entry.header_start not in in_use:
                end = entry.header_start + len(entry.header)
                edits[entry.header_start] = end + self._text.startswith("\n", end), ""
        parts, at = [], 0
        for start, (end, new) in sorted(edits.items()):
            parts += [self._text[at:start], new]
            at = end
        text, header = "".join([*parts, self._text[at:]]), None
        added = ["\n"] if wanted and text and not text.endswith("\n") else []
        for entry in (entry for entries in wanted.values() for entry in entries):
            if entry.header != header:
                added.append(f"{(header := entry.header)}\n")
            added.append(f"\t{_as_line(entry)}")
        return ConfigFile(os.fsencode("".join([text, *added])))

    def _indented(self, start: int) -> int:
        while start and self._text[start - 1] in " \t":
            start -= 1
        return start

    def _parse(self) -> Iterator[Entry]:
        section, subsection, header, header_start = "", None, "", 0
        for token in _TOKEN.finditer(self._text):
            if token["section"]:
                section, dot, rest = token["section"].lower().partition(".")
                parts = [rest] if dot else []
                if token["subsection"] is not None:
                    parts.append(re.sub(r"\\(.)", r"\1", token["subsection"]))
                subsection = ".".join(parts) if parts else None
                header, header_start = token[0], token.start()
            elif token["name"]:
                key = Key(section, subsection, token["name"].lower())
                value = "true" if token["value"] is None else _unquoted(token["value"])
                yield Entry(key, value, token[0], header, token.start(), header_start)
            elif not token["blank"]:
                self.is_valid = False


def _unquoted(value: str) -> str:
    bare = value.strip(" \t\r")
    return re.sub(r'\\(\r?\n|.)|"', lambda found: _UNESCAPED.get(found[1], ""), bare)


def _as_line(entry: Entry) -> str:
    return entry.text if entry.text.endswith("\n") else f"{entry.text}\n"
