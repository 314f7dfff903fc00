"""How a file's bytes are text: its encoding and its BOM."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeAlias

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, describe_character

Decoder: TypeAlias = Callable[[bytes, bool], str]

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BOMS: Final = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-8": codecs.BOM_UTF8,
}
_WITH_BOM: Final = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_NOT_FOR_FILES: Final = frozenset(
    {"charmap", "idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7"}
)
# Python's cp1252 refuses five bytes that Windows and browsers pass through as control characters.
_CP1252: Final = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))
_TO_CP1252: Final = codecs.charmap_build(_CP1252)

#: In ISO-2022, whose bytes are all ASCII, this begins a run of other characters.
SHIFT: Final = "\x1b$"

# As much as git looks at to tell binary from text.
_SNIFFED_BYTES: Final = 8000
_CONTROLS: Final = bytes([*range(0x09), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_PYTHON_COOKIE: Final = re.compile(
    rb"(?:[ \t\f]*(?:#[^\n]*)?\r?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)"
)
_XML_DECLARATION: Final = re.compile(rb"""<\?xml[^>]*?\sencoding\s*=\s*["']([-\w.]+)""")


@attrs.frozen
class TextForm:
    encoding: str
    bom: bytes = b""
    #: Nothing names the encoding, and the bytes are not UTF-8.
    guessed: bool = False

    @property
    def is_unicode(self) -> bool:
        """Whether decoding and encoding again is sure to give the same bytes."""
        return self.encoding in _BOMS

    @property
    def is_wide(self) -> bool:
        return self.encoding.startswith(("utf-16", "utf-32"))

    def is_settled(self, head: bytes) -> bool:
        """Whether a detected form is surely right for a file that begins with `head`."""
        return not self.guessed and (self != UTF8 or SHIFT.encode() not in head)

    def decoder(self) -> Decoder:
        """A function that takes each piece after the BOM, and whether that piece is the last."""
        if self.encoding == "cp1252":
            return lambda data, _: codecs.charmap_decode(data, "strict", _CP1252)[0]
        return codecs.getincrementaldecoder(self.encoding)().decode

    def decoded(self, chunks: Iterable[bytes]) -> Iterator[str]:
        decode, skip = self.decoder(), len(self.bom)
        for chunk in chunks:
            yield decode(chunk[skip:], False)
            skip = 0
        yield decode(b"", True)

    def decode(self, raw: bytes) -> str:
        """A whole file's text, without the BOM."""
        return "".join(self.decoded([raw]))

    def encode(self, text: str, path: str) -> bytes:
        """The text's bytes, without the BOM."""
        try:
            if self.encoding == "cp1252" and not self.guessed:
                return codecs.charmap_encode(text, "strict", _TO_CP1252)[0]
            return text.encode("ascii" if self.guessed else self.encoding)
        except UnicodeEncodeError as error:
            character = describe_character(text[error.start])
        if self.guessed:
            message = (
                f"{path} is not UTF-8 and names no encoding, so {character} is not safe in it."
            )
            recovery = "Keep the edit to ASCII, or make it with edit_file and name the encoding."
        else:
            message = f"{path} is in {self.encoding}, which has no {character}."
            recovery = "Use an escape, or rewrite the file with write_file, in another encoding."
        raise JujuError(ErrorCode.UNSUPPORTED_ENCODING, message, recovery=recovery)

    def warnings(self, path: str) -> tuple[str, ...]:
        note = f"{path} is not UTF-8 and names no encoding; it was read as Windows-1252."
        return (note,) if self.guessed else ()


UTF8: Final = TextForm("utf-8")


def named_form(name: str, head: bytes | None = None) -> TextForm:
    """The form that a caller names, for a file that begins with `head` or for a new one."""
    canonical = _canonical(name)
    if canonical is None:
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{clipped(name)!r} is not a text encoding.",
            recovery="Use a name such as utf-8, utf-16, cp1252 or shift_jis.",
        )
    encoding = _WITH_BOM.get(canonical, canonical)
    if head is None:
        return TextForm(encoding, _BOMS[encoding] if canonical in _WITH_BOM else b"")
    for marked, bom in _BOMS.items():
        if head.startswith(bom) and marked in (encoding, f"{canonical}-be"):
            return TextForm(marked, bom)
    return TextForm(encoding)


