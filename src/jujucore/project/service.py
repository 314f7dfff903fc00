"""Describes a project, its tasks and its environment. This is `ws.project`."""

import platform
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.config import Settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.git.repository import Repository
from jujucore.fs.paths import ROOT
from jujucore.jobs import Jobs
from jujucore.process.environment import job_environment, shell, virtual_environment
from jujucore.process.sandbox import Backend
from jujucore.project.discovery import Discovered, discover, find_task
from jujucore.project.languages import language_of
from jujucore.project.manifests import Dependencies, ProjectManifest, Task
from jujucore.tree import Tree
from jujucore.version import __version__
from jujucore.wire import Warnings

# fmt: off
_INSTRUCTION_FILES: Final = (
    "AGENTS.override.md", "AGENTS.md", "AGENT.md", "CLAUDE.local.md", "CLAUDE.md",
    ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", ".cursorrules",
    ".windsurfrules", ".clinerules", "CONVENTIONS.md",
)
_INSTRUCTION_FOLDERS: Final = (
    ".claude/rules", ".cursor/rules", ".github/instructions", ".windsurf/rules", ".clinerules",
)
_PROGRAMS: Final = (
    "git", "make", "python", "python3", "pytest", "uv", "node", "npm", "pnpm", "yarn", "bun",
    "cargo", "go", "java", "mvn", "gradle", "dotnet", "ruby", "cc", "cmake", "docker",
)
# fmt: on


@attrs.frozen
class GitState:
    #: None when detached.
    branch: str | None
    #: None before the first commit.
    head: str | None


@attrs.frozen
class Summary:
    name: str
    file_count: int
    #: Files by language, the commonest first.
    languages: Mapping[str, int]
    manifests: tuple[ProjectManifest, ...]
    tasks: tuple[Task, ...]
    git: GitState | None
    #: The paths of the instruction files at the root.
    instructions: tuple[str, ...]
    warnings: Warnings = ()


@attrs.frozen
class Environment:
    juju_version: str
    system: str
    machine: str
    shell: str
    sandbox: Backend
    virtual_environment: str | None
    #: Where a command would find each of the usual programs. Those in the project are relative.
    programs: Mapping[str, str]
    #: The names of the variables that a command gets; never their values.
    variables: tuple[str, ...]


class Project:
    def __init__(
        self, fs: WorkspaceFS, tree: Tree, files: Files, jobs: Jobs, settings: Settings
    ) -> None:
        self._fs = fs
        self._tree = tree
        self._files = files
        self._jobs = jobs
        self._settings = settings

    def summary(self) -> Summary:
        most = self._fs.limits.overview_files
        names, links = list[str](), list[str]()
        now = self._tree.snapshot_with(ROOT)
        for path, kind in (
            sorted((p, s.kind) for p, s in now.stats.items()) if now else self._tree.walk()
        ):
            if kind in (Kind.FILE, Kind.SYMLINK):
                (names if kind is Kind.FILE else links).append(path)
            if len(names) > most:
                break
        found = discover(self._fs, self._tree, [*names, *links])
        warnings = found.warnings
        if len(names) > most:
            warnings.append(f"Only the first {most:,} files were counted.")
        if problem := self._fs.narrowing.problem:
            warnings.append(problem)
        languages = Counter(filter(None, map(language_of, names[:most])))
        repository = Repository.around(self._fs.root)
        return Summary(
            name=self._fs.root.name,
            file_count=min(len(names), most),
            languages=dict(languages.most_common()),
            manifests=tuple(found.manifests),
            tasks=tuple(found.tasks.values()),
            git=GitState(*repository.head()) if repository else None,
            instructions=self.instruction_files(),
            warnings=tuple(warnings),
        )

    def discover(self, files: Sequence[str]) -> Discovered:
        """The tasks of the manifests among these files, however deep they lie."""
        return discover(self._fs, self._tree, files, any_depth=True)

    def dependencies(self) -> tuple[Dependencies, ...]:
        """The folders of installed packages that its tasks need, and that a new worktree lacks."""
        files = sorted(self._tree.snapshot().revisions)
        return tuple(discover(self._fs, self._tree, files).dependencies.values())

    def has_program(self, name: str, cwd: str) -> bool:
        """Whether a command in that folder would find it."""
        path = job_environment(self._fs, cwd, self._settings)["PATH"]
        return shutil.which(name, path=path) is not None

    def task(self, task_id: str, recipe_digest: str | None = None) -> Task:
        """The task as it is now. With `recipe_digest`, its recipe must not have changed."""
        task = find_task(self._fs, self._tree, task_id)
        if recipe_digest not in (None, task.recipe_digest):
            raise JujuError(
                ErrorCode.FILE_CHANGED,
                f"The recipe of {task_id} has changed. It was not run.",
                recovery="Look at it again, and take its new digest from project_overview.",
            )
        return task

    def instruction_files(self, path: str = ROOT) -> tuple[str, ...]:
        """The files that guide work on `path`, which need not exist yet, nearest first."""
        located = self._fs.locate(path)
        own = [located.path] if located.is_folder else []
        found = []
        for folder in (*own, *paths.parents(located.path)):
            for name in _INSTRUCTION_FILES:
                with suppress(JujuError):
                    candidate = self._fs.locate(paths.join(folder, name))
                    if candidate.stat and not candidate.is_folder:
                        found.append(candidate.path)
            for name in _INSTRUCTION_FOLDERS:
                with suppress(JujuError):
                    if (rules := self._fs.locate(paths.join(folder, name))).is_folder:
                        listed = self._files.glob("**/*.{md,mdc}", rules.path).paths
                        found += (self._fs.locate(each).path for each in listed)
        # CLAUDE.md is often a link to AGENTS.md, which is then given once.
        return tuple(dict.fromkeys(found))

    def environment(self) -> Environment:
        variables = job_environment(
            self._fs, ROOT, self._settings, self._jobs.sandbox.temp_inside()
        )
        places = {name: shutil.which(name, path=variables["PATH"]) for name in _PROGRAMS}
        return Environment(
            juju_version=__version__,
            system=f"{platform.system()} {platform.release()}",
            machine=platform.machine(),
            shell=shell(),
            sandbox=self._jobs.sandbox.backend,
            virtual_environment=virtual_environment(self._fs),
            programs={name: self._fs.relative(place) for name, place in places.items() if place},
            variables=tuple(sorted(variables)),
        )
