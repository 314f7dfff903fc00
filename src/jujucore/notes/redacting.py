"""Taking secrets out of a note before it is stored."""

import re
from collections.abc import Iterator
from typing import Final

from jujucore.fs import Tree, WorkspaceFS
from jujucore.fs.secrets import MASK, Secrets, spans_of
from jujucore.spelling import counted

_TOKENS: Final = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"gh[opsur]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}",
    r"sk-(?=[\w-]{0,80}?[A-Z0-9])[\w-]{20,}",  # OpenAI, Anthropic
    r"[rs]k_(?:live|test)_\w{16,}|whsec_\w{24,}",  # Stripe
    r"(?:xox[a-z]|xapp)-\d[\w-]{10,}",  # Slack
    r"AIza[\w-]{35}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}",
    r"SG\.[\w-]{20,}+\.[\w-]{20,}",  # SendGrid
    r"(?<![-_])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # JWT
)
# In each, the first group is the secret.
_SHAPES: Final = (
    rf"(?<![A-Za-z0-9])({'|'.join(_TOKENS)})",
    r"(?s)(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    # To its end; or, if that was cut off, as far as it looks like a key.
    r"(?:(?:(?!-----).)*+-----END [A-Z ]{1,40}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)++))",
    r"://[^\s:/@]*+:(?!\$\{|\$[A-Z_]++@|\{|\*++@)([^\s/\"<>]+)@",
    r"hooks\.slack\.com/services/([\w/]{20,})",
    r"(?i)\bbearer +((?=[\w.~+/-]{0,80}?\d)[\w.~+/-]{16,}=*)",
    r"(?i)\bauthorization[\"']?: *[\"']?basic +([\w+/]{8,}=*)",
    # A value with letters and digits, under a telling name. Code and prose rarely have both.
    r"(?i)(?:password|passwd|secret|token|(?:api|access|secret)[_-]?key)[\"']? ?[=:] ?[\"']?"
    r"(?![$<{/~.]|[\w.]{1,80}+[(\[])"  # Not a placeholder, a path or a call.
    r"((?=[^\s\"']{0,80}?\d)(?=[^\s\"']{0,80}?[a-z])[^\s\"'`,;()\[\]]{8,}+)",
)


class Redactor:
    """For one write. It knows the values that the workspace's secret files hold now."""

    def __init__(self, fs: WorkspaceFS, tree: Tree) -> None:
        survey = tree.survey()
        self._values = Secrets.read(fs.root, survey.secrets).values
        self._saw_all = survey.is_whole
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
            "The tree is past the limit checkpointFiles or checkpointMs, so values from some"
            " secret files may not have been redacted."
        )
        return (found,) * bool(self._count) + (unseen,) * (not self._saw_all)


def _shaped(raw: bytes) -> Iterator[tuple[int, int]]:
    for shape in _SHAPES:
        yield from (found.span(1) for found in re.finditer(shape.encode(), raw))