def detect(
    path: str,
    chunks: Callable[[], Iterable[bytes]],
    *,
    named: str | None = None,
    configured: str | None = None,
) -> TextForm:
    """The first form that fits all the bytes. `configured` is .editorconfig's charset."""
    head = next(iter(chunks()), b"")[:_SNIFFED_BYTES]
    if named is not None:
        form = named_form(named, head)
        if _fits(form, chunks) and (form.is_wide or not _has_binary_nuls(head)):
            return form
        raise JujuError(
            ErrorCode.UNSUPPORTED_ENCODING,
            f"{path} is not {form.encoding} text.",
            recovery="Name another encoding, or leave `encoding` out to have it detected.",
        )
    may_be_wide = b"\0" in head or _form_by_bom(head).is_wide
    may_be_narrow = not (_has_binary_nuls(head) or _form_by_bom(head).is_wide)
    for form in _candidates(path, head, configured):
        if (may_be_wide if form.is_wide else may_be_narrow) and _fits(form, chunks):
            return form
    if may_be_wide or _count_controls(head) * 50 > len(head):
        raise JujuError(
            ErrorCode.UNSUPPORTED_ENCODING,
            f"{path} is binary.",
            recovery=(
                "Use read_image for a picture. If it is UTF-16 text, give that `encoding` to"
                " read_files."
            ),
            detail={"binary": True},
        )
    return TextForm("cp1252", _form_by_bom(head).bom, guessed=True)


def form_of(
    path: str, raw: bytes, *, named: str | None = None, configured: str | None = None
) -> TextForm:
    """Detect the form of a file that is in memory."""
    return detect(path, lambda: [raw], named=named, configured=configured)


def declared_in(path: str, head: bytes) -> TextForm | None:
    """The encoding that a Python or XML file gives for itself."""
    is_python = path.endswith((".py", ".pyi", ".pyw", ".pyx")) or head.startswith(b"#!")
    found = (is_python and _PYTHON_COOKIE.match(head)) or _XML_DECLARATION.match(head)
    if found and (name := _canonical(found[1].decode())):
        form = named_form(name, b"")
        # We have just read the declaration as ASCII, so a wide encoding cannot be true.
        return None if form.is_wide else form
    return None


def _candidates(path: str, head: bytes, configured: str | None) -> Iterator[TextForm]:
    if (marked := _form_by_bom(head)).bom:
        yield marked
        return
    if declared := declared_in(path, head):
        yield declared
    if configured:
        yield named_form(configured, head)
    yield UTF8


def _has_binary_nuls(head: bytes) -> bool:
    """Whether NULs make this binary. Source code may hold a stray one, but still has lines."""
    if b"\0" not in head:
        return False
    return b"\n" not in head or _count_controls(head) > 1 + len(head) // 50


def is_padded_text(head: bytes) -> bool:
    """Whether a file that counts as binary would be text but for its NULs."""
    head = head[:_SNIFFED_BYTES]
    return len(head) > head.count(0) == _count_controls(head)


def _count_controls(head: bytes) -> int:
    return len(head) - len(head.translate(None, _CONTROLS))


def _form_by_bom(head: bytes) -> TextForm:
    return next((TextForm(name, bom) for name, bom in _BOMS.items() if head.startswith(bom)), UTF8)


def _fits(form: TextForm, chunks: Callable[[], Iterable[bytes]]) -> bool:
    try:
        for _ in form.decoded(chunks()):
            pass
    except UnicodeError:
        return False
    return True


def _canonical(name: str) -> str | None:
    try:
        canonical = codecs.lookup(name).name
        if canonical in _NOT_FOR_FILES:
            return None
        "a".encode(canonical)  # Refuses the codecs that are not for text, such as base64.
    except (LookupError, ValueError):
        return None
    return canonical
