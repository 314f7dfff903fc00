"""Which changes a commit of named paths takes.

A removal that `git rm --cached` staged is committed, unless the file has changed since and is not
ignored.
"""

from collections.abc import Iterator, Sequence
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, paths
from jujucore.git import leaks
from jujucore.git.checkout import Checkout
from jujucore.git.diffs import renamed_secrets
from jujucore.git.status import StatusRecord, dirty_submodules, linked_note, records, withheld_note
from jujucore.messages import some_of
from jujucore.secrets import Secrets

#: While git keeps one of these, any commit concludes that work.
CONCLUDED_BY_A_COMMIT: Final = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_NAMES_AT_ONCE: Final = 200


@attrs.frozen
class CommitChange:
    path: str
    #: A mode and an object's id, as the index has them. None where there is no such file.
    before: str | None
    after: str | None = None
    #: The working file is taken, in place of `after`.
    from_disk: bool = False
    untracked: bool = False

    @property
    def letter(self) -> str:
        return "D" if not (self.after or self.from_disk) else "M" if self.before else "A"

    @property
    def blob(self) -> str | None:
        """The id of the file's content in the last commit."""
        return self.before.split()[1] if self.before and self.before.startswith("100") else None


@attrs.frozen
class CommitSelection:
    head: str | None
    wanted: tuple[str, ...]
    changes: tuple[CommitChange, ...]
    warnings: tuple[str, ...]


def select(checkout: Checkout, wanted: Sequence[str], secrets: Secrets) -> CommitSelection:
    _check_no_file_is_in_the_way(checkout, wanted)
    facts, found = records(checkout, wanted, renames=False)
    shown = [(path, record) for record in found if (path := checkout.from_top(record.name))]
    if any(record.kind == "1" and record.fields[0].startswith("A") for _, record in shown):
        renamed = renamed_secrets(checkout, ["diff", "--cached"])
        shown = [(path, record) for path, record in shown if path not in renamed]
    new = (path for path, record in shown if record.kind == "?" or record.fields[0][0] == "A")
    copies = {path for path in new if leaks.is_copy_of_a_secret(checkout, secrets, path)}
    shown = [(path, record) for path, record in shown if path not in copies]
    _check_settled(checkout, [path for path, record in shown if record.kind == "u"])
    changes = _changes(checkout, shown)
    linked = {c.path for c in changes if c.letter != "D" and checkout.is_hard_link(c.path)}
    changes = [change for change in changes if change.path not in linked]
    _check_no_secret_gives_way(checkout, changes, found)
    warnings = (
        *withheld_note(len(found) - len(shown)),
        *linked_note(sorted(linked)),
        *_repository_note([*dirty_submodules(checkout, wanted), *_nested(shown)]),
        *_idle_note(checkout, wanted, found),
    )
    if not changes:
        message = " ".join(["There is nothing to commit.", *warnings])
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="See git_status.")
    head = None if facts["branch.oid"] == "(initial)" else facts["branch.oid"]
    selection = CommitSelection(head, tuple(wanted), tuple(changes), warnings)
    check_for_secrets(checkout, selection, secrets)
    return selection


def check_for_secrets(checkout: Checkout, selection: CommitSelection, secrets: Secrets) -> None:
    kept = [change for change in selection.changes if change.letter != "D"]
    gone = [change.blob for change in selection.changes if change.letter == "D" and change.blob]
    leaks.check_files(checkout, secrets, [(change.path, change.blob) for change in kept], gone)


def _check_no_file_is_in_the_way(checkout: Checkout, wanted: Sequence[str]) -> None:
    above = {up for path in wanted for up in paths.parents(path)}
    above -= {checkout.folder, *paths.parents(checkout.folder)}
    unnamed = {up for up in above if {up, *paths.parents(up)}.isdisjoint(wanted)}
    if not (unnamed and checkout.resolve("HEAD")):
        return
    listed = checkout.names(["ls-tree", "-z", "HEAD", "--", *checkout.pathspecs(unnamed)])
    lines = (line.partition("\t") for line in listed)
    files = {paths.join(checkout.folder, name) for kind, _, name in lines if " blob " in kind}
    if in_the_way := unnamed & files:
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{min(in_the_way)} is a file in the last commit, so nothing can be added below it.",
            recovery="Name it too, so that the file's removal is committed.",
        )


