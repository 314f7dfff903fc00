"""A commit of named paths, as a job: it runs the repository's hooks, so it runs in the sandbox."""

import os
import re
import shlex
from collections.abc import Iterable
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.git.checkout import Checkout
from jujucore.git.diffs import patch
from jujucore.git.selection import CONCLUDED_BY_A_COMMIT, CommitChange, CommitSelection
from jujucore.jobs import Job
from jujucore.messages import clipped, size_in_words, some_of, well_formed
from jujucore.text.diffs import quoted, unified
from jujucore.text.encodings import form_of
from jujucore.text.git_forms import c_quoted
from jujucore.wire import Warnings

# The commit is built in an index of its own: `git commit --only` would read each path from the disk
# again, also through a link. The real index stays locked meanwhile, as it does for git, and is
# replaced only after a commit. `command -p` passes over the project's own programs.
_SCRIPT: Final = r"""
cd {top} && index=$(git rev-parse --path-format=absolute --git-path index) || exit 1
(set -C; : >"$index.lock") 2>/dev/null || exit 71
export GIT_INDEX_FILE="$index.juju"
clear() {{ command -p rm -f "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock" "$@"; }}
copy() {{ clear && {{ [ ! -e "$index" ] || command -p cp -p "$index" "$GIT_INDEX_FILE"; }}; }}
trap 'clear "$index.lock"' EXIT
trap 'exit 1' HUP INT TERM
[ "$(git rev-parse --quiet --verify HEAD)" = {head} ] || exit 72
for name in {unfinished}; do {is_kept} && exit 72; done
copy && git read-tree --reset {base} &&
    {known} | git update-index --index-info &&
    {from_disk} | git update-index --add --stdin || exit 1
git diff-index --cached --quiet --ignore-submodules=none {base} -- && exit 73
# Its own output is a status, which names secret and outside files; the hooks' is on stderr.
# A clean-up would take what only the real index holds for rubbish.
git -c gc.auto=0 -c maintenance.auto=false commit --quiet --cleanup=whitespace \
    --message={message} >/dev/null || exit 1
git rev-parse HEAD
copy && {{
    {restored}
    git -c core.quotePath=true diff-tree -r --ignore-submodules=none {base} HEAD -- |
        command -p sed 's/^:[0-7]* \([0-7]*\) [0-9a-f]* \([0-9a-f]*\) [A-Z]/\1 \2/'
}} | git update-index --index-info || exit 1
git update-index -q --unmerged --refresh >/dev/null
command -p mv -f "$GIT_INDEX_FILE" "$index"
"""
_IS_FILE: Final = '[ -e "${index%/*}/$name" ]'
_IS_REF: Final = 'git rev-parse --quiet --verify "$name" >/dev/null'
_REFUSALS: Final[dict[int | None, tuple[ErrorCode, str, str]]] = {
    71: (
        ErrorCode.BUSY,
        "Git's index could not be locked.",
        "Try again. If no git is at work, the owner can remove index.lock.",
    ),
    72: (
        ErrorCode.FILE_CHANGED,
        "The repository changed while the commit was being prepared.",
        "Commit again.",
    ),
    73: (
        ErrorCode.INVALID_INPUT,
        "Those paths have not changed since the last commit.",
        "See git_diff.",
    ),
}

_NEW_FILES_BYTES: Final = 1 << 20


@attrs.frozen
class Committed:
    #: None while the hooks are still running.
    hash: str | None
    #: Those that the commit changes; until there is one, those that it is to change.
    paths: tuple[str, ...]
    job_id: str
    sandbox: str
    #: Of what the hooks changed.
    changeset_id: str | None = None
    warnings: Warnings = ()


