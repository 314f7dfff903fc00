"""What a command that runs unasked must leave as it is, since no rewind would mend it."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from glob import escape, glob
from typing import Final

from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.process.sandbox import places
from jujucore.process.sandbox.confinement import ConfinementBuilder, Permission
from jujucore.process.sandbox.symlinks import folders_above, resolve_all

# Each costs a mount and a descriptor at every start.
_MOST_MOUNTS: Final = 200
_OF_LINKED_WORKTREES: Final = ("worktrees/*",)
# A linked worktree's history has the shared objects and refs, and none of these.
_OF_OTHER_WORKTREES: Final = ("HEAD", "index", "modules", *_OF_LINKED_WORKTREES)
_INSTALLED: Final = re.compile(r"(?:.*?/)??(?:site-packages|node_modules)(?=/)")
_GIT_OBJECT: Final = re.compile(
    rf"(?:(?:.*/)?\.git|{re.escape(paths.LINKED_GIT)})/(?:modules/.*/)?objects/"
)


def keep_past_quota(
    table: ConfinementBuilder, fs: WorkspaceFS, files: Collection[str], *, can_mount: bool
) -> None:
    """Make read-only the files of which the timeline has no copy, and other worktrees' state."""
    kept = []
    if linked := fs.linked_git:
        own = _on_disk(fs, linked.own)
        # Under `--separate-git-dir`, this is the main worktree.
        names = _OF_LINKED_WORKTREES if own == str(linked.shared) else _OF_OTHER_WORKTREES
        found = (glob(f"{escape(str(linked.shared))}/{name}") for name in names)
        kept += [path for each in found for path in each if path != own]
    table.past_quota = [_on_disk(fs, path) for path in covering(files)]
    _keep(table, [*kept, *table.past_quota], can_mount=can_mount)


def keep_hard_linked(
    table: ConfinementBuilder,
    fs: WorkspaceFS,
    files: frozenset[str],
    *,
    can_mount: bool,
    is_git: bool,
) -> None:
    """Make read-only the files that have a name outside, where a write would show too."""
    cover, holders = _covering_links(files, is_git)
    table.hard_linked = [_on_disk(fs, path) for path in cover]
    # Tools keep their caches among the packages, as in node_modules/.vite.
    beside = (
        paths.join(folder, name)
        for folder in cover
        if paths.split(folder)[1] == "node_modules"
        for name in glob(".*", root_dir=fs.root / folder)
    )
    unlinked = resolve_all(fs.root / path for path in beside if path not in holders)
    caches = [p.real for p in unlinked if not p.links and os.path.isdir(p.real)]
    writable = [path for path in caches if table.at(path) is Permission.WRITE]
    _keep(table, table.hard_linked, can_mount=can_mount)
    table.give(Permission.WRITE, writable)


@lru_cache(maxsize=4)
def _covering_links(files: frozenset[str], is_git: bool) -> tuple[list[str], set[str]]:
    """Return what to mount, and all paths that are or hold such a file."""
    groups = defaultdict[str, list[str]](list)
    for path in files:
        # A local clone shares its objects. Git adds and removes those, and never writes in one.
        if not (is_git and _GIT_OBJECT.match(path)):
            installed = _INSTALLED.match(path)
            groups[installed[0] if installed else path].append(path)
    cover = covering([os.path.commonpath(group) or ROOT for group in groups.values()])
    return cover, {*files, *paths.all_parents(files)}


def _on_disk(fs: WorkspaceFS, path: str) -> str:
    if fs.linked_git and paths.is_within(path, paths.LINKED_GIT):
        return str(fs.linked_git.shared / paths.below(path, paths.LINKED_GIT))
    return str(fs.root / path)


def _keep(table: ConfinementBuilder, kept: Iterable[str], *, can_mount: bool) -> None:
    real = [place.real for place in resolve_all(kept) if not place.links]
    if not can_mount:
        # A rule goes by a path, so the folders on the way must not be renamed.
        above = {up for path in real for up in folders_above(path)}
        table.give(Permission.WRITE, [up for up in above if table.at(up) is Permission.WRITE])
    table.make_read_only(real)


def covering(files: Collection[str]) -> list[str]:
    """Return few enough paths to mount. The fullest folders stand for the files in them."""
    cover = set(files)
    if len({path.partition("/")[0] for path in cover}) > _MOST_MOUNTS:
        return [ROOT]
    while len(cover) > _MOST_MOUNTS:
        counts = Counter(up for path in cover for up in paths.parents(path) if up != ROOT)
        # The deepest folder that is enough by itself, or else the one that saves most.
        surplus = len(cover) - _MOST_MOUNTS
        folder = max(
            (up for up, count in counts.items() if count > 1),
            key=lambda up: (min(counts[up] - 1, surplus), up.count("/"), up),
        )
        cover = {folder, *(path for path in cover if not paths.is_within(path, folder))}
    return sorted(cover)


def keep_caches(
    table: ConfinementBuilder, caches: Iterable[str], temp: str, *, can_overlay: bool
) -> None:
    """Make the caches read-only, with a layer for writes that ends with the job if there can be."""
    shared = list(caches)
    table.give(Permission.READ, shared)
    table.shared_caches, table.has_overlays = shared, can_overlay
    private = places.BUILD_CACHES | ({} if can_overlay else places.CACHES_THAT_MUST_BE_WRITABLE)
    table.variables |= {name: f"{temp}/{folder}" for name, folder in private.items()}
