"""Working out the table of what a job, a helper process or a helper run may reach."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Final

from jujucore.config import SandboxMode, Settings, machine
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.process.sandbox import containment, dotnet_home, places
from jujucore.process.sandbox.confinement import Confinement, ConfinementBuilder, Permission
from jujucore.process.sandbox.extra_paths import ExtraPath, checked_paths
from jujucore.process.sandbox.guarded import guarded_paths, owned_repository
from jujucore.process.sandbox.hard_links import HardLinks
from jujucore.process.sandbox.lifting import Lift
from jujucore.process.sandbox.symlinks import Resolved, is_within, resolve_all
from jujucore.process.sandbox.view import client, dependencies, toolchains
from jujucore.process.sandbox.view.secret_search import SecretSearch
from jujucore.process.sandbox.view.settings_files import SettingsFiles
from jujucore.process.sandbox.view.visibility import Visibility
from jujucore.tree import Survey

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
        can_overlay: Callable[[tuple[str, ...]], bool],
    ) -> None:
        self._fs = fs
        self._settings = settings
        self._state = state
        self._temp = temp
        self._can_mount = can_mount
        self._can_overlay = can_overlay
        self._search = SecretSearch(fs.root, state, settings)
        self._hard_links = HardLinks(fs, settings, state)

    def confinement(
        self,
        survey: Survey,
        environment: Mapping[str, str],
        *,
        network: bool,
        commits: bool,
        for_owner: bool = False,
        hooks: Path | None = None,
        extra: Sequence[ExtraPath] = (),
        past_quota: Collection[str] | None = None,
        lift: Lift | None = None,
        allowed_dependencies: Collection[str] | None = None,
    ) -> Confinement:
        """Plan a job. With `commits`, the repository is writable even if it begins above the root.

        `hooks` is a folder in JUJU's state that git must be able to read. With `past_quota`, the
        job is contained: it can change neither those files, nor a shared cache, nor a file that
        has a hard link outside.
        """
        table = self._table(
            survey,
            environment,
            (),
            commits=commits,
            for_owner=for_owner,
            extra=extra,
            lift=lift,
            allowed_dependencies=allowed_dependencies,
        )
        if past_quota is not None:
            fs, can_mount, linked = self._fs, self._can_mount(), self._hard_links.shared()
            is_git = commits or bool(lift and lift.is_git)
            containment.keep_hard_linked(table, fs, linked, can_mount=can_mount, is_git=is_git)
            containment.keep_past_quota(table, fs, past_quota, can_mount=can_mount)
            caches = self._shared_caches()
            can_overlay = self._can_overlay(caches)
            containment.keep_caches(table, caches, environment["TMPDIR"], can_overlay=can_overlay)
        if hooks and (mount_point := self.hooks_mount_point()):
            table.mounts[str(mount_point)] = str(hooks)
        elif hooks:
            table.show(resolve_all([hooks]))
        if "CARGO_TARGET_DIR" not in environment and self._is_cargo_target_read_only(table):
            table.variables["CARGO_TARGET_DIR"] = f"{environment['TMPDIR']}/cargo-target"
        dotnet_home.add_if_needed(table, environment, self._temp.with_name("settings"))
        return table.confinement(self._temp, network=network)

    def extra_paths(self, write: Sequence[str], read: Sequence[str]) -> tuple[ExtraPath, ...]:
        """Check the paths that a command asks for. A relative one starts at the root."""
        return checked_paths(self._fs.root, self._state, self._settings, write, read)

    def hooks_mount_point(self) -> Path | None:
        """Where a job sees JUJU's hooks for git, so that the state folder can stay empty."""
        opened = (*self._settings.sandbox_readable, *self._settings.sandbox_writable)
        is_run_hidden = os.path.isdir("/run") and Path("/run") not in machine.real_paths(opened)
        return Path("/run/juju-hooks") if self._can_mount() and is_run_hidden else None

    def for_reading(
        self,
        survey: Survey,
        environment: Mapping[str, str],
        argv: Iterable[str],
        allowed_dependencies: Collection[str] | None,
    ) -> Confinement:
        """Plan an offline helper that sees what a client's command does, and writes only temp."""
        programs = [word for word in argv if os.path.isabs(word)]
        table = self._table(
            survey,
            environment,
            programs,
            commits=False,
            for_owner=False,
            allowed_dependencies=allowed_dependencies,
        )
        table.take_away_writing()
        # It may run the project's build scripts unasked, so it may leave nothing in a shared cache.
        caches = self._shared_caches()
        temp = environment.get("TMPDIR", str(self._temp))
        containment.keep_caches(table, caches, temp, can_overlay=self._can_overlay(caches))
        # JUJU keeps the servers that it has installed in its state.
        folders = resolve_all(os.path.dirname(each.real) for each in resolve_all(programs))
        table.show(each for each in folders if is_within(each.real, str(self._state)))
        return table.confinement(self._temp, network=False)

    def for_helper_run(self, files: Path, temp: Path, programs: Iterable[Path]) -> Confinement:
        """Plan an offline run that reads the system, `programs` and `files`, and writes `temp`."""
        table, visibility = ConfinementBuilder(), self._visibility()
        client.show_system(table, visibility)
        for program in map(str, programs):
            found = [*resolve_all([program]), *toolchains.of_program(visibility, program)]
            table.show(place for place in found if visibility.may_show(place.real))
        table.give(Permission.NONE, ["/tmp", *visibility.forbidden, visibility.root])
        table.give(Permission.READ, [files])
        return table.confinement(temp, network=False)

    def path_dependencies(self, survey: Survey) -> list[str]:
        """The folders outside the root that its manifests make a client's command see."""
        root = str(self._fs.root)
        manifests = client.project_manifests(root, survey)
        venvs = client.virtual_environments(root, manifests, None)
        found = dependencies.path_dependencies(self._visibility(), manifests, venvs)
        return sorted({place.real for place in found})

    def hidden_dependencies(
        self, survey: Survey, environment: Mapping[str, str], allowed: Collection[str]
    ) -> list[str]:
        """The path dependencies that are neither `allowed` nor in sight for another reason."""
        table = self._table(
            survey, environment, (), commits=False, for_owner=False, allowed_dependencies=allowed
        )
        return sorted(table.hidden_dependencies)

    def _table(
        self,
        survey: Survey,
        environment: Mapping[str, str],
        programs: Iterable[str],
        *,
        commits: bool,
        for_owner: bool,
        extra: Sequence[ExtraPath] = (),
        lift: Lift | None = None,
        allowed_dependencies: Collection[str] | None = None,
    ) -> ConfinementBuilder:
        settings, root = self._settings, self._fs.root
        visibility, table = self._visibility(), ConfinementBuilder()
        readable = resolve_all(settings.sandbox_readable)
        writable = resolve_all(settings.sandbox_writable)
        asked = [(each.permission, place) for each in extra if (place := each.resolved(root))]
        writable += [place for level, place in asked if level is Permission.WRITE]
        opened = [place.real for place in (*readable, *writable, *(place for _, place in asked))]
        repository = owned_repository(root, above_ok=commits)

        if not for_owner:
            client.show_system(table, visibility)
        table.give(Permission.NONE, _sockets())
        table.show(resolve_all(places.SYSTEM_NEEDS))
        table.give(Permission.WRITE, [each for each in self._caches if os.path.exists(each.real)])
        table.give(Permission.NONE, _credentials())
        table.give(Permission.READ, readable)
        table.give(Permission.WRITE, writable)
        table.give(Permission.WRITE, [root, *(repository.folders if repository else ())])
        table.give(Permission.READ, [p for _, p in asked if table.at(p.real) is Permission.NONE])
        table.show(place for _, place in asked)
        table.give(Permission.NONE, self._hidden())

        copies = self._temp.with_name("settings")
        files = SettingsFiles(table, visibility, environment, copies, self._can_mount(), opened)
        if for_owner:
            table.show(_needed_from_tmp(visibility, environment))
            files.add_package_managers(_WITHOUT_TOKENS_FOR_ALL)
        else:
            client.ClientView(table, visibility, self._search, files, opened).add(
                survey, environment, programs, allowed_dependencies
            )
        if extra:  # It may have opened a repository that begins above the root.
            repository = owned_repository(root, above_ok=True)
        self._guard(table, survey, repository, None if for_owner else files, lift)
        return table

    def _guard(
        self,
        table: ConfinementBuilder,
        survey: Survey,
        repository: Repository | None,
        files: SettingsFiles | None,
        lift: Lift | None,
    ) -> None:
        """Make the guarded paths read-only. Commands can write their names, so they only narrow."""
        root = self._fs.root
        found = guarded_paths(self._fs, survey, repository)
        lifted = lift.among(found, root, repository) if lift else set()
        named = {str(path) for path in found - lifted}
        real = (place.real for place in resolve_all(named) if not place.links)
        guarded = [path for path in real if table.at(path) is Permission.WRITE]
        # A folder that is a mount of its own cannot be renamed, and another put in its place.
        holders = {up for up in map(os.path.dirname, guarded) if os.path.basename(up)[:1] == "."}
        table.give(
            Permission.WRITE, [path for path in holders if table.at(path) is Permission.WRITE]
        )
        table.give(Permission.READ, guarded)
        # Settings with a token stay covered by their copy, even for git.
        for path in (*guarded, *(str(p) for p in lifted if lift and lift.is_git and _is_real(p))):
            if files and "/.git/" in path and path.endswith("/config"):
                files.replace_in_place(path)
        if self._settings.sandbox == SandboxMode.STRICT:
            secrets = (machine.real_path(root / path) for path in survey.secrets)
            table.give(Permission.NONE, [p for p in secrets if p.is_file() or root in p.parents])

    def _is_cargo_target_read_only(self, table: ConfinementBuilder) -> bool:
        """A member of a cargo workspace builds at that workspace's top, above the root."""
        root = str(self._fs.root)
        if not os.path.isfile(f"{root}/Cargo.toml"):
            return False
        top = dependencies.workspace_around(self._visibility(), root)
        is_member = top is not None and os.path.isfile(f"{top}/Cargo.toml")
        return is_member and table.at(f"{top}/target") is not Permission.WRITE

    def _shared_caches(self) -> tuple[str, ...]:
        """The caches that exist, less those in the workspace or in `sandboxWritable`."""
        own = [str(self._fs.root), *(p.real for p in resolve_all(self._settings.sandbox_writable))]
        hidden = [place.real for place in self._hidden()]
        found = (place.real for place in self._caches if os.path.isdir(place.real))
        return tuple(path for path in found if not is_within(path, *own, *hidden))

    def _visibility(self) -> Visibility:
        root = str(self._fs.root)
        return Visibility(
            root=root,
            home=str(machine.home()),
            writable=(root, *(place.real for place in self._caches)),
            forbidden=tuple(place.real for place in (*_credentials(), *self._hidden())),
        )

    def _hidden(self) -> list[Resolved]:
        states = [self._state, *machine.usual_state_folders()]
        return resolve_all([*self._settings.sandbox_hidden, *states])

    @cached_property
    def _caches(self) -> list[Resolved]:
        """The package caches. Those of installed programs are made here, as a job could not."""
        ours, root, found = machine.environment(), self._fs.root, list[Resolved]()
        for program, names in places.PACKAGE_CACHES.items():
            is_installed = shutil.which(program) or (root / f"{program}w").exists()
            for name, typed in zip(names, places.expanded(names, ours), strict=True):
                path = machine.real_path(typed)
                is_native = not name.startswith("~/Library") or sys.platform == "darwin"
                if is_installed and is_native and not path.is_relative_to(root):
                    with suppress(OSError):
                        path.mkdir(parents=True, exist_ok=True)
                found += resolve_all([typed]) or [Resolved(str(path), {})]
        return found


def _is_real(path: Path) -> bool:
    return path.is_file() and machine.real_path(path) == path


def _sockets() -> list[Resolved]:
    ours = machine.environment()
    named = (re.search(r"/(?!/)[^,;]*", ours.get(name, "")) for name in places.SOCKET_VARIABLES)
    return resolve_all([*places.SOCKET_FOLDERS, *(each[0] for each in named if each)])


def _credentials() -> list[Resolved]:
    return resolve_all(places.expanded(places.CREDENTIALS, machine.environment()))


def _needed_from_tmp(visibility: Visibility, environment: Mapping[str, str]) -> list[Resolved]:
    """What the owner's commands rely on, and would miss if it lay in the hidden /tmp."""
    found = resolve_all([visibility.home, *machine.python_places()])
    if repository := Repository.around(Path(visibility.root).parent):
        found += resolve_all([repository.top])
        found += resolve_all(repository.folders if repository.is_vouched_for() else ())
    for folder in filter(
        None, map(visibility.resolve_trusted, environment["PATH"].split(os.pathsep))
    ):
        parent = os.path.dirname(folder.real)
        found.append(folder.to(parent) if toolchains.is_virtual_environment(parent) else folder)
    return [place for place in found if not is_within(place.real, *visibility.forbidden)]
