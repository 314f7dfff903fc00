"""Working out the table of what a job, a companion or an errand may reach."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import attrs

from jujucore.config import SandboxMode, Settings, machine
from jujucore.fs import Survey, WorkspaceFS
from jujucore.fs.by_path import read_plain
from jujucore.fs.repository import Repository
from jujucore.jobs.sandbox import places
from jujucore.jobs.sandbox.confinement import Access, Confinement
from jujucore.jobs.sandbox.guarded import guarded_paths, owned_repository


class Planner:
    def __init__(self, fs: WorkspaceFS, settings: Settings, state: Path, temp: Path) -> None:
        self._fs = fs
        self._settings = settings
        self._state = state
        self._temp = temp

    def confinement(
        self, survey: Survey, environment: Mapping[str, str], *, network: bool, commits: bool
    ) -> Confinement:
        """With `commits`, the repository is writable even if it begins above the root."""
        settings, root = self._settings, self._fs.root
        access: dict[Path, Access] = {}

        def give(level: Access, found: Iterable[Path]) -> None:
            access.update((path, level) for path in found if os.path.lexists(path))

        def has(level: Access, path: Path) -> bool:
            return access.get(path, table.above(path)) is level

        table = Confinement(access, self._temp, network)
        give(Access.NONE, _sockets())
        give(Access.READ, [p for p in _needs(root, environment) if table.above(p) is Access.NONE])
        give(Access.WRITE, self._caches)
        give(Access.NONE, _credentials())
        give(Access.READ, map(machine.real_path, settings.sandbox_readable))
        give(Access.WRITE, map(machine.real_path, settings.sandbox_writable))
        give(Access.WRITE, [root])
        repository = owned_repository(root, above_ok=commits)
        give(Access.WRITE, repository.folders if repository else ())
        give(Access.NONE, map(machine.real_path, settings.sandbox_hidden))
        give(Access.NONE, [self._state, *machine.usual_state_folders()])

        # From here on paths come from the workspace, which commands write. They may only narrow.
        found = filter(
            _is_real, filter(os.path.lexists, guarded_paths(self._fs, survey, repository))
        )
        guarded = [path for path in found if has(Access.WRITE, path)]
        # A folder that is a mount of its own cannot be renamed, and another put in its place.
        holders = {path.parent for path in guarded if path.parent.name.startswith(".")}
        give(Access.WRITE, [path for path in holders if has(Access.WRITE, path)])
        give(Access.READ, guarded)
        if settings.sandbox == SandboxMode.STRICT:
            secrets = (machine.real_path(root / path) for path in survey.secrets)
            give(Access.NONE, [p for p in secrets if p.is_file() or root in p.parents])
        # What is hidden inside a hidden folder needs no entry of its own.
        needed = (p for p in sorted(access) if not access[p] is table.above(p) is Access.NONE)
        return attrs.evolve(table, access={path: access[path] for path in needed})

    def for_reading(
        self, survey: Survey, environment: Mapping[str, str], programs: Iterable[Path]
    ) -> Confinement:
        """No network, and nothing to write but caches. The folders of `programs` are in sight."""
        usual = self.confinement(survey, environment, network=False, commits=False)
        root = self._fs.root
        caches = {path for path in self._caches if not root.is_relative_to(path)}
        access = {
            path: Access.READ if level is Access.WRITE and path not in caches else level
            for path, level in usual.access.items()
        }
        access |= {path: Access.READ for path in programs if usual.above(path) is Access.NONE}
        return attrs.evolve(usual, access=dict(sorted(access.items())))

    def for_errand(self, files: Path, temp: Path, programs: Iterable[Path]) -> Confinement:
        """No network, no workspace, and a temp folder of its own. `files` can be read."""
        hidden = [*_sockets(), *_credentials(), *machine.real_paths(self._settings.sandbox_hidden)]
        hidden += [self._fs.root, self._state, *machine.usual_state_folders()]
        access = dict.fromkeys(machine.real_paths([*places.SYSTEM_NEEDS, *programs]), Access.READ)
        access |= dict.fromkeys(hidden, Access.NONE) | {files: Access.READ}
        table = Confinement(access, temp, network=False)
        needed = (
            p for p in sorted(access) if access[p] is not table.above(p) and os.path.exists(p)
        )
        return attrs.evolve(table, access={path: access[path] for path in needed})

    @cached_property
    def _caches(self) -> list[Path]:
        """Those of installed programs are made now, as the program could not make them inside."""
        ours, found = machine.environment(), []
        usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
        bases = {
            "$CACHE": ours.get("XDG_CACHE_HOME") or usual,
            "$CARGO_HOME": ours.get("CARGO_HOME") or "~/.cargo",
            "$GOPATH": ours.get("GOPATH", "").partition(os.pathsep)[0] or "~/go",
        }
        for program, names in places.PACKAGE_CACHES.items():
            is_installed = shutil.which(program) or (self._fs.root / f"{program}w").exists()
            for name in names:
                base, _, rest = name.partition("/")
                found.append(path := machine.real_path(f"{bases.get(base, base)}/{rest}"))
                is_native = (
                    base != "~" or not rest.startswith("Library") or sys.platform == "darwin"
                )
                if is_installed and is_native and not path.is_relative_to(self._fs.root):
                    with suppress(OSError):
                        path.mkdir(parents=True, exist_ok=True)
        return found


def _sockets() -> list[Path]:
    ours = machine.environment()
    named = (re.search(r"/(?!/)[^,;]*", ours.get(name, "")) for name in places.SOCKET_VARIABLES)
    found = [*places.SOCKET_FOLDERS, *(each[0] for each in named if each)]
    return machine.real_paths(found)


def _credentials() -> list[Path]:
    tokens = re.compile(rb"_auth|authtoken|authident|password", re.IGNORECASE)
    settings = machine.real_paths(places.SETTINGS_WITH_TOKENS)
    with_tokens = [path for path in settings if tokens.search(read_plain(path))]
    return [*machine.real_paths(places.CREDENTIALS), *with_tokens]


def _needs(root: Path, environment: Mapping[str, str]) -> set[Path]:
    """What commands rely on, in case it lies in /tmp or /run."""
    found = {machine.home(), machine.python_environment()[0], *machine.python_sources()}
    found |= set(machine.real_paths(places.SYSTEM_NEEDS))
    if repository := Repository.around(root.parent):
        found |= {repository.top, *repository.folders * repository.is_vouched_for()}
    # A command can make the project's own folders lead anywhere.
    for folder in environment["PATH"].split(os.pathsep):
        if not Path(folder).is_relative_to(root):
            real = machine.real_path(folder)
            found.add(real.parent if os.path.exists(real.parent / "pyvenv.cfg") else real)
    return {path for path in found if not path.is_relative_to(root)}


def _is_real(path: Path) -> bool:
    return machine.real_path(path) == path
