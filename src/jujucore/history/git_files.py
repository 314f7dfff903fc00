"""What the timeline has to know about the files in a `.git`, which it records like any others."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Final, TypeAlias

from jujucore.edits.steps import FileStep, Node
from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.git.index import staged_entries
from jujucore.history.stored import History
from jujucore.messages import counted
from jujucore.tree.areas import Area

#: For a repository's folder and two commits, how many commits only each has, if git can tell.
CountCommits: TypeAlias = Callable[[str, str, str], tuple[int, int] | None]

_PARTS: Final = re.compile(
    r"(?P<git>(?:(?:.*/)?\.git|\.juju-cs_git)(?:/modules/.+?(?=/(?:objects|refs|logs|hooks|info|lfs|modules)(?:/|$)"
    r"|/(?:[A-Z_]*(?:HEAD|MSG)|index|config|packed-refs|description|shallow)$))*)(?:/(?P<name>.*))?",
    re.DOTALL,
)
_OBJECTS: Final = re.compile(r"(?:lfs/)?objects(?:/|$)")
# Git adds to these with every command, and they say nothing of what the repository is now.
_NOTES: Final = re.compile(r"logs/(?!refs/stash)|[A-Z]*(?:ORIG_HEAD|FETCH_HEAD|EDITMSG)$|gc\.")
_STARTS_PROGRAMS: Final = re.compile(r"(?:^|/)(?:hooks/|config(?:\.worktree)?$|commondir$)")
_UNDER_WAY: Final = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
_COMMIT_IN_LOG: Final = re.compile(rb"[^\t]*\tcommit(?: \((?:initial|merge)\))?:.*")


def split(path: str) -> tuple[str, str]:
    """The git folder that a path lies in, and the rest of the path."""
    found = _PARTS.fullmatch(path)
    return (found["git"], found["name"] or "") if found else ("", path)


def by_repository(steps: Sequence[FileStep]) -> dict[str, list[FileStep]]:
    """The steps of each git folder, with that of the folder itself, also for a submodule's."""
    found: dict[str, list[FileStep]] = {split(step.path)[0]: [] for step in steps}
    for step in steps:
        found[step.path if step.path in found else split(step.path)[0]].append(step)
    return {git: own for git, own in found.items() if own}


def shown(git: str) -> str:
    return ".git" if git == paths.LINKED_GIT else git


def _in_own_words(path: str) -> str:
    """A file's name in its git folder. A linked worktree's own files go by their usual names."""
    git, name = split(path)
    return re.sub(r"^worktrees/[^/]+/", "", name) if git == paths.LINKED_GIT else name


def is_object(step: FileStep) -> bool:
    return step.area is Area.GIT and bool(_OBJECTS.match(split(step.path)[1]))


def is_bookkeeping(step: FileStep) -> bool:
    """Whether a later change to this file need not hold up an undo."""
    return is_object(step) or (
        step.area is Area.GIT and bool(_NOTES.match(_in_own_words(step.path)))
    )


def switched(history: History, step: FileStep) -> list[str]:
    """If the step turns HEAD, the paths of the branches that it leaves and reaches."""
    if step.area is not Area.GIT or _in_own_words(step.path) != "HEAD":
        return []
    heads = (read(history, node).decode(errors="replace") for node in (step.before, step.after))
    refs = (head.removeprefix("ref: ").strip() for head in heads if head.startswith("ref: "))
    return [f"{split(step.path)[0]}/{ref}" for ref in refs]


def only_takes_notes(step: FileStep) -> bool:
    """Whether git has only noted something, as a `git reset` with nothing to reset does."""
    name = _in_own_words(step.path)
    if step.after is None or not _NOTES.match(name):
        return False
    return not (name.startswith("logs/") and step.before and step.before.size >= step.after.size)


def starts_programs(step: FileStep) -> bool:
    """Whether this writes a hook, or settings that can name a program."""
    if step.area is not Area.GIT or step.after is None or step.after.is_folder:
        return False
    name = split(step.path)[1]
    return not name or (bool(_STARTS_PROGRAMS.search(name)) and not name.endswith(".sample"))


