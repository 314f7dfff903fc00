"""Which tasks are tests, and which of them a bare run means."""

import re
from collections.abc import Sequence
from typing import Final

from jujucore.fs import paths
from jujucore.fs.paths import ROOT
from jujucore.project import Task

_BUILD_TOOLS: Final = ("npm", "cargo", "go", "maven", "gradle")
# The first group of which a folder has any. A language's own runner gives the best evidence, and
# a project in two languages needs both.
_USUAL: Final = (
    ("project:test",),
    ("python:pytest", "python:unittest", *(f"{each}:test" for each in _BUILD_TOOLS)),
    *((name,) for name in ("make:test", "just:test", "tox:all", "make:tests", "project:tests")),
)
_TEST_NAME: Final = re.compile(
    r"(?:\b|_)(?:(?:py|unit|doc|vi)?tests?|specs?|e2e|unit|integration|jest|mocha)(?![a-z])"
    r"|^(?:tox:(?:all$|py)|maven:verify$|gradle:check$)"
)
_RUNNER: Final = re.compile(
    r"(?<![\w./-])(?:pytest|unittest|jest|vitest|mocha|(?:go|cargo) test"
    r"|node [^\n&|;]{0,200}--test)(?![\w./-])"
)
_NPMS_PLACEHOLDER: Final = "Error: no test specified"


def is_test(task: Task) -> bool:
    """Going by its name and recipe. Any other task that turns out to run tests is one too."""
    texts = (task.command, task.definition)
    return bool(_TEST_NAME.search(_name(task).lower()) or any(map(_RUNNER.search, texts)))


def usual_tests(tasks: Sequence[Task], files: Sequence[str]) -> list[Task]:
    """Those of the project that holds each file; else the root's; else every sub-project's."""
    by_folder: dict[str, dict[str, Task]] = {}
    for task in tasks:
        if _NPMS_PLACEHOLDER not in task.definition:
            by_folder.setdefault(task.cwd, {})[_name(task)] = task
    usual = {folder: found for folder, named in by_folder.items() if (found := _usual(named))}
    holders = (next(filter(usual.get, (path, *paths.parents(path))), None) for path in files)
    folders = sorted(set(filter(None, holders))) or ([ROOT] if ROOT in usual else list(usual))
    return [task for folder in folders for task in usual[folder]]


def _usual(named: dict[str, Task]) -> list[Task]:
    groups = ([named[name] for name in group if name in named] for group in _USUAL)
    return next(filter(None, groups), [])


def _name(task: Task) -> str:
    return task.task_id if task.cwd == ROOT else task.task_id.removesuffix(f"@{task.cwd}")
