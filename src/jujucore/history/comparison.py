"""What differs between two points, as a list of paths and as a patch that `git apply` takes."""

import base64
import math
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Final

from jujucore.edits.steps import INSTALLED_FOLDER, FileStep, Node
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.history import git_files
from jujucore.history.activities import Cause
from jujucore.history.journal import ChangesetRecord
from jujucore.history.own_changes import OwnChanges
from jujucore.history.results import Op, PathChange, TimelineDiff
from jujucore.history.reversals import Reversal
from jujucore.history.stored import History
from jujucore.messages import some_of
from jujucore.policy import OWNER
from jujucore.text.diffs import unified
from jujucore.text.git_forms import c_quoted, git_blob_id
from jujucore.tree.areas import Area

_BYTES_IN_A_LINE: Final = 52


class Comparison:
    def __init__(
        self, fs: WorkspaceFS, history: History, count: git_files.CountCommits, seq: int
    ) -> None:
        """`seq` is of either point, as it tells how the files are that do not differ."""
        self._unchanged = partial(history.node_at, seq)
        self._rules, self._limits = fs.rules, fs.limits
        self._history = history
        self._count = count

    def paths(
        self, steps: Sequence[FileStep], authors: Mapping[str, str] | None = None
    ) -> list[PathChange]:
        """One entry for each path, and one for all of a repository's own files."""
        authors = authors or {}
        implied = paths.all_parents(step.path for step in steps)
        found, in_git = [], []
        for step in steps:
            is_folder = all(node.is_folder for node in (step.before, step.after) if node)
            if step.area is Area.GIT:
                in_git.append(step)
            elif not (step.carried or (is_folder and step.path in implied and not _is_chmod(step))):
                by, kind = authors.get(step.path), (step.after or step.before or _NOTHING).kind
                found.append(
                    PathChange(
                        step.path,
                        _op(step),
                        self._area(step),
                        type=kind,
                        by=by,
                        summary=self._kept_until(step),
                    )
                )
        for git, own in git_files.by_repository(in_git).items():
            words = git_files.in_words(self._history, git, own, self._unchanged, self._count)
            op = next((_op(step) for step in own if step.path == git), Op.MODIFY)
            by = ", ".join(sorted({authors[s.path] for s in own if s.path in authors})) or None
            summary = "; ".join(words)
            found.append(
                PathChange(
                    git_files.shown(git), op, Area.GIT, type=Kind.DIRECTORY, by=by, summary=summary
                )
            )
        return sorted(found, key=lambda change: change.path)

    def taken_back(self, reversal: Reversal) -> tuple[PathChange, ...]:
        """What an undo or a rewind does to each path, and whose work that takes back."""
        return tuple(self.paths(reversal.steps, authors_of(reversal)))

    def diff(
        self,
        changes: OwnChanges,
        chosen: Collection[str],
        *,
        binary: bool,
        whole: bool = False,
    ) -> TimelineDiff:
        """Ignored files are patched only if `chosen` names them, and secrets never.

        Without `binary`, a file that is not UTF-8 text is only named, as it could not be masked.
        Unless it is to be `whole`, the patch ends at the limit diffBytes.
        """
        steps = changes.steps
        by_path = {step.path: step for step in steps}
        room = math.inf if whole else self._limits.diff_bytes
        files, named, patches, unshown = [], [], [], []
        for change in self.paths(steps):
            is_asked = any(paths.is_within(change.path, each) for each in chosen)
            is_shown = change.kind is Area.FILE or (change.kind is Area.IGNORED and is_asked)
            step = by_path[change.path] if is_shown and room > 0 else None
            if not is_shown:
                words = change.summary or f"{change.op} ({change.kind})"
                named.append(f"# {_quoted(change.path)}: {words}\n")
            elif not step or (patch := self._patch(step, changes, binary)) is None:
                unshown.append(change.path)
            else:
                patches.append(patch)
                room -= len(patch)
                change = change.with_lines_of(patch)
            files.append(change)
        warnings = []
        if unshown:
            warnings.append(
                "These files are not in the patch, as they are too large or no longer stored:"
                f" {some_of(unshown)}."
            )
        if mixed := [file.path for file in files if file.path in changes.mixed]:
            warnings.append(
                "The patch also holds what somebody else changed in these files during the turn,"
                f" as the two cannot be told apart: {some_of(mixed)}."
            )
        return TimelineDiff(tuple(files), "".join(named + patches), tuple(warnings))

    def _kept_until(self, step: FileStep) -> str | None:
        """Say how long the link to a file past the quota lasts, now that the file is gone."""
        if not (step.before and step.before.is_known_by_stat and step.after is None):
            return None
        if (path := self._history.large_files.path_of(step.before)) is None:
            return "past the quota, and no longer kept"
        found = path.stat()
        if found.st_nlink > 1:
            return None
        until = date.fromtimestamp(found.st_ctime) + timedelta(days=self._limits.history_days)
        return f"past the quota, and kept until {until} unless the disk runs short"

    def _area(self, step: FileStep) -> Area:
        """A file that has become secret since it was recorded is secret in the past too."""
        if INSTALLED_FOLDER in (step.before, step.after):
            return Area.IGNORED
        return step.area if self._rules.allows(step.path) else Area.SECRET

    def _patch(self, step: FileStep, changes: OwnChanges, binary: bool) -> str | None:
        before, after = (None if not n or n.is_folder else n for n in (step.before, step.after))
        if any(
            n and (n.is_known_by_stat or n.size > self._limits.file_bytes) for n in (before, after)
        ):
            return None
        try:
            old, new = (changes.read(n.hash) if n else b"" for n in (before, after))
        except JujuError as error:
            if error.code is not ErrorCode.STORE_ERROR:
                raise
            return None
        if before and after and before.kind is not after.kind:
            gone = _file_patch(step.path, before, None, old, b"", binary)
            return gone + _file_patch(step.path, None, after, b"", new, binary)
        return _file_patch(step.path, before, after, old, new, binary) if before or after else ""