def is_same_index(history: History, step: FileStep) -> bool:
    """Whether git has only refreshed its index, as `git status` does."""
    if not (step.path.endswith("/index") and step.before and step.after):
        return False
    old, new = (staged_entries(read(history, node)) for node in (step.before, step.after))
    return old is not None and old == new


def only_adds_commits(history: History, steps: Sequence[FileStep]) -> bool:
    """Whether these steps in git's files are those of `git commit`, by what its log has gained."""
    logs = [step for step in steps if _in_own_words(step.path) == "logs/HEAD"]
    if not logs or any(step.after is None for step in steps):
        return False
    for step in logs:
        old, new = read(history, step.before), read(history, step.after)
        added = new.removeprefix(old).strip().split(b"\n")
        if not (new.startswith(old) and all(map(_COMMIT_IN_LOG.fullmatch, added))):
            return False
    return not any(map(starts_programs, steps))


def in_words(
    history: History,
    git: str,
    steps: Sequence[FileStep],
    unchanged: Callable[[str], Node | None],
    count: CountCommits,
) -> list[str]:
    """Say what one repository's steps do. `unchanged` gives the files that they leave alone."""
    by_name = {_in_own_words(step.path): step for step in steps}
    if whole := next((s for s in steps if s.path == git and (s.adds or s.removes)), None):
        return ["the repository was deleted" if whole.removes else "the repository was made"]

    def sides(name: str) -> list[bytes]:
        step = by_name.get(name)
        nodes = (step.before, step.after) if step else [unchanged(f"{git}/{name}")] * 2
        return [read(history, node) for node in nodes]

    said, packed = [], [packed_refs(raw) for raw in sides("packed-refs")]
    files = (
        name for name, s in by_name.items() if any(n and n.is_hashed for n in (s.before, s.after))
    )
    loose = {name for name in files if name.startswith("refs/")}
    for ref in sorted({*loose, *(name for name, _ in packed[0].items() ^ packed[1].items())}):
        old, new = (
            raw.decode(errors="replace").strip() or refs.get(ref, "")
            for raw, refs in zip(sides(ref), packed, strict=True)
        )
        if old != new and ref != "refs/stash":
            said.append(_moved(ref, old, new, lambda a, b: count(shown(git), a, b)))
    if "HEAD" in by_name:
        old, new = (_short(raw.decode(errors="replace").strip()) for raw in sides("HEAD"))
        said.append(f"HEAD went from {old} to {new}")
    for name, work in _UNDER_WAY.items():
        if (step := by_name.get(name)) and (step.adds or step.removes):
            said.append(f"{work} is {'now' if step.adds else 'no longer'} under way")
    had, has = (raw.count(b"\n") for raw in sides("logs/refs/stash"))
    if had != has:
        said.append(f"the number of stashes went from {had} to {has}")
    for name, words in (("index", "the index changed"), ("config", "the settings changed")):
        if name in by_name:
            said.append(words)
    if any(name.startswith("hooks/") for name in by_name):
        said.append("the hooks changed")
    return said or ["git's own files changed"]


def _moved(
    ref: str, old: str, new: str, count: Callable[[str, str], tuple[int, int] | None]
) -> str:
    name = _short(ref)
    if not (old and new):
        return f"{name} was deleted" if old else f"{name} was made"
    match count(old, new):
        case (0, gained):
            return f"{name} moved ahead {counted(gained, 'commit')}"
        case (lost, 0):
            return f"{name} moved back {counted(lost, 'commit')}"
        case (lost, gained):
            return f"{name} lost {counted(lost, 'commit')} and gained {gained}"
    return f"{name} moved from {_short(old)} to {_short(new)}"


def _short(name: str) -> str:
    if re.fullmatch(r"[0-9a-f]{40,}", name):
        return name[:7]
    return re.sub(r"^(?:ref: )?refs/(?:heads/|remotes/)?", "", name) or "nothing"


def packed_refs(raw: bytes) -> dict[str, str]:
    found = re.findall(r"(?m)^([0-9a-f]{40,}) (.+)$", raw.decode(errors="replace"))
    return {name: commit for commit, name in found}


def read(history: History, node: Node | None) -> bytes:
    """A file's stored bytes, or none if they are no longer stored."""
    with suppress(JujuError):
        return history.blobs.read(node.hash) if node and node.is_hashed else b""
    return b""
