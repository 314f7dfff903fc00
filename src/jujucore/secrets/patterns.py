"""Secrets that a pattern recognises in any text, without their values being known."""

import re
from collections.abc import Iterator
from typing import Final, TypeAlias

Span: TypeAlias = tuple[int, int]

#: No private key is longer than this, and so no pattern depends on text that lies further back.
LONGEST_KEY: Final = 16 * 1024

#: The ways in which a provider's tokens begin, and how they go on.
_TOKENS: Final = {
    b"AKIA ASIA": rb"[A-Z0-9]{16}\b",  # AWS
    b"gho_ ghp_ ghs_ ghu_ ghr_ npm_ hf_": rb"[A-Za-z0-9]{30,}",
    b"github_pat_ glpat- pypi-AgE dop_v1_ shpat_": rb"[\w-]{20,}",
    b"sk-": rb"(?=[\w-]{0,80}?[A-Za-z0-9]{16})(?=[\w-]{0,80}?\d)[\w-]{20,}",  # OpenAI, Anthropic
    b"rk_live_ sk_live_ rk_test_ sk_test_ whsec_": rb"\w{16,}",  # Stripe
    b"xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-": rb"\d[\w-]{10,}",  # Slack
    b"AIza": rb"[\w-]{35}",  # Google
    b"ya29. GOCSPX-": rb"[\w-]{20,}",
    b"SG.": rb"[\w-]{20,}+\.[\w-]{20,}",  # SendGrid
    b"eyJ": rb"(?<![-_]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # JSON Web Tokens
}
_TOKEN_BY_PREFIX: Final = {
    prefix: re.compile(re.escape(prefix) + rb"(?<![A-Za-z0-9].{%d})" % len(prefix) + rest)
    for prefixes, rest in _TOKENS.items()
    for prefix in prefixes.split()
}
_ANY_PREFIX: Final = b"|".join(map(re.escape, _TOKEN_BY_PREFIX))
# Few words are as long as a token, and looking for the prefixes in those alone is far quicker.
_TOKEN_CHARACTERS: Final = bytes(
    ord("x" if re.match(rb"[\w.-]", bytes([code])) else " ") for code in range(256)
)
_LONG_WORD: Final = re.compile(b"x" * 18 + b"+")

_SEPARATOR: Final = rb"""\\?["']?[ \t]{0,40}+(?:: str =|:=|=>|[=:])[ \t]{0,40}+"""
_VALUE: Final = rb"""(?:\\?["']([^\s"'\\]{16,}+)|([\w+/=.~-]{16,}+)(?![(\[]))"""
# These are for text in lower case.
_NAMED: Final = [
    re.compile(name + _SEPARATOR + _VALUE)
    for name in (
        rb"key(?:(?<=apikey)|(?<=api[_-]key)|(?<=(?:access|secret|master)key)"
        rb"|(?<=(?:access|secret|master)[_-]key)|(?<=(?:private|signing)[_-]key)"
        rb"|(?<=encryption_key)|(?<=accountkey))(?:_base)?",
        rb"token(?<!page_token)(?<!pagetoken)(?<!next_token)(?<!nexttoken)(?<!keytoken)",
        rb"secret",
        rb"passw(?:or)?d",
    )
]
_CREDENTIALS: Final = [
    re.compile(rb"bearer ++([\w.~+/-]{16,}+=*+)"),
    re.compile(rb"hooks\.slack\.com/services/([\w/]{20,}+)"),
]
_BASIC: Final = re.compile(rb"""authorization["']?: *["']?basic +([\w+/]{12,}=*)""")
_URL_PASSWORD: Final = re.compile(rb"""://[^\s:/@]*+:(?=[^\s@]{0,80}?\d)([^\s/@"<>]{8,}+)@""")

_KEY_BEGINS: Final = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----")
# Between a key's lines may stand quotes, a diff's marks, or the file name that grep prints.
_KEY_LINE: Final = re.compile(
    rb"(?:\\.|(?!-----)[^\\]){0,200}?(?:(?<=\\[nr])|(?<![A-Za-z0-9/]))"
    rb"(\+?[A-Za-z0-9/][A-Za-z0-9+/]{39,}+=*+"
    rb"|[A-Za-z0-9+/=]{2,}+(?=(?:\\[rn]|[^\w:]){0,8}?(?:\n[^\n]{0,200}?)?-----END))",
    re.DOTALL,
)
_SHORTEST_FIRST_LINE: Final = 20
_UNFINISHED: Final = re.compile(
    rb"(?:(?i:key|token|secret|passw(?:or)?d)%b|(?i:bearer|basic) +|(?<![A-Za-z0-9])(?=%b)"
    rb"|://[^\s:/@]*+:(?=\d*+[A-Za-z]))(\S*+)\Z" % (_SEPARATOR, _ANY_PREFIX)
)
_LONGEST_UNFINISHED: Final = 4096

