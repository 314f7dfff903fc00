"""What a client's command sees of the machine, besides the workspace and the package caches."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from jujucore.fs import Survey
from jujucore.fs.repository import Repository
from jujucore.jobs.environment import VIRTUAL_ENVIRONMENTS
from jujucore.jobs.sandbox import dependencies, manifests, places, secret_search, toolchains
from jujucore.jobs.sandbox.bounds import Bounds
from jujucore.jobs.sandbox.confinement import Access
from jujucore.jobs.sandbox.guarded import owned_repository, repository_settings
from jujucore.jobs.sandbox.secret_search import SecretSearch
from jujucore.jobs.sandbox.settings_files import SettingsFiles
from jujucore.jobs.sandbox.table import Table
from jujucore.jobs.sandbox.trails import Trail, folders_above, follow_all, is_within

_MANIFEST_ENDINGS: Final = (*manifests.MANIFESTS, ".txt", ".in")
_SETTINGS_IN_PROJECTS: Final = (".npmrc", ".yarnrc", ".yarnrc.yml", "pip.conf")


def show_system(table: Table, bounds: Bounds) -> None:
    """Hide all but the system. A project or a home folder may lie in that too, as in /opt."""
    table.give(Access.NONE, ["/"])
    table.give(Access.READ, follow_all(places.SYSTEM))
    for place in (os.path.dirname(bounds.root), bounds.home):
        inside = [path for path in (place, *folders_above(place)) if table.at(path) is Access.READ]
        table.give(Access.NONE, [path for path in inside if path not in places.NEVER_HIDDEN][-1:])


def project_manifests(root: str, survey: Survey) -> list[str]:
    found = survey.snapshot.ending_in(_MANIFEST_ENDINGS)
    return [f"{root}/{path}" for path in found if manifests.is_manifest(path)]


def virtual_environments(root: str, found: Iterable[str], named: str | None) -> list[str]:
    """Those at the root and beside the manifests, and the one that the job is given."""
    folders = {root, *(os.path.dirname(p) for p in found if not p.endswith("package.json"))}
    usual = {f"{folder}/{name}" for folder in folders for name in VIRTUAL_ENVIRONMENTS}
    return sorted(filter(toolchains.is_virtual_environment, {*usual, named or root}))


class Sight:
    """Adds to one table what the project needs from outside its root."""

    def __init__(
        self,
        table: Table,
        bounds: Bounds,
        search: SecretSearch,
        settings_files: SettingsFiles,
        opened: Iterable[str],
    ) -> None:
        self._table = table
        self._bounds = bounds
        self._search = search
        self._settings_files = settings_files
        self._opened = tuple(opened)
        self._searched: dict[str, bool] = {}

    def add(self, survey: Survey, environment: Mapping[str, str], programs: Iterable[str]) -> None:
        bounds, root = self._bounds, self._bounds.root
        known = [t for t in toolchains.well_known(bounds, environment) if bounds.may_show(t.real)]
        self._table.show(known)
        self._searched |= dict.fromkeys((trail.real for trail in known), True)

        above = self._add_enclosing()
        found = [*project_manifests(root, survey), *above]
        venvs = virtual_environments(root, found, environment.get("VIRTUAL_ENV"))
        self._add_toolchains(
            [
                *toolchains.on_path(bounds, environment["PATH"]),
                *(t for program in programs for t in toolchains.of_program(bounds, program)),
                *(t for venv in venvs for t in toolchains.of_virtual_environment(bounds, venv)),
            ],
            known=[trail.real for trail in known],
        )
        for dependency in dependencies.path_dependencies(bounds, found, venvs):
            self._add_project(dependency)
        sources = follow_all(places.expanded(places.SOURCES_IN_TOOLCHAINS, environment))
        self._table.give(Access.NONE, self._not_opened(trail.real for trail in sources))

        self._settings_files.add_git()
        self._settings_files.add_package_managers(places.SETTINGS)

    def _add_enclosing(self) -> list[str]:
        """Show the repository and the workspace that hold the root, and give their manifests."""
        bounds, table = self._bounds, self._table
        repository = owned_repository(Path(bounds.root), above_ok=True)
        tops = [dependencies.workspace_around(bounds, bounds.root)]
        tops += _working_trees(repository) if repository else ()
        shown = {
            top for top in tops if top and top != bounds.root and not bounds.is_off_limits(top)
        }
        # A home folder that is a repository has the history of all that is hidden.
        if repository and (str(repository.top) in {bounds.root, *shown}):
            git_folders = {str(folder) for folder in repository.folders}
            table.show(Trail(folder, {}) for folder in git_folders)
            kept = {*git_folders, f"{repository.top}/.git"}
        else:
            git_folders = kept = set()
        for top in sorted(shown):
            self._add_project(Trail(top, {}), kept)
        for folder in git_folders:
            self._settings_files.add_repository(folder)
            for file in repository_settings(Path(folder)):
                self._settings_files.replace_in_place(str(file))
        holders = (up for up in folders_above(bounds.root) if is_within(up, *shown))
        return [path for folder in holders for path in dependencies.manifests_in(folder)]

    def _add_toolchains(self, found: Iterable[Trail], known: Iterable[str]) -> None:
        seen_whole = (self._bounds.root, "/usr", "/nix/store", *known)
        for trail in found:
            path = trail.real
            if is_within(path, *seen_whole) and self._table.at(path) is not Access.NONE:
                self._table.show([trail])
            elif not self._bounds.may_show(path):
                continue
            elif os.path.lexists(f"{path}/.git") or dependencies.is_package(path):
                self._add_project(trail)
            else:
                self._table.show([trail])
                # Further down, a toolchain has certificates and test keys that it needs.
                self._hide(self._search.at_top_of(path))

    def _add_project(self, trail: Trail, kept: Iterable[str] = ()) -> None:
        """Show another project's folder, without its secret files and its history."""
        top = trail.real
        if top not in self._searched and not is_within(top, *self._opened):
            hidden = self._search.all_in(top)
            self._searched[top] = hidden is not None
            if hidden is None:
                self._table.warnings.append(
                    f"The sandbox hides {top}, as it has more than"
                    f" {secret_search.MOST_FOLDERS:,} folders to search for secret files, or more"
                    f" than {secret_search.MOST_SECRETS} such files. The owner can open it with"
                    " sandboxReadable in config.toml."
                )
                return
            self._table.show([trail])
            self._hide(path for path in hidden if path not in kept)
        elif self._searched.get(top, True):
            self._table.show([trail])

    def _hide(self, secrets: Iterable[str]) -> None:
        for path in self._not_opened(secrets):
            is_settings = os.path.basename(path) in _SETTINGS_IN_PROJECTS and os.path.isfile(path)
            if not (is_settings and self._settings_files.replace_in_place(path)):
                self._table.give(Access.NONE, [path])

    def _not_opened(self, found: Iterable[str]) -> Iterator[str]:
        return (path for path in found if not is_within(path, *self._opened))


def _working_trees(repository: Repository) -> Iterator[str]:
    """Its own, and the one that it is a linked worktree or a submodule of."""
    yield str(repository.top)
    holder, is_in_one, _ = f"{repository.folders[1]}/".partition("/.git/")
    if is_in_one:
        yield holder
