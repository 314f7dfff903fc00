"""The projects under the root: which are real, which test files each has, and their members."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Final, TypeAlias

import attrs

from jujucore.config.documents import parse_json, parse_toml, table_at
from jujucore.errors import JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.globs import matching_below
from jujucore.fs.paths import ROOT
from jujucore.project import Task

Read: TypeAlias = Callable[[str], bytes | None]

#: These folders hold a test's input, a template, or other people's code.
SET_ASIDE: Final = re.compile(
    r"(?:^|/)(?:(?:[^/]*[-_.])?fixtures?_*|test[-_]?data|__mocks__|[^/]*\{\{[^/]*|(?:templates?|deps|extern(?:al)?)(?=/)"
    r"|_?vendor(?:ed)?|third[-_]?party|3rdparty|Pods)(?:/|$)",
    re.IGNORECASE,
)
_INSIDE_TESTS: Final = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)/(?!(?:e2e|integration)$)")
#: Test files' names, by tool. When in doubt a file counts, so that no project is passed over.
TEST_FILES: Final = {
    "python": re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$"),
    "npm": re.compile(r"(?i:test|spec|e2e).*\.(?:[cm]?[jt]sx?|coffee)$"),
    "go": re.compile(r"_test\.go$"),
    "cargo": re.compile(r"(?:^|/)tests/.*\.rs$"),
    "maven": re.compile(r"(?i:test).*\.(?:java|kt|scala|groovy|clj)$"),
    "django": re.compile(r"(?:^|/)test[^/]*\.py$"),
    "cmake": re.compile(r"(?:^|/)CMakeLists\.txt$"),
    "dotnet": re.compile(r"(?i:test|spec).*\.(?:cs|fs|vb)$"),
    "php": re.compile(r"(?i:test).*\.phpt?$"),
    "ruby": re.compile(r"_spec\.rb$"),
    "rake": re.compile(r"(?:test|spec).*\.rb$"),
    "rails": re.compile(r"_test\.rb$"),
}
TEST_FILES["gradle"], TEST_FILES["composer"] = TEST_FILES["maven"], TEST_FILES["php"]
#: The task that runs all of a project's tests, for each language and build tool.
RUNNERS: Final = (
    *("python:pytest", "python:unittest", "django:test", "npm:test", "cargo:test", "go:test"),
    *("maven:test", "gradle:test", "cmake:test", "dotnet:test", "composer:test", "php:phpunit"),
    *("ruby:rspec", "rake:test", "rails:test"),
)


@attrs.frozen(slots=False)
class ProjectLayout:
    """One selection's view of the visible files and of the tasks, by their ids."""

    files: Collection[str]
    tasks: Mapping[str, Task]
    read: Read
    _documents: dict[str, Mapping[str, Any]] = attrs.field(factory=dict, init=False)

    def task_at(self, folder: str, name: str) -> Task | None:
        return self.tasks.get(name if folder == ROOT else f"{name}@{folder}")

    def text(self, folder: str, *names: str) -> str:
        found = (self.read(paths.join(folder, name)) or b"" for name in names)
        return b"\n".join(found).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def document(self, folder: str, name: str) -> Mapping[str, Any]:
        """A JSON or TOML file's table, or an empty one if it cannot be read."""
        if (path := paths.join(folder, name)) not in self._documents:
            self._documents[path] = {}
            with suppress(ValueError):
                parse = parse_json if name.endswith(".json") else parse_toml
                self._documents[path] = table_at(parse(self.read(path) or b""))
        return self._documents[path]

    def folders_with(self, name: str) -> Sequence[str]:
        return self._folders_by_name.get(name, ())

    def folders_matching(self, pattern: str) -> set[str]:
        """The folders that hold a file whose name matches."""
        names = filter(re.compile(pattern).fullmatch, self._folders_by_name)
        return {folder for name in names for folder in self._folders_by_name[name]}

    def is_aside(self, folder: str) -> bool:
        """Whether the project there is vendored, a template, or a sample that tests work on."""
        is_aside = self.is_foreign(folder) or bool(_INSIDE_TESTS.search(folder))
        return is_aside and folder not in self._all_members

    def is_foreign(self, path: str) -> bool:
        """Whether it lies among fixtures, templates or vendored code, or in a submodule."""
        is_submodule = any(paths.is_within(path, each) for each in self._submodules)
        return is_submodule or bool(SET_ASIDE.search(path))

    def members(self, folder: str) -> list[str]:
        """The packages of the npm, Yarn or pnpm workspace that begins in this folder."""
        listed = self.document(folder, "package.json").get("workspaces")
        listed = listed.get("packages") if isinstance(listed, dict) else listed
        patterns = [*_texts(listed), *_texts(self.document(folder, "lerna.json").get("packages"))]
        pnpm = self.text(folder, "pnpm-workspace.yaml")
        for block in re.findall(r"^packages:(.*+(?:\n[\s#-].*+)*+)", pnpm, re.MULTILINE):
            patterns += re.findall(r"[^\s,\[\]'\"-][^\s,\[\]'\"]*+", re.sub("#.*", "", block))
        return matching(self.folders_with("package.json"), folder, patterns)

    def test_files(self, task: Task) -> Sequence[str]:
        """The test files of a language's own test task, without those of the projects below it."""
        return self._test_files[tool_of(task)].get(task.cwd, ())

    @cached_property
    def _test_files(self) -> dict[str, dict[str, list[str]]]:
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for tool, pattern in TEST_FILES.items():
            wanted = {name for name in RUNNERS if name.startswith(f"{tool}:")}
            folders = {task.cwd for task in self.tasks.values() if name_of(task) in wanted}
            for path in filter(pattern.search, self.files) if folders else ():
                if folder := next(filter(folders.__contains__, paths.parents(path)), None):
                    found[tool].setdefault(folder, []).append(path)
        return found

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, name in map(paths.split, self.files):
            found.setdefault(name, []).append(folder)
        return found

    @cached_property
    def _submodules(self) -> list[str]:
        return re.findall(r"^\s*+path\s*+=\s*+(.*\S)", self.text(ROOT, ".gitmodules"), re.MULTILINE)

    @cached_property
    def _all_members(self) -> set[str]:
        tops = (
            folder for folder in self.folders_with("package.json") if not self.is_foreign(folder)
        )
        packages = {member for folder in {ROOT, *tops} for member in self.members(folder)}
        # .NET keeps its test projects in a folder such as `tests`.
        dotnet = (task.cwd for task in self.tasks.values() if name_of(task) == "dotnet:test")
        return packages | {folder for folder in dotnet if not self.is_foreign(folder)}


def read_or_none(fs: WorkspaceFS, path: str) -> bytes | None:
    with suppress(JujuError):
        return fs.read_optional(path)
    return None


def name_of(task: Task) -> str:
    """The task's id without its folder, such as `npm:test`."""
    return task.task_id if task.cwd == ROOT else task.task_id.removesuffix(f"@{task.cwd}")


def tool_of(task: Task) -> str:
    return task.task_id.partition(":")[0]


def matching(folders: Iterable[str], top: str, patterns: object) -> list[str]:
    """The folders below `top` that a manifest's list of globs names. A leading `!` excludes."""
    return [each for each in matching_below(folders, top, _texts(patterns)) if each != top]


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
