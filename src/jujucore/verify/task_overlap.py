"""Whether one task runs all of another's tests. When reading cannot tell, the answer is no."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise
from typing import Final

from jujucore.config.documents import table_at
from jujucore.fs import paths
from jujucore.fs.paths import path_from
from jujucore.project import Task
from jujucore.project.dotnet import PROJECTS, SOLUTIONS
from jujucore.project.maven import artifacts_in, modules_in
from jujucore.project.python_tests import PYTEST_FOR_DJANGO, PYTHON_PROJECT, REQUIREMENTS
from jujucore.verify.layout import ProjectLayout, matching, name_of, tool_of
from jujucore.verify.recipe_steps import RecipeStep, Trace, is_computed, trace

PYTEST_SETTINGS: Final = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)

_PYTEST_SECTION: Final = re.compile(
    r"^\[(?:tool[.:])?pytest(?:\.ini_options)?\].*+((?:\n(?!\[).*+)*+)", re.MULTILINE
)
_PYTEST_FILE: Final = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_NEVER_ENTERED: Final = re.compile(r"(?:^|/)(?:\.[^/]+|build|dist|venv|[^/]*\.egg)(?:/|$)")
# The options by which each runner leaves tests out.
_FILTER_OPTIONS: Final = {
    "pytest": r"-[km].*|--(?:deselect|ignore|co$|collect-only|pyargs|config-file).*|-c",
    "jest": r"-t|--(?:testNamePattern|testPath(?:Ignore)?Patterns?|selectProjects|shard)\b.*",
    "vitest": r"-t|--(?:testNamePattern|exclude|project|shard)\b.*",
    "mocha": r"-[gf]|--(?:f?grep|ignore|exclude)\b.*",
    "node": r"--test-(?:name-pattern|skip-pattern|only|shard)\b.*",
    "unittest": r"-k.*",
    "go": r"--?(?:run|skip|short|list|tags)\b.*|-c",
    "cargo": r"-p|--(?:package|exclude|lib|bins?|tests?|doc|no-run|skip|manifest-path)\b.*",
    "maven": r"-D\S*(?i:test|skip|groups).*|-pl|--projects|-N|-f",
    "gradle": r"-x|--tests.*|--exclude-task|-p",
    "django": r"-[kp].*|--(?:tag|exclude-tag|pattern)\b.*",
    "ctest": r"-(?:[REILN]|LE)|--(?:tests-regex|exclude-regex|label-\w+|rerun-failed)",
    "dotnet": r"--filter.*|-t|--list-tests",
    "phpunit": r"--(?:filter|testsuite|(?:exclude-)?group|exclude-\w+)\b.*",
    "rspec": r"-[etEP]|--(?:example|tag|(?:exclude-)?pattern)\b.*",
}
# They may change which tests run, but need not leave any out.
_OTHER_SETTINGS: Final = ("-c", "--config-file", "--pyargs", "-tags", "--tags", "--manifest-path")
_PROGRAMS: Final = {
    "py.test": "pytest",
    "mvn": "maven",
    "mvnw": "maven",
    "gradlew": "gradle",
    "manage.py": "django",
    "pest": "phpunit",
    "simple-phpunit": "phpunit",
}
_GOALS: Final = {
    "maven": {"test", "package", "verify", "install"},
    "gradle": {"test", "check", "build"},
}
# With no arguments and no settings, these look for tests in every folder below.
_RECURSIVE: Final = {("node", ("--test",)), ("jest", ()), ("vitest", ()), ("vitest", ("run",))}
_IN_SOLUTION: Final = re.compile(r'"([^"\n]+\.(?:cs|fs|vb)proj)"')
_JS_SETTINGS: Final = r"(?:jest|vitest|vite)\.(?:config|workspace)\.\w+"


class Overlap:
    def __init__(self, layout: ProjectLayout) -> None:
        self._layout = layout
        self._traces: dict[Task, Trace] = {}
        self._crates = cache(self._read_crates)

    def trace(self, task: Task) -> Trace:
        if task not in self._traces:
            self._traces[task] = trace(self._layout, task)
        return self._traces[task]

    def covers(self, task: Task, other: Task) -> bool:
        own, others = self.trace(task), self.trace(other)
        if other.task_id in own.calls:
            return True
        certain = [step for step in own.leaves if step.is_certain]
        commands = {(step.cwd, step.words) for step in certain}
        if others.leaves and all(
            s.is_certain and (s.cwd, s.words) in commands for s in others.leaves
        ):
            return True
        if name_of(task) == name_of(other) == "maven:test" and self._builds_sibling(task, other):
            return True
        has_options = re.search(r"\b(?:PYTEST_ADDOPTS|GOFLAGS)=", own.text)
        return not has_options and any(self._step_covers(step, other) for step in certain)

    def options(self, task: Task) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each program that it runs, with its arguments and those from pytest's settings."""
        for step in self.trace(task).leaves:
            program, arguments = step.call
            if program == "pytest":
                arguments += tuple(_setting(self.pytest_settings(step.cwd), "addopts"))
            yield program, arguments

    def filters(self, task: Task) -> list[str]:
        """The options by which it leaves some of its tests out."""
        found = (name for call in self.options(task) for name in _filter_options(*call))
        # A module's own task selects the module, which leaves none of its tests out.
        own = ("-f", "-pl") if tool_of(task) == "maven" else ()
        return [name for name in dict.fromkeys(found) if name not in (*_OTHER_SETTINGS, *own)]

    def is_in_solution(self, task: Task, path: str) -> bool:
        """Whether the path lies in a project that a `dotnet test` builds."""
        steps = (step for step in self.trace(task).leaves if step.call[0] == "dotnet")
        folders = (each for step in steps for each in self._dotnet_projects(step))
        return any(paths.is_within(path, folder) for folder in folders)

    def outside_testpaths(self, task: Task, chosen: Sequence[Task]) -> list[str]:
        """The test files that its pytest passes over for `testpaths`, and no other call names."""
        calls = [s for each in chosen for s in self.trace(each).leaves if s.call[0] == "pytest"]
        found = []
        for folder in {step.cwd for step in self.trace(task).leaves if step in calls}:
            usual = _setting(self.pytest_settings(folder), "testpaths")
            if usual and (own := self._layout.task_at(folder, "python:pytest")):
                tests = filter(_PYTEST_FILE.search, self._layout.test_files(own))
                found += [test for test in tests if not _is_below(test, folder, usual)]
        for step in calls if found else ():
            if named := list(self._paths_among(step.cwd, step.call[1])):
                found = [test for test in found if not _is_below(test, step.cwd, named)]
        return found

    def _step_covers(self, step: RecipeStep, task: Task) -> bool:
        """Whether one command runs all the tests of a language's own task."""
        program, arguments = step.call
        runner, name = _PROGRAMS.get(program, program), name_of(task)
        if not paths.is_within(task.cwd, step.cwd):
            return False
        if _filter_options(program, arguments) or any(map(is_computed, arguments)):
            return False
        names = [word for word in arguments if not word.startswith("-")]
        is_here = step.cwd == task.cwd
        match runner, name:
            case "pytest", "python:pytest" | "python:unittest":
                return self._pytest_covers(step, arguments, task)
            case "unittest", "python:unittest":
                return self._unittest_covers(step, names, task)
            case "go", "go:test":
                wanted = {path_from(task.cwd, w) for w in task.command.split() if w.endswith("...")}
                return names[:1] == ["test"] and wanted <= {path_from(step.cwd, n) for n in names}
            case "pytest", "django:test":
                return self._pytest_covers_django(step, arguments, task)
            case "django", "django:test":
                script = next(word for word in step.words if word.endswith("manage.py"))
                return names == ["test"] and is_here and path_from(".", script) == "manage.py"
            case "dotnet", "dotnet:test":
                own = self._dotnet_projects(self.trace(task).leaves[0])
                return names[:1] == ["test"] and bool(own) and own <= self._dotnet_projects(step)
            case "ctest", "cmake:test":
                return is_here
            case ("phpunit", "php:phpunit") | ("rspec", "ruby:rspec" | "rake:spec"):
                is_plain = name != "rake:spec" or task.steps is not None
                return is_here and is_plain and names in ([], ["tests"], ["spec"])
            case ("artisan", "php:phpunit") | ("rails" | "rake", "rails:test" | "rake:test"):
                return is_here and arguments == ("test",)
            case "cargo", "cargo:test":
                return names == ["test"] and self._cargo_covers(step.cwd, arguments, task.cwd)
            case "maven" | "gradle", "maven:test" | "gradle:test" if runner == tool_of(task):
                has_goal = not _GOALS[runner].isdisjoint(names)
                return has_goal and self._is_module(runner, step.cwd, task.cwd)
            case _, "npm:test":
                return self._javascript_covers(step, task)
        return False

    def pytest_settings(self, folder: str) -> str | None:
        """The text of pytest's own section, or None if the folder has no settings for it."""
        for name in PYTEST_SETTINGS:
            section = _PYTEST_SECTION.search(self._layout.text(folder, name))
            if section or ("pytest" in name and paths.join(folder, name) in self._layout.files):
                return section[1] if section else ""
        return None

    def _pytest_covers(self, step: RecipeStep, arguments: Sequence[str], task: Task) -> bool:
        layout, settings = self._layout, self.pytest_settings(step.cwd)
        named = list(self._paths_among(step.cwd, arguments))
        usual = _setting(settings, "testpaths")
        usual = usual or list(self._paths_among(step.cwd, _setting(settings, "addopts")))
        tests = layout.test_files(task)
        if step.cwd == task.cwd:
            wanted = [test for test in tests if _is_below(test, step.cwd, usual)]
            return not named or (
                bool(wanted) and all(_is_below(t, step.cwd, named) for t in wanted)
            )
        # A sub-project's own settings and environment do not apply to a run from above.
        is_packaged = any(paths.join(task.cwd, name) in layout.files for name in PYTHON_PROJECT)
        has_own = self.pytest_settings(task.cwd) is not None or self._has_environment(task.cwd)
        if not (named or usual) and (has_own or (is_packaged and settings is None)):
            return False
        said = f"{settings}{layout.text(step.cwd, 'conftest.py')}"
        inner = [paths.below(test, step.cwd) for test in tests]
        return (
            not re.search("norecursedirs|--ignore|--deselect|collect_ignore|ignore_collect", said)
            and not any(map(_NEVER_ENTERED.search, inner))
            and (bool(inner) or not has_own)
            and all(_is_below(test, step.cwd, named or usual) for test in tests)
        )

    def _pytest_covers_django(self, step: RecipeStep, arguments: Sequence[str], task: Task) -> bool:
        """pytest passes over an app's `tests.py` unless its `python_files` names it."""
        layout, settings = self._layout, self.pytest_settings(step.cwd)
        said = layout.text(step.cwd, *PYTHON_PROJECT, *REQUIREMENTS, "conftest.py")
        patterns = _setting(settings, "python_files") or ["test_*.py"]
        places = list(self._paths_among(step.cwd, arguments)) or _setting(settings, "testpaths")
        tests = (t for t in layout.test_files(task) if b"def test" in (layout.read(t) or b""))
        return bool(PYTEST_FOR_DJANGO.search(said)) and all(
            _is_below(test, step.cwd, places)
            and any(fnmatchcase(paths.split(test)[1], pattern) for pattern in patterns)
            for test in tests
        )

    def _dotnet_projects(self, step: RecipeStep) -> set[str]:
        """The folders of the projects that a call of dotnet names, itself or by a solution."""
        arguments = step.call[1][1:]
        named = [word for word in arguments if word.endswith((*SOLUTIONS, *PROJECTS))]
        if not (named or any(self._paths_among(step.cwd, arguments))):
            own = self._layout.task_at(step.cwd, "dotnet:test")
            named = shlex.split(own.command)[-1:] if own else []
        found = set()
        for folder, name in (paths.split(path_from(step.cwd, word)) for word in named):
            is_solution = name.endswith(SOLUTIONS)
            listed = (
                _IN_SOLUTION.findall(self._layout.text(folder, name)) if is_solution else [name]
            )
            found |= {paths.split(path_from(folder, each.replace("\\", "/")))[0] for each in listed}
        return found

    def _paths_among(self, cwd: str, arguments: Sequence[str]) -> Iterator[str]:
        """The arguments that name test files or their folders, and are no option's value."""
        for before, word in pairwise(["", *arguments]):
            if not (word.startswith("-") or before in ("--cov", "--rootdir", "-p", "-n", "-o")):
                path = path_from(cwd, word.partition("::")[0])
                if "*" in word or any(paths.is_within(file, path) for file in self._layout.files):
                    yield word

    def _has_environment(self, folder: str) -> bool:
        return bool(self._layout.text(folder, ".venv/pyvenv.cfg", "venv/pyvenv.cfg").strip())

    def _unittest_covers(self, step: RecipeStep, names: Sequence[str], task: Task) -> bool:
        """Whether discovery finds every test. Each folder on the way down must be a package."""
        if names[:1] not in ([], ["discover"]) or len(names) > 2:
            return False
        start = path_from(step.cwd, names[1] if names[1:] else ".")

        def is_found(test: str) -> bool:
            between = (up for up in paths.parents(test) if not paths.is_within(start, up))
            return (
                paths.is_within(test, start)
                and paths.split(test)[1].startswith("test")
                and all(f"{up}/__init__.py" in self._layout.files for up in between)
            )

        return all(map(is_found, self._layout.test_files(task)))

    def _cargo_covers(self, top: str, arguments: Sequence[str], crate: str) -> bool:
        layout = self._layout
        manifest = layout.document(top, "Cargo.toml")
        if "workspace" not in manifest:
            return top == crate
        workspace = table_at(manifest, "workspace")
        is_implied = "package" not in manifest and "default-members" not in workspace
        if not (is_implied or {"--workspace", "--all"} & set(arguments)):
            return False
        return crate in self._crates(top)

    def _read_crates(self, top: str) -> set[str]:
        """The members of a Cargo workspace. Its root package's path dependencies are among them."""
        manifest = self._layout.document(top, "Cargo.toml")
        folders = self._layout.folders_with("Cargo.toml")
        workspace, dependencies = (table_at(manifest, key) for key in ("workspace", "dependencies"))
        needed = (table_at(each).get("path") for each in dependencies.values())
        members = matching(folders, top, workspace.get("members"))
        members += (path_from(top, path) for path in needed if isinstance(path, str))
        excluded = matching({*folders, *paths.all_parents(folders)}, top, workspace.get("exclude"))
        return {top, *(m for m in members if not any(paths.is_within(m, e) for e in excluded))}

    def _builds_sibling(self, task: Task, other: Task) -> bool:
        """Whether a Maven module needs the other, whose tests then run before its own."""
        tops = {maven_top(each) for each in (task, other)}
        if task.args or len(tops) > 1 or not (top := tops.pop()):
            return False
        layout = self._layout
        folders = (f for f in layout.folders_with("pom.xml") if self._is_module("maven", top, f))
        poms = {folder: artifacts_in(layout.text(folder, "pom.xml")) for folder in folders}
        built = [task.cwd]
        for folder in built:
            needed = poms[folder][1] if folder in poms else ()
            built += [f for f, (name, _) in poms.items() if name in needed and f not in built]
        return other.cwd in built

    def _is_module(self, tool: str, top: str, folder: str) -> bool:
        layout = self._layout
        if tool == "gradle":
            settings = layout.text(top, "settings.gradle", "settings.gradle.kts")
            name = paths.below(folder, top).replace("/", ":")
            return top == folder or bool(re.search(rf"[\"']:?{re.escape(name)}[\"']", settings))
        modules = modules_in(layout.text(top, "pom.xml"), top)
        below = (m for m in modules if not paths.is_within(top, m) and paths.is_within(folder, m))
        return top == folder or any(self._is_module(tool, module, folder) for module in below)

    def _javascript_covers(self, step: RecipeStep, task: Task) -> bool:
        layout, own = self._layout, self.trace(task).steps
        if step.call not in _RECURSIVE or [each.words for each in own] != [step.words]:
            return False
        folders = (step.cwd, task.cwd)
        return not (
            "/." in f"/{task.cwd}"
            or any("jest" in layout.document(folder, "package.json") for folder in folders)
            or not layout.folders_matching(_JS_SETTINGS).isdisjoint(folders)
        )


