"""The values in secret files and variables, read only so that they can be kept out of results."""

import base64
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Final, NamedTuple, Self
from urllib.parse import quote_from_bytes, unquote_to_bytes

import attrs

from jujucore.errors import JujuError
from jujucore.ids import hash_of
from jujucore.secrets.patterns import is_placeholder, looks_random, pattern_spans, private_key_lines
from jujucore.text.encodings import form_of

LARGEST_FILE: Final = 64 * 1024 * 1024

_PEM_BLOCK: Final = re.compile(rb"-----BEGIN [^-\n]++-----(?:[^-]++|-(?!----))*+-----END [^-]*+-+")
_ASSIGNMENT: Final = re.compile(
    rb"""(?<![\w.-])(?P<name>[\w.-]++)["']?[ \t]*+[=:][ \t]*+(?:"(?P<double>(?:[^"\\]|\\.)*+)"|"""
    rb"""'(?P<single>[^']*+)'|(?=[{\[])|(?P<bare>[^\r\n]*?)(?=[ \t]++\#|[\r\n]|\Z))"""
)
_ELEMENT: Final = re.compile(rb"<(?P<name>[\w.-]++)>(?P<bare>[^<\n]++)</")
# In an address, in .netrc, in .pgpass, and inside another value, such as a connection string.
_PASSWORD: Final = re.compile(
    rb"""://[^\s:/@]*+:([^\s/]+)@|\bpassword[ \t]++([^\s=:]\S*+)[ \t\r]*+(?=$|machine|login)"""
    rb"""|^[\w.*-]++:(?:\d++|\*):[^:\s]++:[^:\s]++:(\S++)"""
    rb"""|[:;?&][\w-]{0,40}?(?i:auth|key|password|pwd|secret|token|sig)=([^\s;&"']++)""",
    re.MULTILINE,
)
_WORD: Final = re.compile(rb"[\w+/.~$-]{16,}+=*+")
_URL_TOKEN: Final = re.compile(rb"(?<=[/=])[\w-]{16,}+(?![\w.-])")
# A file that is one word holds a password, unless that is a command of direnv's.
_SINGLE_WORD: Final = re.compile(rb"\A\s*+(?!dotenv|source_|use_)([^\s=:\"'<{\[#]{6,}+=*+)\s*+\Z")

_NAME_PARTS: Final = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_NAME: Final = re.compile(
    rb"(?:secret|token|password|passwd|passphrase|credential"
    rb"|(?:api|access|private|encryption|master|signing|license) ?key)s?\b"
    rb"|\b(?:(?:admin|db|mail|root|smtp|store)?pass|pwd|pw|pin)\b"
)
# A language model's tokens are counted, as in MAX_TOKENS, and so are tries at a password.
_AMOUNT_NAME: Final = re.compile(
    rb"\b(?:age|attempts|budget|cost|count|duration|hours|iterations|limit|max|min|ms|rounds"
    rb"|tokens|validity)\b"
)
_MAYBE_SECRET_NAME: Final = re.compile(rb"\b(?:key|auth|salt|pepper|pat|sk|cookie|ident)s?\b")
# The last word of a name says what the value is: TOKEN_URL is an address, and no token.
_PLAIN_NAME: Final = re.compile(
    rb"\b(?:algorithm|days|dir|domain|email|enabled|endpoint|expir\w+|file|header|host|in|issuer"
    rb"|length|lifetime|method|minutes|mode|name|path|port|prefix|provider|region|scopes?|seconds"
    rb"|size|strategy|timeout|ttl|type|uri|url|user|username)$"
)
_PUBLIC_NAME: Final = re.compile(
    rb"\b(?:public|publishable)\b|\b(?:arn|commit|digest|hash|ids?|revision|sha|version)$"
)

# Masking `true`, a path or `your-key-here` would garble output, and hide nothing.
_NO_SECRET: Final = re.compile(
    rb".{0,3}|true|false|none|null|(?:~|\.\.?)?/[\w./-]*|https?://[^@?]*"
    rb"|(?:\D*[\W_])?(?:your|change[\W_]?(?:me|this)|replace[\W_]?me|todo)\D*",
    re.IGNORECASE,
)
# Other text is full of these, so they are masked only beside their name.
_COMMON: Final = re.compile(
    rb"[a-z]{0,5}|\d{0,5}|(?:[\W_]|admin|app|db|default|dev(?:elopment)?|django|insecure|jwt|key"
    rb"|local|minio|my(?:sql)?|pass(?:word)?|postgres|redis|root|secret|super|test(?:ing)?|token"
    rb"|user|access|api|auth(?:orization)?|bearer|cookie|[cx]srf|id|refresh|session|storage){1,8}",
    re.IGNORECASE,
)
_PLAIN_WORDS: Final = re.compile(rb"[A-Za-z_./ -]{0,19}")
_LIKE_A_PASSWORD: Final = re.compile(
    rb"(?=.*[A-Za-z])(?=.*\d)(?=.*[!#%^&*$])[^\s{}()]{8,}|(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[^\W_]{10,}"
)
_KEY: Final = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{16,}")
_MIXED: Final = re.compile(rb"\d(?:[A-Za-z]++\d++){2}")
# As in user-profile-cache-v2, US_EAST_1, Llama3Instruct and serviceAccount.
_PART_OF_A_NAME: Final = re.compile(
    rb"[a-z]{0,14}|[A-Z]{1,14}|[a-z]{0,2}\d{1,5}[a-z]?"
    rb"|(?:[a-z]{2,14})?(?:[A-Z][a-z]{1,13}+\d{0,4}+){1,4}"
)
# Google and Apple make these, of random letters that look like four words.
_APP_PASSWORD: Final = re.compile(rb"[a-z]{4}(?:[ -][a-z]{4}){3}")
_COUNTING: Final = re.compile(rb"1234?5?6?7?8?9?0?\Z")
_BETWEEN_WORDS: Final = re.compile(rb"[-_./ ]")
_SHORTEST_KEY: Final = 8
_PIECE: Final = 16
_LONGEST_IN_PIECES: Final = 200

