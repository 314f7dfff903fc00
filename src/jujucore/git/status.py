"""What differs between HEAD, the index and the working tree."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.git.checkout import Checkout
from jujucore.messages import counted, some_of
from jujucore.wire import Warnings

# In a record of `--porcelain=v2`, how many fields come before the path.
_FIELDS: Final = {"1": 8, "2": 9, "u": 10, "?": 1}
_MOST_UNFOLDED: Final = 3
_NAMES_AT_ONCE: Final = 500


@attrs.frozen
class StatusEntry:
    path: str
    #: The letters of `git status --short`: M, A, D, R, C, T, U, ?, or a space for no change.
    index: str
    worktree: str
    renamed_from: str | None = None
    conflict: bool = False
    submodule: bool = False
    #: For an untracked folder that stands for its files, how many those are.
    files: int | None = None


@attrs.frozen
class GitStatus:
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


@attrs.frozen
class StatusRecord:
    """A record of `git status --porcelain=v2`. Its names begin at the top, and may be secret."""

    kind: str
    fields: Sequence[str]
    name: str
    source: str | None


def records(
    checkout: Checkout, wanted: Sequence[str], *, renames: bool, untracked: str = "all"
) -> tuple[dict[str, str], list[StatusRecord]]:
    """Return the facts about the branch, and the records of the changed files."""
    checkout.check_has_files()
    # To look inside a submodule, git would run there under that one's settings.
    options = ["--porcelain=v2", "-z", "--branch", f"-u{untracked}", "--ignore-submodules=dirty"]
    options += ["--renames" if renames else "--no-renames", "--", *checkout.pathspecs(wanted)]
    lines = iter(checkout.names(["status", *options], reads_files=True))
    facts, found = {}, []
    for line in lines:
        if line.startswith("# "):
            key, _, facts[key] = line[2:].partition(" ")
        else:
            kind, *fields, name = line.split(" ", _FIELDS[line[0]])
            found.append(StatusRecord(kind, fields, name, next(lines) if kind == "2" else None))
    return facts, found


def status(checkout: Checkout, wanted: Sequence[str]) -> GitStatus:
    facts, found = records(checkout, wanted, renames=True)
    entries = [entry for record in found if (entry := _entry(checkout, record))]
    withheld = len(found) - len(entries)
    modified = [entry.path for entry in entries if entry.worktree == "M"]
    ahead, behind = (
        (abs(int(n)) for n in facts["branch.ab"].split()) if "branch.ab" in facts else (None, None)
    )
    return GitStatus(
        branch=None if facts["branch.head"] == "(detached)" else facts["branch.head"],
        head=None if facts["branch.oid"] == "(initial)" else facts["branch.oid"],
        entries=_with_changed_submodules(checkout, wanted, entries),
        upstream=facts.get("branch.upstream"),
        ahead=ahead,
        behind=behind,
        in_progress=checkout.unfinished(),
        warnings=(*withheld_note(withheld), *filtered_note(checkout, modified)),
    )


def folded(checkout: Checkout, wanted: Sequence[str], whole: GitStatus) -> GitStatus:
    """Let each untracked folder below the wanted path stand for its files, if those are many."""
    if sum(entry.index == "?" for entry in whole.entries) <= _MOST_UNFOLDED:
        return whole
    _, found = records(checkout, wanted, renames=False, untracked="normal")
    named = {checkout.from_top(each.name) for each in found if each.kind == "?"}
    # Where the wanted folder is untracked itself, git names only that, or one above it.
    asked = f"{checkout.to_top(wanted[0])}/"
    is_inside = any(each.kind == "?" and asked.startswith(each.name) for each in found)
    groups: dict[str, list[StatusEntry]] = {}
    for entry in whole.entries:
        parts = entry.path.split("/") if entry.index == "?" else []
        above = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        below = (each for each in above if not paths.is_within(wanted[0], each))
        folder = next((each for each in below if is_inside or each in named), None)
        groups.setdefault(f"{folder}/" if folder else entry.path, []).append(entry)
    entries: list[StatusEntry] = []
    for path, own in groups.items():
        is_many = len(own) > _MOST_UNFOLDED
        entries += [StatusEntry(path, "?", "?", files=len(own))] if is_many else own
    return attrs.evolve(whole, entries=tuple(entries))


def unwatched(checkout: Checkout, wanted: Sequence[str]) -> list[str]:
    """List the files marked assume-unchanged or skip-worktree, from the checkout's folder."""
    listed = checkout.names(["ls-files", "-v", "-z", "--", *checkout.pathspecs(wanted)])
    return [line[2:] for line in listed if line[0].islower() or line[0] == "S"]