def maven_top(task: Task) -> str | None:
    """The folder at which the build of a Maven module's task starts."""
    found = re.search(r" -f (\S+)/pom\.xml ", task.command) if tool_of(task) == "maven" else None
    return path_from(task.cwd, found[1]) if found else None


def _filter_options(program: str, arguments: Sequence[str]) -> list[str]:
    pattern = _FILTER_OPTIONS.get(_PROGRAMS.get(program, program), "(?!)")
    return [word.partition("=")[0] for word in arguments if re.fullmatch(pattern, word)]


def _setting(section: str | None, key: str) -> list[str]:
    """The words of one of pytest's settings, whether it is in INI or in TOML."""
    pattern = rf"^{key}[ \t]*+[=:][ \t]*+(\[[^\]]*+|.*+(?:\n[ \t].*+)*+)"
    found = re.search(pattern, section or "", re.MULTILINE)
    return re.findall(r"[^\s,\[\]'\"]++", re.sub("#.*", "", found[1])) if found else []


def _is_below(path: str, cwd: str, patterns: Sequence[str]) -> bool:
    """Whether the path lies within one of these paths or globs. With none, every path does."""
    places = [path_from(cwd, each) for each in patterns]
    return not places or any(
        fnmatchcase(each, place) and each.count("/") == place.count("/")
        for each in (path, *paths.parents(path))
        for place in places
    )
