"""The visible tree at one time, as a value."""

from bisect import bisect_left
from functools import cached_property

import attrs

from jujucore.fs.disk import Kind, Stat
from jujucore.fs.paths import ROOT
from jujucore.fs.stat_cache import TIMESTAMP_GRAIN_NS
from jujucore.tree.walk import TreeEntry


def is_young(stat: Stat, seen_ns: int) -> bool:
    """Whether a file could be written again after it was seen, and keep its stat."""
    return stat.ctime_ns > seen_ns - TIMESTAMP_GRAIN_NS


@attrs.frozen(eq=False)
class TreeSnapshot:
    #: All that is visible, folders too.
    stats: dict[str, Stat] = attrs.Factory(dict)
    #: For all but folders, a number that is new whenever the entry may have changed.
    revisions: dict[str, int] = attrs.Factory(dict)
    #: The topmost of what is ignored, tool caches aside.
    ignored: tuple[TreeEntry, ...] = ()
    #: What is secret or protected, which no result may name.
    hidden: tuple[TreeEntry, ...] = ()
    #: Folders that could not be read, or lie too deep.
    unread: tuple[str, ...] = ()
    #: False if folders are missing from it, because of a limit.
    is_whole: bool = True
    _by_ending: dict[tuple[str, ...], list[str]] = attrs.field(factory=dict, init=False)

    @cached_property
    def files(self) -> list[str]:
        """The paths of the regular files, sorted."""
        return sorted([path for path, stat in self.stats.items() if stat.kind is Kind.FILE])

    @cached_property
    def links(self) -> list[str]:
        """The paths of the symbolic links, sorted."""
        return sorted([path for path, stat in self.stats.items() if stat.kind is Kind.SYMLINK])

    @cached_property
    def size(self) -> int:
        return sum([stat.size for stat in self.stats.values()])

    def ending_in(self, endings: tuple[str, ...]) -> list[str]:
        if endings not in self._by_ending:
            self._by_ending[endings] = [path for path in self.stats if path.endswith(endings)]
        return self._by_ending[endings]

    def files_in(self, folder: str, start: str = "") -> list[str]:
        """The files below a folder, from the path `start` on."""
        lead = "" if folder == ROOT else f"{folder}/"
        end = bisect_left(self.files, f"{folder}0") if lead else None  # "0" follows "/".
        return self.files[bisect_left(self.files, max(lead, start)) : end]

    def changed_since(self, earlier: "TreeSnapshot") -> set[str]:
        """The files and links that were added, removed or possibly written since `earlier`."""
        if earlier is self:
            return set()
        return {path for path, _ in self.revisions.items() ^ earlier.revisions.items()}

    def differences(self, earlier: "TreeSnapshot") -> set[str]:
        """The paths that `changed_since` gives, plus the folders that changed."""
        if earlier is self:
            return set()
        with_new_stats = {path for path, _ in self.stats.items() ^ earlier.stats.items()}
        return self.changed_since(earlier) | with_new_stats