def _check_settled(checkout: Checkout, conflicts: Sequence[str]) -> None:
    during = checkout.unfinished(CONCLUDED_BY_A_COMMIT)
    if conflicts or during:
        state = f" These are in conflict: {some_of(conflicts)}." if conflicts else ""
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"Git cannot commit chosen paths during a {during or 'conflict'}.{state}",
            recovery="Resolve it, then run `git add` and `git commit` with run_command.",
        )


def _changes(checkout: Checkout, shown: Sequence[tuple[str, StatusRecord]]) -> list[CommitChange]:
    changes = {path: _tracked(path, record) for path, record in shown if record.kind == "1"}
    new = [path for path, record in shown if record.kind == "?" and not record.name.endswith("/")]
    # A staged removal of a file that is still there as it was is `git rm --cached`.
    let_go = set(_as_committed(checkout, [changes[path] for path in new if path in changes]))
    for path in set(new) - let_go:
        before = changes[path].before if path in changes else None
        changes[path] = CommitChange(path, before, from_disk=True, untracked=True)
    return [changes[path] for path in sorted(changes)]


def _tracked(path: str, record: StatusRecord) -> CommitChange:
    letters, _, head_mode, index_mode, _, head_id, index_id = record.fields
    before = f"{head_mode} {head_id}" if int(head_mode) else None
    if letters[1] == ".":
        return CommitChange(path, before, f"{index_mode} {index_id}" if int(index_mode) else None)
    return CommitChange(path, before, from_disk=letters[1] != "D")


def _as_committed(checkout: Checkout, removals: Sequence[CommitChange]) -> Iterator[str]:
    files = [c for c in removals if (stat := checkout.fs.peek(c.path)) and stat.kind is Kind.FILE]
    for start in range(0, len(files), _NAMES_AT_ONCE):
        some = files[start : start + _NAMES_AT_ONCE]
        names = (paths.below(change.path, checkout.folder) for change in some)
        ids = checkout.run(["hash-object", "--", *names], reads_files=True).decode().split()
        yield from (c.path for c, id in zip(some, ids, strict=True) if id in (c.before or ""))


def _check_no_secret_gives_way(
    checkout: Checkout, changes: Sequence[CommitChange], found: Sequence[StatusRecord]
) -> None:
    """A file cannot take the place of a folder unless all that was in the folder goes."""
    files = {checkout.to_top(c.path): c.path for c in changes if c.letter != "D"}
    committed = (record.name for record in found if record.kind == "1" and int(record.fields[2]))
    secrets = (name for name in committed if not checkout.from_top(name))
    if taken := files.keys() & {up for name in secrets for up in paths.parents(name)}:
        raise JujuError(
            ErrorCode.PATH_DENIED,
            f"{files[min(taken)]} takes the place of a committed folder that holds a secret.",
            recovery="Ask the owner to commit that folder's removal.",
            detail={"reason": paths.Denial.SECRET.value},
        )


def _nested(shown: Sequence[tuple[str, StatusRecord]]) -> list[str]:
    """A repository inside this one is neither a file to add nor, by accident, a submodule."""
    return [path for path, record in shown if record.name.endswith("/")]


def _repository_note(folders: Sequence[str]) -> tuple[str, ...]:
    note = (
        f"The changes inside {some_of(folders)} were left out, as they belong to another"
        " repository."
    )
    return (note,) if folders else ()


def _idle_note(
    checkout: Checkout, wanted: Sequence[str], found: Sequence[StatusRecord]
) -> tuple[str, ...]:
    """A named path with no change is refused if it can only be a mistake."""
    names = {record.name.rstrip("/") for record in found}
    busy = names.union(*map(paths.parents, names))
    idle = [path for path in wanted if checkout.to_top(path) not in busy]
    for path in idle:
        if checkout.fs.peek(path) is None:
            raise checkout.fs.not_found(path)
        name = f"./{paths.below(path, checkout.folder)}"
        if path != checkout.folder and checkout.run(["check-ignore", "--", name], may_fail=True):
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                f"{path} is ignored by git. Nothing was committed.",
                recovery="Leave it out, or change .gitignore.",
            )
    return (f"Nothing has changed in {some_of(idle)}.",) if idle else ()