def script(checkout: Checkout, selection: CommitSelection, message: str) -> str:
    """Write a script that commits and prints the new id, or else leaves the index as it was."""
    base, changes = selection.head or checkout.empty_tree(), selection.changes

    def name(change: CommitChange) -> str:
        return c_quoted(checkout.to_top(change.path))

    def entry(change: CommitChange, held: str | None) -> str:
        return f"{held or '0 ' + '0' * len(base)}\t{name(change)}"

    git = f'git() {{ {shlex.quote(checkout.program.path)} "$@"; }}'
    return git + _SCRIPT.format(
        top="../" * len(paths.names_of(checkout.prefix)) or ".",
        head=shlex.quote(selection.head or ""),
        base=base,
        unfinished=" ".join(CONCLUDED_BY_A_COMMIT),
        is_kept=_IS_REF if checkout.repository.has_reftable else _IS_FILE,
        known=_printed(entry(c, c.after) for c in changes if not c.from_disk),
        from_disk=_printed(name(c) for c in changes if c.from_disk),
        restored=_printed(entry(c, None if c.letter == "D" else c.before) for c in changes),
        message=shlex.quote(message),
    )


def _printed(lines: Iterable[str]) -> str:
    """Return a command that prints the lines, which may be too many for a program's arguments."""
    words = shlex.join(lines)
    return f"printf '%s\\n' {words}" if words else ":"


def outcome(checkout: Checkout, job: Job, selection: CommitSelection) -> Committed:
    chosen = tuple(change.path for change in selection.changes)
    warnings = [*selection.warnings, *job.warnings]
    if not job.status.is_final:
        warnings.append("The hooks are still running; job_wait follows them.")
        return Committed(None, chosen, job.job_id, job.sandbox, job.changeset_id, tuple(warnings))
    made = re.search(r"^[0-9a-f]{40,}$", job.stdout, re.MULTILINE)
    if made is None:
        raise _refusal(job)
    options = ["-r", "-z", "--name-only", "--ignore-submodules=none"]
    listed = checkout.names(
        ["diff-tree", *options, selection.head or checkout.empty_tree(), made[0], "--"]
    )
    held = [checkout.from_top(name) for name in listed]
    expected = set(chosen)
    if added := [path or "a secret or outside file" for path in held if path not in expected]:
        warnings.append(f"TELL THE OWNER: a hook added to the commit: {some_of(added)}.")
    if not job.succeeded:
        warnings.append("The index could not be brought up to date; `git reset` does that.")
    changed = tuple(sorted(filter(None, held)))
    return Committed(made[0], changed, job.job_id, job.sandbox, job.changeset_id, tuple(warnings))


def _refusal(job: Job) -> JujuError:
    said = job.stderr.strip()
    said = said if len(said) < 4000 else f"{clipped(said, 1000)}\n{said[-3000:]}"
    code, message, recovery = _REFUSALS.get(job.exit_code) or (
        ErrorCode.INVALID_INPUT,
        f"Git or a hook refused the commit ({job.status}):\n{said}",
        "Mend what it names, and commit again.",
    )
    return JujuError(
        code,
        " ".join([message, *job.warnings]),
        recovery=recovery,
        detail={"jobId": job.job_id, "changesetId": job.changeset_id},
    )


def preview(checkout: Checkout, selection: CommitSelection) -> str:
    parts = [f"{change.letter} {quoted(change.path)}\n" for change in selection.changes]
    base = selection.head or checkout.empty_tree()
    parts.append(patch(checkout, ["diff", base], selection.wanted, of_disk=True).diff)
    room = _NEW_FILES_BYTES
    for path in (change.path for change in selection.changes if change.untracked):
        parts.append(_new_file(checkout.fs, path, room))
        room -= len(parts[-1])
    return well_formed("".join(parts))


def _new_file(fs: WorkspaceFS, path: str, room: int) -> str:
    """Show an untracked file, which git's own diff passes over."""
    try:
        stat = fs.peek(path)
        if stat and stat.kind is Kind.SYMLINK:
            parent, name = paths.split(path)
            with os_errors("read a link"), fs.folder(parent) as folder:
                target = os.fsdecode(fs.disk.read_link(folder.handle, name))
            return f"{quoted(path)} is a link to {quoted(target)}\n"
        if stat and stat.size > room:
            return (
                f"{quoted(path)} is not shown: at {size_in_words(stat.size)} it does not fit"
                " here.\n"
            )
        raw = fs.read_bytes(path)
        return unified("", form_of(path, raw).decode(raw), None, path)
    except JujuError:
        return f"{quoted(path)} is not shown: it cannot be read as text.\n"
