"""Taking the tokens out of a settings file, and leaving its other settings as they are."""

import re
from collections.abc import Collection
from typing import Final

from jujucore.secrets import spans_of
from jujucore.secrets.values import as_utf8, logins_in

# The address stays whole, or the program would fall back on the public registry.
_USER_IN_ADDRESS: Final = re.compile(rb"""(?<=://)(?<!ssh://)[^\s/"'<>]+@""")
_ADDRESS: Final = re.compile(rb"""https?://[^\s"'<>]+""")
# Git, Bundler and Maven keep credentials under names that do not say so.
_CREDENTIALS: Final = re.compile(
    rb"^[ \t]*(?:extraheader[ \t]*=|BUNDLE_\w+__(?:COM|DEV|IO|NET|ORG):).*\n?"
    rb"|<httpHeaders>(?s:.*?)</httpHeaders>",
    re.IGNORECASE | re.MULTILINE,
)
_KEY_ID: Final = re.compile(rb"^[ \t]*signingkey[ \t]*=.*", re.IGNORECASE | re.MULTILINE)
# Yarn fails, and pnpm drops the whole file, if it names a variable that is not set.
_TOKEN_VARIABLE: Final = re.compile(
    rb"""((?:auth\w*|password)["']?[ \t]*[=: ][ \t]*["']?)\$\{(\w+)\}""", re.IGNORECASE
)


def without_tokens(raw: bytes, variables: Collection[str] = ()) -> bytes:
    """A token's setting is left empty, unless it only names one of the job's `variables`."""
    original = as_utf8(raw)[0]
    text = _CREDENTIALS.sub(b"", _USER_IN_ADDRESS.sub(b"", original))
    text = _TOKEN_VARIABLE.sub(lambda m: m[0] if m[2].decode() in variables else m[1], text)
    kept, at = [], 0
    for start, end in spans_of(text, set(logins_in(_as_assignments(text)))):
        kept.append(text[at:start])
        at = end
    text = b"".join([*kept, text[at:]])
    return raw if original and text == original else text


def _as_assignments(text: bytes) -> bytes:
    """Yarn 1 writes no `=`, and an address in a list has no name."""
    addresses = (b"url=" + address for address in _ADDRESS.findall(text))
    return b"\n".join([_KEY_ID.sub(b"", text).replace(b'" "', b'"="'), *addresses])
