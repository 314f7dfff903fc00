"""Which tasks are tests, and which of them a bare run means.

A task is dropped if another is certain to run its tests. So a `make test` that calls `pytest` runs
alone, and one that calls `pytest -k fast` runs beside `python:pytest`. In a Django project, pytest
replaces `manage.py test` only if it is set up for Django and collects every test file.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Final

import attrs

from jujucore.fs import paths
from jujucore.project import Task
from jujucore.verify.layout import RUNNERS, TEST_FILES, ProjectLayout, name_of, tool_of
from jujucore.verify.named_tasks import COMMAND, MOST_TASKS
from jujucore.verify.recipe_steps import PACKAGE_MANAGERS, own_steps
from jujucore.verify.task_overlap import Overlap

_WRAPPERS: Final = ("make:test", "make:tests", "just:test", "project:tests")
# A folder offers the first of these groups of which it has any.
_USUAL: Final = (
    ("project:test",),
    (*_WRAPPERS, *RUNNERS),
    ("tox:all",),
    ("npm:test:unit", "rake:spec"),
)
_TEST_NAME: Final = re.compile(
    r"(?:\b|_)(?:(?:py|unit|doc|vi)?tests?|specs?|e2e|unit|integration|jest|mocha|rspec|phpunit)(?![a-z])"
    r"|^(?:tox:(?:all$|py)|maven:verify$|gradle:check$)"
)
_RUNNER: Final = re.compile(
    r"(?<![\w./-])(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|(?:go|cargo|dotnet) test"
    r"|node [^\n&|;]{0,200}--test)(?![\w./-])"
)
_NPMS_PLACEHOLDER: Final = "Error: no test specified"
_NEED_A_PROGRAM: Final = ("go:test", "maven:test", "dotnet:test")
_FAIL_WITH_NO_TESTS: Final = ("pytest", "unittest", "jest", "vitest", "mocha")
_FINDS_OTHER_FILES: Final = re.compile(
    r"python_files|doctest|testpaths|--nb|includeSource|testMatch|testRegex|\b(?:include|spec)\W*:"
)
_JS_SUFFIXES: Final = ("js", "cjs", "mjs", "ts", "mts", "json")
_JS_SETTINGS: Final = (
    *(f"{tool}.config.{suffix}" for tool in ("jest", "vite") for suffix in _JS_SUFFIXES),
    *(f".mocharc.{each}" for each in ("js", "cjs", "json", "yml", "yaml")),
    "package.json",
)
_JS_MANIFEST: Final = r"package\.json|deno\.jsonc?"
# A manifest's name, and the test files that such a project may have with no task to run them.
_WITHOUT_A_TASK: Final = {
    r"Gemfile": r"_(?:spec|test)\.rb$",
    r".*\.[cf]sproj": r"Tests?\.[cf]s$",
    r"pubspec\.yaml": r"_test\.dart$",
    r"composer\.json": r"Test\.php$",
    r"mix\.exs": r"_test\.exs$",
    r"Package\.swift": r"Tests\.swift$",
    _JS_MANIFEST: r"[._](?:test|spec)\.[cm]?[jt]sx?$",
}


def is_test(task: Task) -> bool:
    """Whether its name or recipe marks it as a test. Another task may still turn out to be one."""
    if tool_of(task) == COMMAND:
        return True
    texts = (task.command, task.definition)
    return bool(_TEST_NAME.search(name_of(task).lower()) or any(map(_RUNNER.search, texts)))


@attrs.frozen(slots=False)
class DefaultTasks:
    _layout: ProjectLayout
    _overlap: Overlap
    #: The folders whose manifests could not be read, each with the reason.
    _unread: Mapping[str, str]
    #: Gives the paths that have been edited. It is called only if they matter.
    _edited: Callable[[], Collection[str]]
    _has_program: Callable[[str, str], bool]

    def usual(self, files: Sequence[str]) -> list[Task]:
        """The tests of every project, or of those that hold these files or have been edited.

        It stops once there are more than `MOST_TASKS`.
        """
        folders = sorted(self._due(files), key=lambda folder: (len(paths.names_of(folder)), folder))
        candidates = [task for folder in folders for task in self._offered[folder]]
        chosen: list[Task] = []
        for task in self._worth_running(candidates) or candidates[:1]:
            if len(chosen) <= MOST_TASKS and not self.is_covered(task, chosen):
                chosen = [*(each for each in chosen if not self.is_covered(each, [task])), task]
        return chosen

    def gaps(self, files: Sequence[str]) -> list[str]:
        """A sentence for each project whose tests are due, and which has no task to run them."""

        def is_due(folder: str) -> bool:
            if files or self._layout.is_aside(folder):
                return any(paths.is_within(path, folder) for path in (*files, *self._edited()))
            return True

        found = list(self._unread.items())
        for folder, test in self._tests_without_a_task:
            advice = "Give its project a `test` script or make target."
            found.append((folder, f"No task runs {test}. {advice}"))
        return list(dict.fromkeys(sentence for folder, sentence in found if is_due(folder)))

    def left_out(self, chosen: Sequence[Task]) -> list[str]:
        """The tests that the chosen tasks do not run, as a summary names them."""
        ids = {task.task_id for task in chosen}
        others = (t for t in self._layout.tasks.values() if t.task_id not in ids and _has_tests(t))
        found = [
            task.task_id
            for task in others
            if not (self.is_covered(task, chosen) or self._only_calls(task, chosen))
            # `tox:all` stands for each of tox's environments.
            and (tool_of(task) != "tox" or name_of(task) == "tox:all")
        ]
        for task in chosen:
            if filters := self._overlap.filters(task):
                found.append(f"what {task.task_id} leaves out with {' and '.join(filters)}")
        found += (test for _, test in self._tests_without_a_task)
        return found + self._stray_tests(chosen)

    def is_covered(self, task: Task, by: Sequence[Task]) -> bool:
        return any(each == task or self._overlap.covers(each, task) for each in by)

    def may_have_no_tests(self, task: Task, chosen: Sequence[Task]) -> bool:
        """Beside other tasks, one that is known to run no test file may pass as a command."""
        if len(chosen) < 2 or name_of(task) not in (*_WRAPPERS, *RUNNERS):
            return False
        if name_of(task) in _WRAPPERS and not any(
            other != task and paths.is_within(other.cwd, task.cwd) for other in chosen
        ):
            return False
        return not self._runs_test_files(task)

    @cached_property
    def _offered(self) -> dict[str, list[Task]]:
        """Each project's usual test tasks, by its folder."""

        def named(folder: str, names: Sequence[str]) -> list[Task]:
            tasks = filter(None, (self._layout.task_at(folder, name) for name in names))
            return [task for task in tasks if _NPMS_PLACEHOLDER not in task.definition]

        folders = {task.cwd for task in self._layout.tasks.values()}
        found = {f: next(filter(None, (named(f, names) for names in _USUAL)), []) for f in folders}
        return {folder: tasks for folder, tasks in found.items() if tasks}

    def _due(self, files: Sequence[str]) -> set[str]:
        own = {folder for folder in self._offered if not self._layout.is_aside(folder)}
        due = self._projects_holding(files) or own or set(self._offered)
        return (
            due if len(due) == len(self._offered) else due | self._projects_holding(self._edited())
        )

    def _projects_holding(self, files: Collection[str]) -> set[str]:
        """The nearest project that holds each, and the one above if that is set aside."""
        found = set()
        for path in files:
            for folder in filter(self._offered.__contains__, (path, *paths.parents(path))):
                found.add(folder)
                if not self._layout.is_aside(folder):
                    break
        return found

    def _worth_running(self, candidates: Sequence[Task]) -> list[Task]:
        def is_replaceable(task: Task) -> bool:
            is_beside = any(name_of(each) in RUNNERS for each in self._offered[task.cwd])
            is_wrapper = tool_of(task) in ("make", "just")
            if is_wrapper and is_beside and not self._has_program(tool_of(task), task.cwd):
                return True
            if name_of(task) == "composer:test" and not self._has_program("composer", task.cwd):
                return self._layout.task_at(task.cwd, "php:phpunit") is not None
            if name_of(task) in _NEED_A_PROGRAM and not self._runs_test_files(task):
                program = task.command.removeprefix("GOWORK=off ").split()[0]
                is_missing = "/" not in program and not self._has_program(program, task.cwd)
                return is_missing and bool(self._with_test_files)
            # Run one by one, a workspace's members each give a report of their own.
            return len(candidates) <= MOST_TASKS and self._only_calls(task, candidates)

        return [task for task in candidates if self._has_work(task) and not is_replaceable(task)]

    def _only_calls(self, task: Task, others: Sequence[Task]) -> bool:
        """Whether it is one call of a package manager, for scripts that are among the others."""
        steps = own_steps(task) if tool_of(task) == "npm" else ()
        if len(steps) != 1 or steps[0].words[0] not in PACKAGE_MANAGERS:
            return False
        called = [self._layout.tasks[each] for each in self._overlap.trace(task).calls]
        members = [each for each in called if name_of(each) == "npm:test" and each != task]
        running = [member for member in members if member in others]
        return bool(running) and all(
            self.is_covered(each, running) or not self._has_work(each) for each in called
        )

    def _has_work(self, task: Task) -> bool:
        """Whether it is more than a plain call of a runner that would fail for lack of tests."""
        if name_of(task) not in RUNNERS or self._runs_test_files(task):
            return True
        calls = [step.call for step in self._overlap.trace(task).steps]
        if len(calls) != 1 or calls[0][0] not in _FAIL_WITH_NO_TESTS or {*calls[0][1]} - {"run"}:
            return True
        if tool_of(task) == "python":
            return bool(_FINDS_OTHER_FILES.search(self._overlap.pytest_settings(task.cwd) or ""))
        return bool(_FINDS_OTHER_FILES.search(self._layout.text(task.cwd, *_JS_SETTINGS)))

    def _runs_test_files(self, task: Task) -> bool:
        if name_of(task) in RUNNERS and self._layout.test_files(task):
            return True
        below = (t for t in self._with_test_files if paths.is_within(t.cwd, task.cwd))
        return any(self._overlap.covers(task, other) for other in below)

    @cached_property
    def _with_test_files(self) -> list[Task]:
        runners = (task for task in self._layout.tasks.values() if name_of(task) in RUNNERS)
        return list(filter(self._layout.test_files, runners))

    @cached_property
    def _tests_without_a_task(self) -> list[tuple[str, str]]:
        """The projects with test files that no task at or above them might run, each with one."""
        layout, found = self._layout, dict[str, str]()
        for manifest, pattern in _WITHOUT_A_TASK.items():
            folders = layout.folders_matching(manifest)
            for test in sorted(filter(re.compile(pattern).search, layout.files)) if folders else ():
                above = list(paths.parents(test))
                folder = next(filter(folders.__contains__, above), None)
                tasks = (task for up in above for task in self._offered.get(up, ()))
                is_new = folder not in found and not layout.is_foreign(test)
                if folder and is_new and not any(self._may_run(task, test) for task in tasks):
                    found[folder] = test
        return sorted(found.items())

    def _stray_tests(self, chosen: Sequence[Task]) -> list[str]:
        """Name a test file for each folder outside `testpaths` or any JavaScript project."""
        layout, found = self._layout, dict[str, str]()
        tests = [test for task in chosen for test in self._overlap.outside_testpaths(task, chosen)]
        packages = layout.folders_matching(_JS_MANIFEST)
        for test in filter(re.compile(_WITHOUT_A_TASK[_JS_MANIFEST]).search, layout.files):
            above = list(paths.parents(test))
            tasks = (task for up in above for task in self._offered.get(up, ()))
            if packages.isdisjoint(above) and not any(self._may_run(task, test) for task in tasks):
                tests.append(test)
        for test in sorted(tests):
            if not layout.is_foreign(test):
                found.setdefault(paths.split(test)[0], test)
        return list(found.values())

    def _may_run(self, task: Task, test: str) -> bool:
        if name_of(task) == "dotnet:test":
            return self._overlap.is_in_solution(task, test)
        if tool_of(task) == "npm" or name_of(task) in RUNNERS:
            return bool(TEST_FILES[tool_of(task)].search(test))
        programs = {step.call[0] for step in self._overlap.trace(task).leaves}
        is_known = bool(programs) and programs <= {"pytest", "unittest", "go", "cargo"}
        return not is_known


def _has_tests(task: Task) -> bool:
    """Whether it is a test task that a person would miss in a run."""
    is_idle = _NPMS_PLACEHOLDER in task.definition or re.search("watch|debug", name_of(task))
    return is_test(task) and not is_idle
