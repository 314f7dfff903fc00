"""Commits, and which of them wrote each line."""

import re
from collections.abc import Sequence
from datetime import datetime

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import paths
from jujucore.git.checkout import Checkout
from jujucore.ids import moment
from jujucore.messages import clipped


@attrs.frozen
class Commit:
    hash: str
    subject: str
    author: str
    date: datetime
    #: Only where one commit is shown.
    parents: tuple[str, ...] = ()
    body: str = ""


@attrs.frozen
class BlamedLine:
    line: int
    #: None for a line that is not committed yet.
    hash: str | None
    text: str


@attrs.frozen
class Blame:
    lines: tuple[BlamedLine, ...]
    #: Those that the lines name.
    commits: tuple[Commit, ...]


def commits(checkout: Checkout, arguments: Sequence[str], *, in_full: bool = False) -> list[Commit]:
    fields = ["%H", "%s", "%an", "%at", *(["%P", "%b"] if in_full else ["", ""])]
    listed = checkout.run(["log", "-z", f"--format={'%x00'.join(fields)}", *arguments])
    words = iter(listed.decode(errors="replace").split("\0"))
    return [
        Commit(id, clipped(subject, 500), author, _date(at), tuple(parents.split()), body.strip())
        for id, subject, author, at, parents, body in zip(*[words] * len(fields), strict=False)
    ]


def blame(checkout: Checkout, path: str, first: int, texts: Sequence[str]) -> Blame:
    """Blame `texts`, the lines from `first` on. Git's own copy of them knows no encodings."""
    checkout.check_has_files()
    name = paths.below(path, checkout.folder)
    if not checkout.run(["ls-files", "--", *checkout.pathspecs([path])]):
        recovery = "git_status shows what is untracked."
        raise JujuError(ErrorCode.NOT_FOUND, f"{path} is not tracked by git.", recovery=recovery)
    options = ["--porcelain", "--no-textconv", "--no-ignore-revs-file", f"-L{first},+{len(texts)}"]
    listed = checkout.run(["blame", *options, "--", name], reads_files=True)
    lines, facts, current, number = [], dict[str, dict[str, str]](), "", 0
    for line in listed.decode(errors="replace").split("\n"):
        key, _, value = line.partition(" ")
        if line.startswith("\t"):
            text = clipped(texts[number - first], 500)
            lines.append(BlamedLine(number, current if current.strip("0") else None, text))
        elif re.fullmatch("[0-9a-f]{40,}", key):
            current, number = key, int(value.split()[1])
        elif current.strip("0"):
            facts.setdefault(current, {})[key] = value
    named = (
        Commit(id, clipped(each["summary"], 500), each["author"], _date(each["author-time"]))
        for id, each in facts.items()
    )
    return Blame(tuple(lines), tuple(named))


def _date(seconds: str) -> datetime:
    """A commit may claim any date."""
    return moment(min(int(seconds), 2**37) if seconds.isdigit() else 0)