def submodules(checkout: Checkout, wanted: Sequence[str]) -> list[str]:
    """List the submodules, named from the checkout's folder."""
    listed = checkout.names(["ls-files", "--stage", "-z", "--", *checkout.pathspecs(wanted)])
    return sorted({line.partition("\t")[2] for line in listed if line.startswith("160000 ")})


def withheld_note(count: int) -> tuple[str, ...]:
    return (f"Left out: {counted(count, 'secret file')}.",) if count else ()


def linked_note(linked: Sequence[str]) -> tuple[str, ...]:
    note = (
        "These hard links were left out, as they may be secret or outside files:"
        f" {some_of(linked)}."
    )
    return (note,) if linked else ()


def filtered_note(checkout: Checkout, modified: Sequence[str]) -> tuple[str, ...]:
    """Name the files that were compared without their filter, such as git-crypt or nbstripout."""
    skipped, filtered = checkout.program.filters - {"lfs"}, dict[str, str]()
    for start in range(0, len(modified) if skipped else 0, _NAMES_AT_ONCE):
        some = modified[start : start + _NAMES_AT_ONCE]
        names = (f"./{paths.below(path, checkout.folder)}" for path in some)
        values = checkout.run(["check-attr", "-z", "filter", "--", *names]).split(b"\0")[2::3]
        pairs = zip(some, map(os.fsdecode, values), strict=True)
        filtered |= {path: name for path, name in pairs if name in skipped}
    note = (
        f"JUJU does not run git's filter {some_of(sorted(set(filtered.values())))}, so these may"
        f" only look modified: {some_of(list(filtered))}. Run `git status` or `git diff` as a"
        " command to compare them through it."
    )
    return (note,) if filtered else ()


def dirty_submodules(checkout: Checkout, wanted: Sequence[str]) -> list[str]:
    if not (checkout.repository.top / ".gitmodules").exists():
        return []
    dirty = []
    for path in filter(None, map(checkout.shown, submodules(checkout, wanted))):
        with suppress(JujuError):
            is_there = checkout.fs.peek(paths.join(path, ".git"))
            if is_there and status(checkout.inner(path), []).entries:
                dirty.append(path)
    return dirty


def _entry(checkout: Checkout, record: StatusRecord) -> StatusEntry | None:
    source = checkout.from_top(record.source) if record.source else None
    if (path := checkout.from_top(record.name)) is None:
        return StatusEntry(source, "D", " ") if source else None
    if record.kind == "?":
        return StatusEntry(path, "?", "?", submodule=record.name.endswith("/"))
    index, worktree = list(record.fields[0].replace(".", " "))
    index = "A" if index in "RC" and not source else index
    is_submodule = record.fields[1].startswith("S")
    return StatusEntry(path, index, worktree, source, record.kind == "u", is_submodule)


def _with_changed_submodules(
    checkout: Checkout, wanted: Sequence[str], entries: list[StatusEntry]
) -> tuple[StatusEntry, ...]:
    for path in dirty_submodules(checkout, wanted):
        known = next((e for e in entries if e.path == path), StatusEntry(path, " ", " "))
        entries = [each for each in entries if each is not known]
        entries.append(attrs.evolve(known, worktree="M", submodule=True))
    return tuple(sorted(entries, key=lambda entry: entry.path))
