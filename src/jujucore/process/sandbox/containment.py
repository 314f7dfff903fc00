"""What a command that runs unasked must leave as it is, since no rewind would mend it."""

from collections import Counter
from collections.abc import Collection, Iterable
from glob import escape, glob
from typing import Final

from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.process.sandbox import places
from jujucore.process.sandbox.confinement import ConfinementBuilder, Permission
from jujucore.process.sandbox.symlinks import folders_above, resolve_all

# Each costs a mount and a descriptor at every start.
_MOST_MOUNTS: Final = 200
# A linked worktree's history has the shared objects and refs, and none of these.
_OF_OTHER_WORKTREES: Final = ("HEAD", "index", "modules", "worktrees/*")


def keep_past_quota(
    table: ConfinementBuilder, fs: WorkspaceFS, files: Collection[str], *, can_mount: bool
) -> None:
    """Make read-only the files of which the timeline has no copy, and other worktrees' state."""
    linked, kept = fs.linked_git, []

    def on_disk(path: str) -> str:
        if linked and paths.is_within(path, paths.LINKED_GIT):
            return str(linked.shared / paths.below(path, paths.LINKED_GIT))
        return str(fs.root / path)

    if linked:
        found = (glob(f"{escape(str(linked.shared))}/{name}") for name in _OF_OTHER_WORKTREES)
        kept += [path for each in found for path in each if path != on_disk(linked.own)]
    table.past_quota = [on_disk(path) for path in covering(files)]
    real = [place.real for place in resolve_all([*kept, *table.past_quota]) if not place.links]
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
