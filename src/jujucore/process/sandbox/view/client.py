"""What a client's command sees of the machine, besides the workspace and the package caches."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from glob import escape, glob
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.fs.git.repository import Repository
from jujucore.process.environment import VIRTUAL_ENVIRONMENTS
from jujucore.process.sandbox import places
from jujucore.process.sandbox.confinement import ConfinementBuilder, Permission
from jujucore.process.sandbox.guarded import owned_repository, repository_settings
from jujucore.process.sandbox.symlinks import Resolved, folders_above, is_within, resolve_all
from jujucore.process.sandbox.view import dependencies, manifests, toolchains
from jujucore.process.sandbox.view.secret_search import SearchFailed, SecretSearch
from jujucore.process.sandbox.view.settings_files import SettingsFiles
from jujucore.process.sandbox.view.visibility import Visibility
from jujucore.tree import Survey

_MANIFEST_ENDINGS: Final = (*manifests.MANIFESTS, ".txt", ".in")
_SETTINGS_IN_PROJECTS: Final = (".npmrc", ".yarnrc", ".yarnrc.yml", "pip.conf")


def show_system(table: ConfinementBuilder, visibility: Visibility) -> None:
    """Hide all but the system. A project or a home folder may lie in that too, as in /opt."""
    table.give(Permission.NONE, ["/"])
    table.give(Permission.READ, resolve_all(places.SYSTEM))
    for place in (os.path.dirname(visibility.root), visibility.home):
        inside = [
            path for path in (place, *folders_above(place)) if table.at(path) is Permission.READ
        ]
        table.give(
            Permission.NONE, [path for path in inside if path not in places.NEVER_HIDDEN][-1:]
        )


def project_manifests(root: str, survey: Survey) -> list[str]:
    found = survey.snapshot.ending_in(_MANIFEST_ENDINGS)
    return [f"{root}/{path}" for path in found if manifests.is_manifest(path)]


def virtual_environments(root: str, found: Iterable[str], named: str | None) -> list[str]:
    """List the environments at the root and beside the manifests, and the one that is `named`."""
    folders = {root, *(os.path.dirname(p) for p in found if not p.endswith("package.json"))}
    usual = {f"{folder}/{name}" for folder in folders for name in VIRTUAL_ENVIRONMENTS}
    return sorted(filter(toolchains.is_virtual_environment, {*usual, named or root}))


@attrs.frozen
class ClientView:
    """Adds to one table what the project needs from outside its root."""

    _table: ConfinementBuilder
    _visibility: Visibility
    _search: SecretSearch
    _settings_files: SettingsFiles
    _opened: Sequence[str]
    _shown_projects: set[str] = attrs.Factory(set)

    def add(
        self,
        survey: Survey,
        environment: Mapping[str, str],
        programs: Iterable[str],
        allowed_dependencies: Collection[str] | None,
    ) -> None:
        visibility, root = self._visibility, self._visibility.root
        usual = toolchains.well_known(visibility, environment)
        known = [place for place in usual if visibility.may_show(place.real)]
        self._table.show(known)
        self._shown_projects.update(place.real for place in known)

        repository = owned_repository(Path(root), above_ok=True)
        above = self._add_enclosing(repository)
        found = [*project_manifests(root, survey), *above]
        venvs = virtual_environments(root, found, environment.get("VIRTUAL_ENV"))
        self._add_toolchains(
            [
                *toolchains.on_path(visibility, environment["PATH"]),
                *(t for program in programs for t in toolchains.of_program(visibility, program)),
                *(t for venv in venvs for t in toolchains.of_virtual_environment(visibility, venv)),
            ],
            known=[place.real for place in known],
        )
        self._add_dependencies(found, venvs, allowed_dependencies)
        sources = resolve_all(places.expanded(places.SOURCES_IN_TOOLCHAINS, environment))
        self._table.give(Permission.NONE, self._not_opened(place.real for place in sources))
        if repository and all(
            self._table.at(str(git)) is Permission.READ for git in repository.folders
        ):
            self._stand_in_for_tracked_secrets(repository)

        self._hide_tokens_in_toolchains(environment)
        self._settings_files.add_git()
        self._settings_files.add_package_managers(places.SETTINGS)

    def _add_enclosing(self, repository: Repository | None) -> list[str]:
        """Show the repository and the workspace that hold the root, and give their manifests."""
        visibility, table = self._visibility, self._table
        tops = [dependencies.workspace_around(visibility, visibility.root)]
        tops += _working_trees(repository) if repository else ()
        shown = {
            top
            for top in tops
            if top and top != visibility.root and not visibility.is_off_limits(top)
        }
        # A home folder that is a repository has the history of all that is hidden.
        if repository and (str(repository.top) in {visibility.root, *shown}):
            git_folders = {str(folder) for folder in repository.folders}
            table.show(Resolved(folder, {}) for folder in git_folders)
            kept = {*git_folders, f"{repository.top}/.git"}
        else:
            git_folders = kept = set()
        for top in sorted(shown):
            self._add_project(Resolved(top, {}), kept)
        for folder in git_folders:
            self._settings_files.add_repository(folder)
            for file in repository_settings(Path(folder)):
                self._settings_files.replace_in_place(str(file))
        holders = (up for up in folders_above(visibility.root) if is_within(up, *shown))
        return [path for folder in holders for path in dependencies.manifests_in(folder)]

    def _add_dependencies(
        self, found: Sequence[str], venvs: Sequence[str], allowed: Collection[str] | None
    ) -> None:
        visibility, table = self._visibility, self._table
        named = dependencies.path_dependencies(visibility, found, venvs)
        unseen = {place.real for place in named if table.at(place.real) is Permission.NONE}
        if hidden := set() if allowed is None else unseen.difference(allowed):
            # No client can edit what lies outside the root.
            outer = (
                [p for p in each if not is_within(p, visibility.root)] for each in (found, venvs)
            )
            hidden -= {place.real for place in dependencies.path_dependencies(visibility, *outer)}
        for place in named:
            if place.real not in hidden:
                self._add_project(place)
        table.hidden_dependencies += hidden
        table.warnings += (
            f"The sandbox hid {path}, which a manifest has newly named. The next command will ask"
            " the owner for access to it."
            for path in sorted(hidden)
        )

    def _stand_in_for_tracked_secrets(self, repository: Repository) -> None:
        """`git diff` fails on a hidden file. Git must be read-only, or it could commit these."""
        for path in self._table.secret_files:
            inside = os.fsencode(os.path.relpath(path, repository.top))
            if self._table.at(path) is Permission.NONE and repository.tracks(inside):
                self._settings_files.stand_in(path, b"# The sandbox hides this secret file.\n")

    def _add_toolchains(self, found: Iterable[Resolved], known: Iterable[str]) -> None:
        seen_whole = (self._visibility.root, "/usr", "/nix/store", *known)
        for place in found:
            path = place.real
            if is_within(path, *seen_whole) and self._table.at(path) is not Permission.NONE:
                self._table.show([place])
            elif not self._visibility.may_show(path):
                continue
            elif os.path.lexists(f"{path}/.git") or dependencies.is_package(path):
                self._add_project(place)
            else:
                self._table.show([place])
                # Further down, a toolchain has certificates and test keys that it needs.
                self._hide(self._search.at_top_of(path))

    def _hide_tokens_in_toolchains(self, environment: Mapping[str, str]) -> None:
        """`npm config set --global` writes into the folder in which Node is installed."""
        nvm = machine.with_home(environment.get("NVM_DIR") or "~/.nvm")
        prefixes = [
            *map(os.path.dirname, environment["PATH"].split(os.pathsep)),
            *glob(f"{escape(nvm)}/versions/node/*"),
        ]
        files = {os.path.realpath(f"{prefix}/etc/npmrc") for prefix in prefixes}
        for file in filter(os.path.isfile, files):
            if self._table.at(file) is Permission.READ:
                self._settings_files.replace_or_hide(file)

    def _add_project(self, place: Resolved, kept: Iterable[str] = ()) -> None:
        """Show another project's folder, without its secret files and its history."""
        top = place.real
        if top not in self._shown_projects and not is_within(top, *self._opened):
            try:
                hidden = self._search.all_in(top)
            except SearchFailed as reason:
                self._table.warnings.append(
                    f"The sandbox hides {top}, since not all of its secret files can be found:"
                    f" {reason}. `allowRead` asks for it, and the owner's sandboxReadable shows it."
                )
                return
            self._shown_projects.add(top)
            self._hide(path for path in hidden if path not in kept)
            self._table.secret_files += filter(os.path.isfile, hidden)
        self._table.show([place])

    def _hide(self, secrets: Iterable[str]) -> None:
        for path in self._not_opened(secrets):
            is_settings = os.path.basename(path) in _SETTINGS_IN_PROJECTS and os.path.isfile(path)
            if not (is_settings and self._settings_files.replace_in_place(path)):
                self._table.give(Permission.NONE, [path])

    def _not_opened(self, found: Iterable[str]) -> Iterator[str]:
        return (path for path in found if not is_within(path, *self._opened))


def _working_trees(repository: Repository) -> Iterator[str]:
    """Yield its working tree, and the one that it is a linked worktree or a submodule of."""
    yield str(repository.top)
    holder, is_in_one, _ = f"{repository.folders[1]}/".partition("/.git/")
    if is_in_one:
        yield holder