_NOTHING: Final = Node(Kind.FILE)


def authors_of(reversal: Reversal) -> dict[str, str]:
    """For each path, whose work on it is taken back."""
    return {
        path: ", ".join(dict.fromkeys(map(_author, records)))
        for path, records in reversal.authors.items()
    }


def _author(record: ChangesetRecord) -> str:
    origin = record.origin
    if origin is None:
        return record.principal
    if origin.cause is Cause.COMMAND and origin.principal == OWNER.name:
        return "owner's command"
    return "background" if origin.cause is Cause.BACKGROUND else origin.author


def _op(step: FileStep) -> Op:
    return Op.CREATE if step.before is None else Op.DELETE if step.after is None else Op.MODIFY


def _is_chmod(step: FileStep) -> bool:
    return step.before is not None and step.after is not None


def _file_patch(
    path: str, before: Node | None, after: Node | None, old: bytes, new: bytes, binary: bool
) -> str:
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    modes = [_mode(node) for node in (before, after) if node]
    header = f"diff --git {a} {b}\n"
    if before is None or after is None:
        header += f"{'new' if after else 'deleted'} file mode {modes[0]}\n"
    elif modes[0] != modes[1]:
        header += f"old mode {modes[0]}\nnew mode {modes[1]}\n"
    elif old == new:
        return ""  # Git knows no other part of a mode.
    if old == new:
        return header
    a, b = a if before else "/dev/null", b if after else "/dev/null"
    if (texts := _texts(old, new)) is not None:
        hunks = unified(*texts, "", "").split("\n", 2)[2]
        # Git ends a name that holds a space with a tab.
        tab = "\t" if " " in path else ""
        return f"{header}--- {a}{tab if before else ''}\n+++ {b}{tab if after else ''}\n{hunks}"
    if not binary:
        return f"{header}Binary files {a} and {b} differ\n"
    ids = [git_blob_id(raw) if node else "0" * 40 for node, raw in ((before, old), (after, new))]
    literals = "".join((*_literal(new), *_literal(old)))
    return f"{header}index {ids[0]}..{ids[1]}\nGIT binary patch\n{literals}"


def _texts(old: bytes, new: bytes) -> tuple[str, str] | None:
    try:
        return None if b"\0" in old or b"\0" in new else (old.decode(), new.decode())
    except UnicodeDecodeError:
        return None


def _mode(node: Node) -> str:
    return "120000" if node.kind is Kind.SYMLINK else "100755" if node.is_executable else "100644"


def _literal(raw: bytes) -> Iterator[str]:
    """A whole content in git's binary form: deflated, in lines of base 85 led by their length."""
    yield f"literal {len(raw)}\n"
    packed = zlib.compress(raw)
    for at in range(0, len(packed), _BYTES_IN_A_LINE):
        size = len(line := packed[at : at + _BYTES_IN_A_LINE])
        lead = chr(ord("A") + size - 1 if size <= 26 else ord("a") + size - 27)
        yield f"{lead}{base64.b85encode(line, pad=True).decode()}\n"
    yield "\n"


def _quoted(name: str) -> str:
    """The name as git writes it, which is as a C string if it is unusual."""
    if name.isprintable() and not ('"' in name or "\\" in name):
        return name
    return c_quoted(name)
