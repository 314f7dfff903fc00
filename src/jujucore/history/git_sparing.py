"""What a restore leaves alone in a repository: its objects, and the other worktrees' branches."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from jujucore.edits.steps import FileStep, Node
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.by_path import read_plain
from jujucore.history import git_files
from jujucore.history.stored import History
from jujucore.ids import hash_of
from jujucore.tree.areas import Area


class Sparing:
    def __init__(self, fs: WorkspaceFS, history: History) -> None:
        #: The contents of the refs that are written anew, by hash.
        self.contents: dict[str, bytes] = {}
        self._fs = fs
        self._history = history
        self._head = history.head()[0]

    def of(self, goals: Sequence[FileStep]) -> Iterator[FileStep]:
        """The goals that may be reached. A repository that comes or goes whole spares nothing."""
        by_git = defaultdict[str, dict[str, FileStep]](dict)
        for goal in goals:
            git, name = git_files.split(goal.path) if goal.area is Area.GIT else ("", goal.path)
            by_git[git][name] = goal
        # A submodule's git folder is an entry of the one above it, and so not among its own.
        whole = {goal.path for goal in goals if goal.adds or goal.removes}
        for git, own in by_git.items():
            is_outside, linked = git == paths.LINKED_GIT, self._fs.linked_git
            if is_outside and linked and linked.own == git:
                # Nothing outside the root is removed whole.
                yield from () if git in whole else self._in_repository(git, own)
            elif is_outside:
                yield from self._in_linked(own)
            elif not git or git in whole:
                yield from own.values()
            else:
                yield from self._in_repository(git, own)

    def _in_repository(self, git: str, goals: dict[str, FileStep]) -> Iterator[FileStep]:
        known = self._head.stamps.get(f"{git}/worktrees", ())
        worktrees = [name for name in known if not self._is_inside(f"{git}/worktrees/{name}")]
        inside = {f"worktrees/{name}" for name in known if name not in worktrees}
        heads = (self._read(self._head.node(f"{git}/worktrees/{name}/HEAD")) for name in worktrees)
        # A branch that was deleted under another worktree is better brought back.
        busy = {ref: now for ref in map(_branch, heads) if (now := self._commit(git, ref, {}))}
        for name, goal in goals.items():
            if name.removeprefix("logs/") in busy:
                continue
            is_object = git_files.is_object(goal) and goal.after is None
            is_others = name.startswith("worktrees") and not any(
                paths.is_within(name, each) or (name == "worktrees" and not worktrees)
                for each in inside
            )
            if not (goal.before and (is_object or is_others)):
                yield goal
        if "packed-refs" in goals:
            for ref, commit in busy.items():
                yield from self._pinned(git, ref, commit)

    def _is_inside(self, folder: str) -> bool:
        """Whether this git folder's worktree lies in the root, and so goes back with the rest."""
        named = os.fsdecode(self._read(self._head.node(f"{folder}/gitdir")).strip())
        where = Path(os.path.normpath(self._fs.root / folder / named))
        return bool(named) and where.is_relative_to(self._fs.root)

    def _in_linked(self, goals: dict[str, FileStep]) -> Iterator[FileStep]:
        """Only its own files and branches go back, and any ref or object that has been deleted."""
        git, linked = paths.LINKED_GIT, self._fs.linked_git
        if linked is None or not linked.shared.is_dir():
            return
        own = git_files.split(linked.own)[1]
        head = goals.get(f"{own}/HEAD")
        nodes = (head.before, head.after) if head else [self._head.node(f"{linked.own}/HEAD")]
        heads = [linked.shared / "HEAD", *linked.shared.glob("worktrees/*/HEAD")]
        busy = {_branch(read_plain(each)) for each in heads if each != linked.shared / own / "HEAD"}
        branches = {_branch(self._read(node)) for node in nodes} - busy
        packed = [git_files.packed_refs(self._read(n)) for n in _sides(goals.get("packed-refs"))]
        loose = {
            name for name, goal in goals.items() if name.startswith("refs/") and _is_file(goal)
        }
        refs = loose.union(*packed)
        wanted = {ref for ref in refs if ref in branches or not self._commit(git, ref, {})}
        for name, goal in goals.items():
            is_its_log = name.startswith("logs/") and name.removeprefix("logs/") in wanted
            if (
                paths.is_within(name, own)
                or is_its_log
                or (git_files.is_object(goal) and goal.adds)
            ):
                yield goal
        for ref in sorted(wanted):
            if commit := self._commit(git, ref, goals):
                yield from self._pinned(git, ref, commit)
            elif ref in goals:
                yield goals[ref]

    def _commit(self, git: str, ref: str, goals: dict[str, FileStep]) -> str:
        """Where a ref leads once the goals are reached, or nothing if it does not exist then."""
        loose, packed = (
            self._read(goals[name].after if name in goals else self._head.node(f"{git}/{name}"))
            for name in (ref, "packed-refs")
        )
        return loose.decode(errors="replace").strip() or git_files.packed_refs(packed).get(ref, "")

    def _pinned(self, git: str, ref: str, commit: str) -> Iterator[FileStep]:
        """A ref's own file counts for more than `packed-refs`, which other branches share."""
        content, now = f"{commit}\n".encode(), self._head.node(f"{git}/{ref}")
        node = Node(Kind.FILE, hash_of(content), len(content), now.meta if now else None)
        self.contents[node.hash] = content
        if node != now and ref.startswith("refs/") and ".." not in ref.split("/"):
            yield attrs.evolve(FileStep(f"{git}/{ref}", now, node), area=Area.GIT)

    def _read(self, node: Node | None) -> bytes:
        return git_files.read(self._history, node)


def _branch(head: bytes) -> str:
    return head.decode(errors="replace").removeprefix("ref: ").strip()


def _sides(step: FileStep | None) -> tuple[Node | None, ...]:
    return (step.before, step.after) if step else ()


def _is_file(step: FileStep) -> bool:
    return any(node and node.is_hashed for node in _sides(step))