# Programs also take a proxy's address without its scheme, or with a token in place of a user.
_PROXY_PASSWORD: Final = re.compile(r"(?:\w+://)?(?:[^:]*:)?(.+)@")


class Labelled(bytes):
    """A value that is a secret only beside its name, together with that name."""

    #: Where the value begins and ends in these bytes.
    span: tuple[int, int]

    @classmethod
    def at(cls, text: bytes, start: int, end: int) -> Self:
        labelled = cls(text)
        labelled.span = (start, end)
        return labelled

    @classmethod
    def of(cls, found: re.Match[bytes], group: int) -> Self:
        return cls.at(found[0], *(edge - found.start() for edge in found.span(group)))


@attrs.frozen
class Secrets:
    #: The hashes of the secret files that are not empty.
    hashes: frozenset[str] = frozenset()
    #: The values, with the other forms in which programs print them.
    values: frozenset[bytes] = attrs.field(default=frozenset(), repr=False)

    @classmethod
    def of(cls, raw: bytes, project_name: str = "") -> "Secrets":
        """What one secret file holds."""
        if not raw:
            return cls()
        text, encoding = as_utf8(raw)
        values = cls.printed(_plain_values(text, project_name), encoding).values
        return cls(frozenset([hash_of(raw)]), values.union(_key_lines(text)))

    @classmethod
    def printed(cls, values: Iterable[bytes], encoding: str = "utf-8") -> "Secrets":
        return cls(values=frozenset(f for value in values for f in _printed_forms(value, encoding)))

    @classmethod
    def joined(cls, several: Iterable["Secrets"]) -> "Secrets":
        hashes, values = set[str](), set[bytes]()
        for each in several:
            hashes |= each.hashes
            values |= each.values
        return cls(frozenset(hashes), frozenset(values))

    def __or__(self, other: "Secrets") -> "Secrets":
        return self if other is self else Secrets.joined([self, other])

    @cached_property
    def keys(self) -> frozenset[bytes]:
        """The values that nothing else would hold by chance."""
        return frozenset(value for value in self.unlabelled if _KEY.fullmatch(value))

    @cached_property
    def unlabelled(self) -> frozenset[bytes]:
        """The values that are secrets wherever they stand."""
        return frozenset(value for value in self.values if not isinstance(value, Labelled))


def as_utf8(raw: bytes) -> tuple[bytes, str]:
    """A file's text in UTF-8, and its own encoding. A binary file has no text."""
    with suppress(JujuError):
        form = form_of("", raw)
        return form.decode(raw).encode(), form.encoding
    return b"", "utf-8"


def bare_values(raw: bytes, project_name: str) -> set[bytes]:
    """A secret file's values, without the other forms in which programs print them."""
    text = as_utf8(raw)[0]
    return {*_key_lines(text), *_plain_values(text, project_name)}


def is_distinctive(value: bytes) -> bool:
    """Whether other text is unlikely to hold this value by chance."""
    if isinstance(value, Labelled) or len(value) < _SHORTEST_KEY:
        return False
    if _COMMON.fullmatch(_COUNTING.sub(b"", value)):
        return False
    is_a_name = all(map(_PART_OF_A_NAME.fullmatch, _BETWEEN_WORDS.split(value)))
    return not is_a_name or looks_random(value) or bool(_APP_PASSWORD.fullmatch(value))


def remembered(past: Iterable[bytes], now: Collection[bytes], most_gone: int) -> list[bytes]:
    """One file's values, oldest first, so that the first to have left it are the first to go."""
    return [*[value for value in past if value not in now][-most_gone:], *now]


def _key_lines(text: bytes) -> Iterator[bytes]:
    return (text[start:end] for start, end in private_key_lines(text) if end - start >= _PIECE)


def _plain_values(text: bytes, project_name: str) -> Iterator[bytes]:
    yield from (word for word in _SINGLE_WORD.findall(text) if not _COMMON.fullmatch(word))
    yield from values_in(text, project_name)