_PLACEHOLDER: Final = re.compile(
    rb"xxxxx|0000000|\*\*\*|\.\.\.|example|placeholder|redacted|^[<%{]|\$[({]|^\$[A-Z_]+$|\[secret\]",
    re.IGNORECASE,
)
_PART: Final = re.compile(rb"[^\s_./:@?&=-]{12,}")
_DIGITS: Final = re.compile(rb"\d+")
_CHARACTER_RUN: Final = re.compile(rb"[A-Z]+|[a-z]+|\d+|\W")
_HEX: Final = re.compile(rb"(?i)(?=.*[a-f])(?=.*\d)(?:[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]+){4})")


def is_placeholder(value: bytes) -> bool:
    """Whether this only shows where a secret would go, as `${TOKEN}` and `sk-xxxxxxxx` do."""
    return bool(_PLACEHOLDER.search(value))


def looks_random(value: bytes) -> bool:
    """Whether this or a part of it mixes digits, letters and cases as no name would."""

    def is_random(part: bytes) -> bool:
        is_jumbled = len(part) >= 16 and len(_CHARACTER_RUN.findall(part)) * 2 > len(part)
        return is_jumbled or len(_DIGITS.findall(part)) > 2 or bool(_HEX.fullmatch(part))

    return bool(_HEX.fullmatch(value)) or any(map(is_random, _PART.findall(value)))


def pattern_spans(text: bytes) -> Iterator[Span]:
    """Where the text has a private key, a provider's token, or a random value named as secret."""
    yield from private_key_lines(text)
    for start, end in _candidates(text):
        if not is_placeholder(text[start:end]):
            yield start, end


def private_key_lines(text: bytes) -> Iterator[Span]:
    at = 0
    while begins := _KEY_BEGINS.search(text, at):
        at = begins.end()
        while at < begins.end() + LONGEST_KEY and (line := _KEY_LINE.match(text, at)):
            if at == begins.end() and len(line[1]) < _SHORTEST_FIRST_LINE:
                break
            at = line.end()
            yield line.start(1) + line[1].startswith(b"+"), at


def unfinished_key_start(text: bytes) -> int | None:
    """Where a private key begins that has not ended by the end of the text."""
    at = text.rfind(b"-----BEGIN ", max(len(text) - LONGEST_KEY, 0))
    is_open = at >= 0 and _KEY_BEGINS.match(text, at) and text.find(b"-----END ", at) < 0
    return at if is_open else None


def unfinished_secret_start(text: bytes) -> int:
    """Where the text's end may be the start of a secret, or its length if it cannot be."""
    start = max(len(text) - _LONGEST_UNFINISHED, 0)
    line = text.rfind(b"\n", start) + 1 or start
    if unfinished_key_start(text) is not None:
        # A key's short last line is known only by the line after it.
        return text.rfind(b"\n", start, max(line - 1, 0)) + 1 or start
    found = _UNFINISHED.search(text, line)
    return found.start(1) if found else len(text)


def _candidates(text: bytes) -> Iterator[Span]:
    words = _LONG_WORD.finditer(text.translate(_TOKEN_CHARACTERS))
    long_words = b" ".join([text[word.start() : word.end()] for word in words])
    for prefix, token in _TOKEN_BY_PREFIX.items() if long_words else ():
        if prefix in long_words:
            yield from (found.span() for found in token.finditer(text))
    lower = text.lower()
    for shape in (*_NAMED, *_CREDENTIALS):
        for found in shape.finditer(lower):
            start, end = found.span(found.lastindex or 0)
            if looks_random(text[start:end]):
                yield start, end
    yield from (found.span(1) for found in _BASIC.finditer(lower))
    yield from (found.span(1) for found in _URL_PASSWORD.finditer(text) if looks_random(found[1]))
