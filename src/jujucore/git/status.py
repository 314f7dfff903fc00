"""What differs between HEAD, the index and the working tree."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.git.program import Checkout
from jujucore.shapes import Warnings
from jujucore.spelling import counted

# In a record of `--porcelain=v2`, how many fields come before the path.
_FIELDS: Final = {"1": 8, "2": 9, "u": 10, "?": 1}
_IN_PROGRESS: Final = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


@attrs.frozen
class StatusEntry:
    path: str
    #: The letters of `git status --short`: M, A, D, R, C, T, U, ?, or a space for no change.
    index: str
    worktree: str
    renamed_from: str | None = None
    conflict: bool = False
    submodule: bool = False


@attrs.frozen
class Status:
    #: None when detached.
    branch: str | None
    #: None before the first commit.
    head: str | None
    entries: tuple[StatusEntry, ...]
    upstream: str | None = None
    ahead: int | None = None
    behind: int | None = None
    #: A merge, rebase or the like that is not finished.
    in_progress: str | None = None
    warnings: Warnings = ()


def status(checkout: Checkout, wanted: Sequence[str], *, renames: bool = True) -> Status:
    # To look inside a submodule, git would run there under that one's settings.
    options = ["--porcelain=v2", "-z", "--branch", "-uall", "--ignore-submodules=dirty"]
    options += ["--renames" if renames else "--no-renames", "--", *checkout.pathspecs(wanted)]
    records = iter(os.fsdecode(checkout.run(["status", *options], reads_files=True)).split("\0"))
    facts, entries, withheld = {}, [], 0
    for record in filter(None, records):
        if record.startswith("# "):
            key, _, facts[key] = record[2:].partition(" ")
        elif entry := _entry(checkout, record, records):
            entries.append(entry)
        else:
            withheld += 1
    ahead, behind = (
        (abs(int(n)) for n in facts["branch.ab"].split()) if "branch.ab" in facts else (None, None)
    )
    own = checkout.repository.folders[0]
    return Status(
        branch=None if facts["branch.head"] == "(detached)" else facts["branch.head"],
        head=None if facts["branch.oid"] == "(initial)" else facts["branch.oid"],
        entries=_with_changed_submodules(checkout, wanted, entries),
        upstream=facts.get("branch.upstream"),
        ahead=ahead,
        behind=behind,
        in_progress=next((v for name, v in _IN_PROGRESS.items() if (own / name).exists()), None),
        warnings=withheld_note(withheld),
    )


def withheld_note(count: int) -> tuple[str, ...]:
    return (f"Left out: {counted(count, 'secret file')}.",) if count else ()


def _entry(checkout: Checkout, record: str, records: Iterator[str]) -> StatusEntry | None:
    *fields, name = record.split(" ", _FIELDS[record[0]])
    source = checkout.from_top(next(records)) if record[0] == "2" else None
    if (path := checkout.from_top(name)) is None:
        return StatusEntry(source, "D", " ") if source else None
    index, worktree = list("??" if record[0] == "?" else fields[1].replace(".", " "))
    is_submodule = name.endswith("/") or (record[0] != "?" and fields[2].startswith("S"))
    index = "A" if index in "RC" and not source else index
    return StatusEntry(path, index, worktree, source, record[0] == "u", is_submodule)


def _with_changed_submodules(
    checkout: Checkout, wanted: Sequence[str], entries: list[StatusEntry]
) -> tuple[StatusEntry, ...]:
    if (checkout.repository.top / ".gitmodules").exists():
        listed = checkout.run(["ls-files", "--stage", "-z", "--", *checkout.pathspecs(wanted)])
        links = (line.partition(b"\t")[2] for line in listed.split(b"\0") if line[:6] == b"160000")
        for path in filter(None, (checkout.shown(os.fsdecode(link)) for link in set(links))):
            with suppress(JujuError):
                if (
                    checkout.fs.peek(paths.join(path, ".git"))
                    and status(checkout.inner(path), []).entries
                ):
                    known = next(
                        (e for e in entries if e.path == path), StatusEntry(path, " ", " ")
                    )
                    entries = [each for each in entries if each is not known]
                    entries.append(attrs.evolve(known, worktree="M", submodule=True))
    return tuple(sorted(entries, key=lambda entry: entry.path))
