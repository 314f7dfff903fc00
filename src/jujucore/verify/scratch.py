"""A verification's own folder in the jobs' temp folder: for reports, and for Python's bytecode.

Every job can write there, so it is reached by handles, and no link in it is followed.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

from jujucore.errors import JujuError, os_errors
from jujucore.fs import Folder, Kind, OsDisk, WorkspaceFS
from jujucore.process.sandbox import Sandbox
from jujucore.verify.report_flags import REPORTERS, REPORTS, RUNNER_CACHE

BYTECODE: Final = "juju-bytecode"

_LIBRARIES: Final = re.compile(r"(?:python|pypy)3[\d.]*t?|(?:site|dist)-packages")
_DEEPEST: Final = 3
_REPORTER_SOURCES: Final = Path(__file__).parent / "reporters"


class Scratch:
    def __init__(self, fs: WorkspaceFS, sandbox: Sandbox, verification_id: str) -> None:
        self._fs = fs
        self._sandbox = sandbox
        self._name = verification_id

    def make(self, tasks: int, visible: frozenset[str]) -> None:
        """Create the folder. `visible` are the absolute paths of the project's folders."""
        with os_errors("make a folder for the reports"):
            self._sandbox.temp.mkdir(mode=0o700, exist_ok=True)
            with self._open() as temp:
                os.mkdir(self._name, 0o700, dir_fd=temp.handle)
            with self._open(self._name) as own:
                for number in map(str, range(tasks)):
                    os.mkdir(number, dir_fd=own.handle)
                    with own.folder(number) as folder:
                        os.mkdir(RUNNER_CACHE, dir_fd=folder.handle)
                        for name in REPORTERS:
                            with folder.create(name, 0o600) as file:
                                file.write([(_REPORTER_SOURCES / name).read_bytes()])
            self._reuse_library_bytecode(visible)

    def variables(self, task: int) -> dict[str, str]:
        inside = f"{self._sandbox.temp_inside() or self._sandbox.temp}/{self._name}"
        return {REPORTS: f"{inside}/{task}", "PYTHONPYCACHEPREFIX": f"{inside}/{BYTECODE}"}

    def reports(self, task: int) -> Iterator[tuple[str, bytes | None]]:
        """Each file's name and content; None for what is too large, or no ordinary file."""
        with suppress(OSError, JujuError), self._open(self._name, str(task)) as folder:
            yield from self._read_all(folder, _DEEPEST)

    def remove(self) -> None:
        with suppress(OSError, JujuError), self._open() as temp:
            with suppress(OSError, JujuError), temp.folder(self._name) as own:
                own.move(BYTECODE, temp, BYTECODE)
            shutil.rmtree(self._name, ignore_errors=True, dir_fd=temp.handle)

    def _read_all(self, folder: Folder, depth: int) -> Iterator[tuple[str, bytes | None]]:
        for name, kind in sorted(folder.entries().items()):
            if name in (*REPORTERS, RUNNER_CACHE):
                continue
            content = None
            with suppress(OSError, JujuError):
                if kind is Kind.DIRECTORY and depth:
                    with folder.folder(name) as inner:
                        yield from self._read_all(inner, depth - 1)
                    continue
                if kind is Kind.FILE:
                    with folder.file(name) as file:
                        is_small = file.stat.size <= self._fs.limits.report_bytes
                        content = file.read() if is_small else None
            yield name, content

    def _reuse_library_bytecode(self, visible: frozenset[str]) -> None:
        """Python trusts a `.pyc` by its source's size and whole seconds, so the project gets none.

        Compiling the installed libraries each time would cost seconds. Their bytecode is passed
        from run to run by a rename, so that no two runs share it.
        """
        with self._open() as temp, temp.folder(self._name) as own:
            with suppress(OSError):
                temp.move(BYTECODE, own, BYTECODE)
            if (stat := own.stat(BYTECODE)) and stat.kind is not Kind.DIRECTORY:
                os.unlink(BYTECODE, dir_fd=own.handle)
            elif stat:
                with own.folder(BYTECODE) as cache:
                    _keep_only_libraries(cache, "", visible, self._fs.limits.path_depth)

    @contextmanager
    def _open(self, *names: str) -> Iterator[Folder]:
        disk = OsDisk()
        folder = Folder(disk, disk.open_root(self._sandbox.temp), "temp")
        for name in names:
            with folder:
                folder = folder.folder(name)
        with folder:
            yield folder


def _keep_only_libraries(folder: Folder, source: str, visible: frozenset[str], depth: int) -> None:
    """Delete all bytecode but the libraries'. The cache mirrors the sources' absolute paths."""
    for name, kind in folder.entries().items():
        path = f"{source}/{name}"
        if kind is not Kind.DIRECTORY:
            os.unlink(name, dir_fd=folder.handle)
        elif not depth:
            shutil.rmtree(name, dir_fd=folder.handle)
        elif not _LIBRARIES.fullmatch(name) or path in visible:
            with folder.folder(name) as inner:
                _keep_only_libraries(inner, path, visible, depth - 1)
            with suppress(OSError):
                os.rmdir(name, dir_fd=folder.handle)