def values_in(text: bytes, project_name: str = "") -> Iterator[bytes]:
    """The values of a secret file that are secret by their name or their look, but for its keys."""
    text = _PEM_BLOCK.sub(b"", text)
    yield from (text[start:end] for start, end in pattern_spans(text))
    settings = [
        _Setting.of(found) for kind in (_ASSIGNMENT, _ELEMENT) for found in kind.finditer(text)
    ]
    # People give a database, its user and its password all the project's name.
    plain = {
        project_name.encode(errors="replace"),
        *(s.value for s in settings if not s.has_secret_name),
    }
    for found in _PASSWORD.finditer(text):
        yield from _named_secret(found, found.lastindex or 0, plain)
    for setting in settings:
        yield from setting.secrets(plain)
    for line in re.split(rb"[\r\n]+", text):
        if (word := _WORD.fullmatch(line.strip(b" \t\"',-"))) and looks_random(word[0]):
            yield word[0]


class _Setting(NamedTuple):
    found: re.Match[bytes]
    #: The name in lower case, with a space between its words.
    name: bytes
    value: bytes

    @classmethod
    def of(cls, found: re.Match[bytes]) -> "_Setting":
        name = b" ".join(_NAME_PARTS.findall(found["name"])).lower()
        return cls(found, name, found[found.lastindex or 0] if found.lastgroup != "name" else b"")

    @property
    def has_secret_name(self) -> bool:
        """Whether the name says that the value is a secret."""
        is_amount = self.value.isdigit() and _AMOUNT_NAME.search(self.name)
        if is_amount or _PLAIN_NAME.search(self.name):
            return False
        # npm's `_auth` is a login in Base64, which may well be letters alone.
        if _SECRET_NAME.search(self.name) or self.found["name"] == b"_auth":
            return True
        is_public = _PUBLIC_NAME.search(self.name) or _PLAIN_WORDS.fullmatch(self.value)
        return bool(_MAYBE_SECRET_NAME.search(self.name)) and not is_public

    def secrets(self, plain: set[bytes]) -> Iterator[bytes]:
        value = self.value
        if value.startswith((b"{", b"[")) and b":" in value:
            yield from values_in(value.replace(b'\\"', b'"'))
        elif b"\n" in value or b"\\n" in value:
            lines = map(bytes.strip, re.split(rb"\n|\\n", value))
            yield from filter(looks_random, lines)
        elif b"://" in value:
            yield from filter(looks_random, _URL_TOKEN.findall(value))
        elif value and self.has_secret_name:
            yield from _named_secret(self.found, self.found.lastindex or 0, plain)
        elif not (_PUBLIC_NAME.search(self.name) or is_placeholder(value)):
            if _LIKE_A_PASSWORD.fullmatch(value) and not _PLAIN_NAME.search(self.name):
                yield value
            yield from filter(looks_random, _WORD.findall(value))


def logins_in(text: bytes) -> Iterator[bytes]:
    """The values named as secrets in ordinary settings, where a random word may be an id."""
    for found in _PASSWORD.finditer(text):
        yield from _named_secret(found, found.lastindex or 0, set())
    for kind in (_ASSIGNMENT, _ELEMENT):
        for setting in map(_Setting.of, kind.finditer(text)):
            if setting.has_secret_name or b"://" in setting.value:
                yield from setting.secrets(set())


def _named_secret(found: re.Match[bytes], group: int, plain: set[bytes]) -> Iterator[bytes]:
    value = found[group].strip()
    if looks_random(value) and not value.startswith((b"$(", b"${")):
        yield value
    elif not (_NO_SECRET.fullmatch(value) or is_placeholder(value)):
        is_common = _COMMON.fullmatch(value) or value in plain
        yield Labelled.of(found, group) if is_common else value


def _printed_forms(value: bytes, encoding: str) -> Iterator[bytes]:
    yield value
    if isinstance(value, Labelled):
        return
    text = value.decode(errors="replace")
    yield text.encode(encoding, "replace")
    yield json.dumps(text)[1:-1].encode()
    yield quote_from_bytes(value, safe="").encode()
    if len(unquoted := unquote_to_bytes(value)) >= 6:
        yield unquoted
    if len(value) >= 9:
        # In a longer text, such as `user:password`, it can begin at any byte of a group of three.
        for rest in (value, value[1:], value[2:]):
            yield base64.b64encode(rest[: len(rest) // 3 * 3])
    # A long line is often cut short, by JUJU or by the program that prints it.
    if len(value) <= _LONGEST_IN_PIECES:
        starts = (*range(0, len(value) - _PIECE, 4), max(len(value) - _PIECE, 0))
        pieces = (value[at : at + _PIECE] for at in starts)
        yield from (piece for piece in pieces if looks_random(piece) or _MIXED.search(piece))


def secrets_in_variables(environment: Mapping[str, str], passed: Collection[str]) -> Secrets:
    """The secrets in the `passed` variables, by name or by pattern, and proxies' passwords."""
    lines = [f"{name}={environment[name]}" for name in passed if name in environment]
    for name, value in environment.items():
        if name.lower().endswith("_proxy") and (found := _PROXY_PASSWORD.match(value)):
            lines += [f"{name}={value}", f"password={found[1]}"]
    return Secrets(values=Secrets.joined(Secrets.of(os.fsencode(line)) for line in lines).values)
