"""`Tree`: which visible files exist, and which changed since a snapshot. Nothing else walks."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

import attrs

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.disk import Stat
from jujucore.fs.paths import ROOT
from jujucore.fs.workspace_fs import WorkspaceFS
from jujucore.secrets import Secrets
from jujucore.secrets.masking import MaskedView
from jujucore.tree.mirror import Mirror
from jujucore.tree.past_secrets import PastSecrets
from jujucore.tree.secret_files import SecretFiles
from jujucore.tree.snapshot import TreeSnapshot
from jujucore.tree.walk import Walk


@attrs.frozen
class Survey:
    """A snapshot, together with the secret files and repositories that it leaves out."""

    snapshot: TreeSnapshot
    #: Also those inside ignored folders, unless a tool made these.
    secrets: tuple[str, ...]
    #: Each `.git`, be it a folder or a file.
    repositories: tuple[str, ...]
    #: False if it stopped at a limit.
    is_whole: bool

    @property
    def stats(self) -> Mapping[str, Stat]:
        return self.snapshot.stats


def stamp_of(stat: Stat) -> str:
    return f"{stat.inode}:{stat.size}:{stat.mtime_ns}:{stat.ctime_ns}"


class Tree:
    def __init__(
        self,
        fs: WorkspaceFS,
        *,
        watch: bool = True,
        secrets: Secrets | None = None,
        past: PastSecrets | None = None,
    ) -> None:
        """`secrets` are masked in addition to those that the workspace's files hold."""
        self._fs = fs
        self._mirror = Mirror(fs, watch=watch)
        self._secret_files = SecretFiles(fs, self._mirror, secrets or Secrets())
        self._past = past
        self._joined = lru_cache(maxsize=1)(Secrets.__or__)
        self._is_too_large = False
        fs.hidden_files = self._secret_files.identities

    def close(self) -> None:
        self._mirror.close()

    @property
    def is_watched(self) -> bool:
        """Whether the system tells of changes, so that a snapshot needs no scan."""
        return self._mirror.is_watched

    def walk(
        self,
        folder: str = ROOT,
        *,
        include_ignored: bool = False,
        enter: Callable[[str], bool] = lambda _: True,
        start: str = "",
    ) -> Walk:
        """The visible entries below a located `folder`, from the key `start` on.

        Only folders that `enter` accepts are entered. Naming an ignored folder shows all of it,
        but for what a repository inside it ignores.
        """
        return Walk(self._fs, self._fs.rules, folder, include_ignored, enter, start)

    def is_ignored(self, file: str) -> bool:
        folder, name = paths.split(file)
        return self.walk(folder).leaves_out(name)

    def symlinks(self) -> list[str]:
        """The symbolic links outside ignored folders. They are as current as the secrets."""
        self._secret_files.refresh()
        return self._mirror.symlinks()

    def snapshot(self) -> TreeSnapshot:
        """The tree with every finished write. It is the same object while nothing changes."""
        return self._mirror.now(self._fs.limits.scan_ms / 1000)

    def rescan(self) -> None:
        """Make the next snapshot look at every file. inotify misses some writes, as by mmap."""
        self._mirror.distrust_events()

    def snapshot_with(self, folder: str) -> TreeSnapshot | None:
        """A complete snapshot that holds this folder, or None if a walk would cost less."""
        if self._is_too_large or not (folder == ROOT or self.is_watched):
            return None
        if self._mirror.is_due_for_a_scan:
            self.rescan()
        now = self.snapshot()
        self._is_too_large = not now.is_whole
        return now if now.is_whole and (folder == ROOT or folder in now.stats) else None

    def survey(self) -> Survey:
        """Survey the tree, within the limits checkpointFiles and checkpointMs."""
        limits = self._fs.limits
        now = self._mirror.now(limits.checkpoint_ms / 1000)
        is_whole = now.is_whole and len(now.stats) <= limits.checkpoint_files
        hidden, secrets, is_searched = self._secret_files.find(now.ignored, now.hidden)
        repositories = tuple(path for path, _ in hidden if paths.split(path)[1] == ".git")
        return Survey(now, tuple(secrets), repositories, is_whole and is_searched)

    def seen_secrets(self) -> Secrets:
        """What the secret files hold now, and what this process has seen them hold before."""
        return self._secret_files.values()

    def secrets(self) -> Secrets:
        """What every result masks: the secrets seen, and the keys of the last recorded versions."""
        keys = self._past.to_mask("newest_keys", self._fs) if self._past else Secrets()
        return self._joined(self.seen_secrets(), keys)

    def past_secrets(self) -> Secrets:
        """All that the secret files held when they were recorded. An old diff may hold that too."""
        return self._past.to_mask("all_values", self._fs) if self._past else Secrets()

    def masked_view(self) -> MaskedView:
        return MaskedView(self.secrets(), self._fs.rules.names.is_declared_public)

    def stat_all(self, found: Iterable[str]) -> dict[str, Stat]:
        """The current stats of these paths, visible or not, less those that cannot be reached."""
        stats = {}
        with self._fs.neighbours() as reach:
            for path in found:
                with suppress(OSError, JujuError):
                    folder, name = reach(path)
                    if stat := folder.stat(name):
                        stats[path] = stat
        return stats
