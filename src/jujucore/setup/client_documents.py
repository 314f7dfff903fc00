"""The text of a client's file, to which members are added so that taking them out restores it.

`ValueError` means that the file cannot be changed with the rest of it kept, and says why.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final

import tomlkit

from jujucore.config.documents import parse_json, parse_toml
from jujucore.config.editing import with_comments_of
from jujucore.setup.json_members import Keys, span_of, with_member

HAS_COMMENTS: Final = "it has comments"
_WHOLE: Final = json.dumps([])


class Document(ABC):
    """A file's text, with LF for CRLF, or None if there is no file.

    A list, table or file that a removal leaves empty goes too, unless the owner had it before.
    `originals` tells that: it maps the keys of each such place to how it was written.
    """

    def __init__(
        self, text: str | None, originals: Mapping[str, str], header: Mapping[str, object]
    ) -> None:
        self.text = text
        self.originals = {} if text is None else dict(originals)
        self._header = header

    def get(self, keys: Keys, kind: type[Any] = object) -> Any:
        """The value under these keys, or None if there is none."""
        value: Any = self._parse() if self.text and self.text.strip() else {}
        for depth, key in enumerate(keys):
            _check_is(list if isinstance(key, int) else dict, value, keys[:depth])
            if key not in (range(len(value)) if isinstance(key, int) else value):
                return None
            value = value[key]
        _check_is(kind, value, keys)
        return value

    def put(self, keys: Keys, value: object) -> None:
        if self.get(keys) == value:
            return
        if self._is_blank() and self.text is not None:
            self.originals[_WHOLE] = self.text
        self._put(keys, value)
        if self.get(keys) != value:
            raise ValueError("its layout could not be kept")

    def remove(self, keys: Keys) -> None:
        self._remove(keys)
        if self._is_blank():
            self.text = self.originals.pop(_WHOLE, None)

    def _is_blank(self) -> bool:
        return all(key in self._header for key in self.get([], dict))

    @abstractmethod
    def _parse(self) -> Any: ...

    @abstractmethod
    def _put(self, keys: Keys, value: object) -> None: ...

    @abstractmethod
    def _remove(self, keys: Keys) -> None: ...


class JsonDocument(Document):
    def _parse(self) -> Any:
        try:
            return parse_json((self.text or "").encode())
        except ValueError as error:
            has_comments = re.search(r"(?m)(^|\s)/[/*]", self.text or "")
            cause = HAS_COMMENTS if has_comments else f"it is not plain JSON: {error}"
            raise ValueError(cause) from None

    def _put(self, keys: Keys, value: object) -> None:
        text = self.text or ""
        for outer in (keys[:depth] for depth in range(1, len(keys))):
            if (found := self.get(outer)) is None:
                self.originals.pop(json.dumps(outer), None)
            elif not found:
                self.originals[json.dumps(outer)] = text[span_of(text, outer)]
        if not self.get([]):
            text = text if text.strip() else "{}\n"
            for name, needed in self._header.items():
                text = with_member(text, [name], needed)
        self.text = with_member(text, keys, value)

    def _remove(self, keys: Keys) -> None:
        self.text = text = with_member(self.text or "", keys, None)
        if (outer := keys[:-1]) and not self.get(outer):
            if original := self.originals.pop(json.dumps(outer), None):
                span = span_of(text, outer)
                self.text = text[: span.start] + original + text[span.stop :]
            else:
                self._remove(outer)


class TomlDocument(Document):
    """Its keys are always a table of servers and the name of one."""

    def _is_blank(self) -> bool:
        return not (self.text or "").strip()

    def _parse(self) -> Any:
        try:
            return parse_toml((self.text or "").encode())
        except ValueError as error:
            raise ValueError(f"it is not TOML: {error}") from None

    def _put(self, keys: Keys, value: Any) -> None:
        text, others = self.text or "", self._besides(keys)
        # tomlkit would put a new one beside the others, between a table and the comment above it.
        if self.get(keys) is None:
            with suppress(ValueError):  # An inline table cannot be added to.
                longer = f"{text}\n{_table(keys, value)}" if text else _table(keys, value)
                parse_toml(longer.encode())
                self.text = longer
                return
        document: Any = tomlkit.parse(text)
        own = document.setdefault(keys[0], {}).setdefault(keys[1], {})
        own.update({key: inner for key, inner in value.items() if own.get(key) != inner})
        self.text = tomlkit.dumps(document)
        self._check_kept(keys, others)

    def _remove(self, keys: Keys) -> None:
        text, others = self.text or "", self._besides(keys)
        with suppress(ValueError):  # The owner may have written it in another way since.
            self.text = text.replace(f"\n{_table(keys, self.get(keys))}", "", 1)
            if self.get(keys) is None:
                self._check_kept(keys, others)
                return
        document: Any = tomlkit.parse(text)
        del document[keys[0]][keys[1]]
        if not others[keys[0]]:
            document.pop(keys[0], None)
        self.text = with_comments_of(text, tomlkit.dumps(document)).rstrip("\n") + "\n"
        self._check_kept(keys, others)

    def _besides(self, keys: Keys) -> dict[str | int, Any]:
        servers = self.get(keys[:1]) or {}
        return {**self.get([]), keys[0]: {key: servers[key] for key in servers if key != keys[1]}}

    def _check_kept(self, keys: Keys, others: object) -> None:
        if self._besides(keys) != others:
            raise ValueError("its layout could not be kept")


def _table(keys: Keys, value: object) -> str:
    return tomlkit.dumps({str(keys[0]): {str(keys[1]): value}})


def _check_is(kind: type[Any], value: object, keys: Keys) -> None:
    if not isinstance(value, kind):
        what = "a list" if kind is list else "a table"
        name = ".".join(map(str, keys))
        raise ValueError(f"`{name}` is not {what} in it" if keys else f"it is not {what}")
