"""A workspace's text as a client is shown it."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final

from jujucore.secrets.masking import MASK, Masker, masked, text_spans
from jujucore.secrets.patterns import LONGEST_KEY, Span
from jujucore.secrets.values import Secrets

# A client cannot work in a folder whose name it is not told, even if a password is that same word.
_PATH_FIELDS: Final = frozenset({"path", "paths", "destination", "cwd"})
_SLICE: Final = 8 * 1024


class MaskedView:
    """Masks secrets by their values and, outside the owner's `notSecretGlobs`, by their look.

    Text must pass through here before it is cut into pages or excerpts, since a secret that is cut
    in two is no longer recognised.
    """

    def __init__(self, secrets: Secrets, is_declared_public: Callable[[str], bool]) -> None:
        self.secrets = secrets
        self._is_declared_public = is_declared_public

    def spans(self, text: str, path: str | None = None) -> list[Span]:
        return text_spans(text, self.secrets.values, shapes=self._heeds_looks(path))

    def text(self, text: str, path: str | None = None) -> str:
        return masked(text, self.spans(text, path))

    def excerpt(self, path: str, text: str, start: int, end: int) -> str:
        """`text[start:end]`, which may begin or end inside a secret."""
        left = max(start - LONGEST_KEY, 0)
        key = text.rfind("-----BEGIN ", left, start)
        left = key if key >= 0 else text.rfind("\n", left, start) + 1 or left
        right = text.find("\n", end, end + LONGEST_KEY) if key < 0 else -1
        around = text[left : right if right >= 0 else end + LONGEST_KEY]
        return masked(around, self.spans(around, path), start - left, end - left)

    def stream(self, path: str, pieces: Iterable[str]) -> Iterator[str]:
        """It keeps every line end, and looks only as far as its reader does."""
        parts: list[bytes] = []
        values, looks = self.secrets.values, self._heeds_looks(path)
        masker = Masker(lambda: values, parts.append, shapes=looks)
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        for piece in pieces:
            for at in range(0, len(piece), _SLICE):
                masker.write(piece[at : at + _SLICE].encode())
                yield decode(parts.pop())
        masker.flush()
        yield decode(parts.pop(), True)

    def data(self, value: Any) -> Any:
        """A JSON value, with every string in it masked."""
        is_clean = not self.spans("\n".join(_strings(value)))
        return value if is_clean else self._masked(value, None, self.text)

    def _masked(self, value: Any, path: str | None, mask: Callable[[str, str | None], str]) -> Any:
        match value:
            case str():
                return mask(value, path)
            case list() | tuple():
                return type(value)(self._masked(each, path, mask) for each in value)
            case dict():
                path = own if isinstance(own := value.get("path"), str) else path
                return {
                    name: self._masked(each, path, self._name if name in _PATH_FIELDS else mask)
                    for name, each in value.items()
                }
        return value

    def _name(self, text: str, _: str | None) -> str:
        return masked(text, text_spans(text, self.secrets.keys))

    def _heeds_looks(self, path: str | None) -> bool:
        return path is None or not self._is_declared_public(path)


def has_mask(value: Any) -> bool:
    """Whether a text, or some string in a JSON value, holds the mask."""
    return any(MASK.decode() in text for text in _strings(value))


def _strings(value: Any) -> Iterator[str]:
    match value:
        case str():
            yield value
        case list() | tuple():
            for each in value:
                yield from _strings(each)
        case dict():
            yield from _strings(list(value.values()))
