"""Working out the table of what a job, a companion or an errand may reach."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Final

from jujucore.config import SandboxMode, Settings, machine
from jujucore.fs import Survey, WorkspaceFS
from jujucore.fs.repository import Repository
from jujucore.jobs.sandbox import dependencies, places, sight, toolchains
from jujucore.jobs.sandbox.bounds import Bounds
from jujucore.jobs.sandbox.confinement import Access, Confinement
from jujucore.jobs.sandbox.guarded import guarded_paths, owned_repository
from jujucore.jobs.sandbox.secret_search import SecretSearch
from jujucore.jobs.sandbox.settings_files import SettingsFiles
from jujucore.jobs.sandbox.table import Table
from jujucore.jobs.sandbox.trails import Trail, follow_all, is_within

# The owner's own commands see all other settings whole, and can log in with them.
_WITHOUT_TOKENS_FOR_ALL: Final = ("~/.npmrc", "~/.yarnrc.yml", "~/.m2/settings.xml")


class Planner:
    def __init__(
        self,
        fs: WorkspaceFS,
        settings: Settings,
        state: Path,
        temp: Path,
        can_mount: Callable[[], bool],
    ) -> None:
        self._fs = fs
        self._settings = settings
        self._state = state
        self._temp = temp
        self._can_mount = can_mount
        self._search = SecretSearch(fs.root, state, settings)

    def confinement(
        self,
        survey: Survey,
        environment: Mapping[str, str],
        *,
        network: bool,
        commits: bool,
        for_owner: bool = False,
    ) -> Confinement:
        """With `commits`, the repository is writable even if it begins above the root."""
        table = self._table(survey, environment, (), commits=commits, for_owner=for_owner)
        return table.confinement(self._temp, network=network)

    def for_reading(
        self, survey: Survey, environment: Mapping[str, str], argv: Iterable[str]
    ) -> Confinement:
        """A client's sight, no network, and nothing to write but caches. `argv` is in sight."""
        programs = [word for word in argv if os.path.isabs(word)]
        table = self._table(survey, environment, programs, commits=False, for_owner=False)
        root = str(self._fs.root)
        table.take_away_writing(t.real for t in self._caches if not is_within(root, t.real))
        # JUJU keeps the servers that it has installed in its state.
        folders = follow_all(os.path.dirname(each.real) for each in follow_all(programs))
        table.show(each for each in folders if is_within(each.real, str(self._state)))
        return table.confinement(self._temp, network=False)

    def for_errand(self, files: Path, temp: Path, programs: Iterable[Path]) -> Confinement:
        """The system and `programs`, no network, and a temp folder. `files` can be read."""
        table, bounds = Table(), self._bounds()
        sight.show_system(table, bounds)
        for program in map(str, programs):
            found = [*follow_all([program]), *toolchains.of_program(bounds, program)]
            table.show(trail for trail in found if bounds.may_show(trail.real))
        table.give(Access.NONE, ["/tmp", *bounds.forbidden, bounds.root])
        table.give(Access.READ, [files])
        return table.confinement(temp, network=False)

    def path_dependencies(self, survey: Survey) -> list[str]:
        """The folders outside the root that its manifests make a client's command see."""
        root = str(self._fs.root)
        manifests = sight.project_manifests(root, survey)
        venvs = sight.virtual_environments(root, manifests, None)
        found = dependencies.path_dependencies(self._bounds(), manifests, venvs)
        return sorted({trail.real for trail in found})

    def _table(
        self,
        survey: Survey,
        environment: Mapping[str, str],
        programs: Iterable[str],
        *,
        commits: bool,
        for_owner: bool,
    ) -> Table:
        settings, root, bounds, table = self._settings, self._fs.root, self._bounds(), Table()
        readable, writable = map(follow_all, (settings.sandbox_readable, settings.sandbox_writable))
        opened = [trail.real for trail in (*readable, *writable)]
        repository = owned_repository(root, above_ok=commits)

        if not for_owner:
            sight.show_system(table, bounds)
        table.give(Access.NONE, _sockets())
        table.show(follow_all(places.SYSTEM_NEEDS))
        table.give(Access.WRITE, [each for each in self._caches if os.path.exists(each.real)])
        table.give(Access.NONE, _credentials())
        table.give(Access.READ, readable)
        table.give(Access.WRITE, writable)
        table.give(Access.WRITE, [root, *(repository.folders if repository else ())])
        table.give(Access.NONE, self._hidden())

        files = SettingsFiles(
            table,
            bounds,
            environment,
            self._temp.with_name("settings"),
            can_mount=self._can_mount(),
            opened=opened,
        )
        if for_owner:
            table.show(_in_case_they_lie_in_tmp(bounds, environment))
            files.add_package_managers(_WITHOUT_TOKENS_FOR_ALL)
        else:
            sight.Sight(table, bounds, self._search, files, opened).add(
                survey, environment, programs
            )
        self._guard(table, survey, repository, None if for_owner else files)
        return table

    def _guard(
        self,
        table: Table,
        survey: Survey,
        repository: Repository | None,
        files: SettingsFiles | None,
    ) -> None:
        """These paths come from the workspace, which commands write. They may only narrow."""
        root = self._fs.root
        named = {str(path) for path in guarded_paths(self._fs, survey, repository)}
        real = (trail.real for trail in follow_all(named) if not trail.links)
        guarded = [path for path in real if table.at(path) is Access.WRITE]
        # A folder that is a mount of its own cannot be renamed, and another put in its place.
        holders = {up for up in map(os.path.dirname, guarded) if os.path.basename(up)[:1] == "."}
        table.give(Access.WRITE, [path for path in holders if table.at(path) is Access.WRITE])
        table.give(Access.READ, guarded)
        for path in guarded:
            if files and "/.git/" in path and path.endswith("/config"):
                files.replace_in_place(path)
        if self._settings.sandbox == SandboxMode.STRICT:
            secrets = (machine.real_path(root / path) for path in survey.secrets)
            table.give(Access.NONE, [p for p in secrets if p.is_file() or root in p.parents])

    def _bounds(self) -> Bounds:
        root = str(self._fs.root)
        return Bounds(
            root=root,
            home=str(machine.home()),
            writable=(root, *(trail.real for trail in self._caches)),
            forbidden=tuple(trail.real for trail in (*_credentials(), *self._hidden())),
        )

    def _hidden(self) -> list[Trail]:
        states = [self._state, *machine.usual_state_folders()]
        return follow_all([*self._settings.sandbox_hidden, *states])

    @cached_property
    def _caches(self) -> list[Trail]:
        """Those of installed programs are made now, as the program could not make them inside."""
        ours, root, found = machine.environment(), self._fs.root, list[Trail]()
        for program, names in places.PACKAGE_CACHES.items():
            is_installed = shutil.which(program) or (root / f"{program}w").exists()
            for name, typed in zip(names, places.expanded(names, ours), strict=True):
                path = machine.real_path(typed)
                is_native = not name.startswith("~/Library") or sys.platform == "darwin"
                if is_installed and is_native and not path.is_relative_to(root):
                    with suppress(OSError):
                        path.mkdir(parents=True, exist_ok=True)
                found += follow_all([typed]) or [Trail(str(path), {})]
        return found


def _sockets() -> list[Trail]:
    ours = machine.environment()
    named = (re.search(r"/(?!/)[^,;]*", ours.get(name, "")) for name in places.SOCKET_VARIABLES)
    return follow_all([*places.SOCKET_FOLDERS, *(each[0] for each in named if each)])


def _credentials() -> list[Trail]:
    return follow_all(places.expanded(places.CREDENTIALS, machine.environment()))


def _in_case_they_lie_in_tmp(bounds: Bounds, environment: Mapping[str, str]) -> list[Trail]:
    """What the owner's commands rely on. They see all else but /tmp, /run and credentials."""
    found = follow_all([bounds.home, *machine.python_places()])
    if repository := Repository.around(Path(bounds.root).parent):
        found += follow_all([repository.top])
        found += follow_all(repository.folders if repository.is_vouched_for() else ())
    for folder in filter(None, map(bounds.owners, environment["PATH"].split(os.pathsep))):
        parent = os.path.dirname(folder.real)
        found.append(folder.to(parent) if toolchains.is_virtual_environment(parent) else folder)
    return [trail for trail in found if not is_within(trail.real, *bounds.forbidden)]
