"""Diffs, less the files that may not be shown."""

import os
import re
from collections.abc import Sequence
from typing import Final

import attrs

from jujucore.changes.patches import names
from jujucore.git.program import Checkout
from jujucore.git.status import withheld_note
from jujucore.shapes import Warnings

# Each of them overrides a setting that would run a program, or change what is parsed below.
_OPTIONS: Final = (
    *("--patch", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short"),
    *("--ignore-submodules=dirty", "--relative", "--find-renames"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)
# No line of a file can pass for one of these, as each has a mark in front.
_SECTION: Final = re.compile(rb"^(?=diff --|\* Unmerged path )", re.MULTILINE)
_MOVED: Final = re.compile(r"^(?:rename|copy) (?:from|to) (.*)", re.MULTILINE)


@attrs.frozen
class Diff:
    diff: str
    warnings: Warnings = ()


def patch(checkout: Checkout, command: Sequence[str], wanted: Sequence[str]) -> Diff:
    """`command` is git's own, with its revisions last."""
    # Inside a submodule, names still begin at the workspace's root.
    prefixes = [
        f"--{side}-prefix={c}/{checkout.folder}/" for side, c in (("src", "a"), ("dst", "b"))
    ]
    options = [*_OPTIONS, *(prefixes if checkout.folder != "." else ())]
    argv = [command[0], *options, *command[1:], "--", *checkout.pathspecs(wanted)]
    kept, withheld = [], set()
    for section in filter(bytes.strip, _SECTION.split(checkout.run(argv, reads_files=True))):
        found = _paths(checkout, os.fsdecode(section.partition(b"\n@@")[0]))
        if found and all(found):
            kept.append(section)
        else:
            withheld.add(section.partition(b"\n")[0])
    return Diff(b"".join(kept).decode(errors="replace"), withheld_note(len(withheld)))


def _paths(checkout: Checkout, header: str) -> list[str | None]:
    first = header.partition("\n")[0]
    if first.startswith("* Unmerged path "):
        return [checkout.shown(first.removeprefix("* Unmerged path "))]
    if moved := _MOVED.findall(header):
        return [checkout.shown(names.unquoted(name)) for name in moved]
    if not first.startswith("diff --git "):
        return []
    both = [name[2:] for name in names.git_paths(first.removeprefix("diff --git "))]
    return [name if both[0] == both[1] and checkout.rules.allows(name) else None for name in both]
