"""Finding and clearing away the temporary files of a changeset, whichever process made them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from jujucore.edits.steps import FileStep
from jujucore.errors import JujuError, os_errors
from jujucore.fs import Folder, Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.git.ignores import TOOL_FOLDERS
from jujucore.history.database_swap import clean_up_swaps, is_placeholder
from jujucore.history.live_files import by_main_file
from jujucore.history.read_only_folders import ReadOnlyFolders
from jujucore.history.swapping import Role, Swapper
from jujucore.history.syncing import sync_folder


class Leftovers:
    def __init__(self, swapper: Swapper, steps: Sequence[FileStep]) -> None:
        self._swapper = swapper
        self._folders = paths.all_parents(step.path for step in steps)
        self._by_name = {swapper.name_for(step, role): step for step in steps for role in Role}
        self._databases = by_main_file(steps)
        self._main_of = {s.path: main for main, each in self._databases.items() for s in each}
        #: By folder, the main files that may have a placeholder and nothing else to show for it.
        self._with_side_files: dict[str, set[str]] = {}
        for path, main in self._main_of.items():
            if main != path:
                self._with_side_files.setdefault(paths.split(main)[0], set()).add(main)

    def clear_away(self, fs: WorkspaceFS, read_only: ReadOnlyFolders) -> None:
        """Somebody may have moved or copied a folder that has some, so this looks everywhere."""
        read_only.restore_modes()
        with Cursor(fs) as cursor:
            for path in sorted(self._folders.union(self._search(cursor))):
                if is_folder(cursor, path):
                    with (
                        os_errors(f"clean up in {path}"),
                        suppress(FileNotFoundError),
                        cursor.folder(path) as folder,
                    ):
                        self._clear(folder, path, read_only)

    def _clear(self, folder: Folder, path: str, read_only: ReadOnlyFolders) -> None:
        left = sorted(self._swapper.left_in(folder))
        mains = self._with_side_files.get(path, set())
        if not (left or any(is_placeholder(folder, paths.split(main)[1]) for main in mains)):
            return
        steps = dict.fromkeys(self._by_name[name] for name in left if name in self._by_name)
        with read_only.made_writable([path]):
            self._swapper.clean_up(folder, steps)
            for main in sorted(mains.union(self._main_of[step.path] for step in steps)):
                clean_up_swaps(self._swapper, folder, main, self._databases[main])
            self._swapper.delete_staged(folder)
        if path not in self._folders:
            sync_folder(folder)

    def _search(self, cursor: Cursor) -> Iterator[str]:
        to_visit = [paths.ROOT]
        while to_visit:
            with suppress(OSError, JujuError), cursor.folder(path := to_visit.pop()) as folder:
                entries = folder.entries()
                if any(map(self._swapper.is_own, entries)):
                    yield path
                to_visit += (
                    paths.join(path, name)
                    for name, kind in entries.items()
                    if kind is Kind.DIRECTORY and name != ".git" and name not in TOOL_FOLDERS
                )


def is_folder(cursor: Cursor, path: str) -> bool:
    """Whether it is a folder, in any letter case, since a recovery may find either."""
    found = cursor.peek(cursor.holder_of(path) or path)
    return found is not None and found.kind is Kind.DIRECTORY
