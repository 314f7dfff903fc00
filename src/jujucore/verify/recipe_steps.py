"""The commands that a task comes down to, found by reading its recipe and those that it calls."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile, pairwise
from typing import Final, NamedTuple

import attrs

from jujucore.fs import paths
from jujucore.fs.paths import path_from
from jujucore.project import Task
from jujucore.project.manifests import UNKNOWN
from jujucore.verify.layout import ProjectLayout, name_of

_MOST_STEPS: Final = 5000
_DEEPEST_CALL: Final = 20
_WORD: Final = re.compile(
    r"""\#[^\n]*+|&&|\|\||[\n;&|()]|\d?[<>]++&?[ \t]*+[^\s;&|()]*+"""
    r"""|(?:[^\s;&|()<>'"]++|'[^']*+'|"[^"]*+")++"""
)
_OPERATORS: Final = frozenset({"&&", "||", "\n", ";", "&", "|", "(", ")"})
_BRANCHES: Final = frozenset({"if", "case", "while", "until", "for", "function", "{", "pushd"})
_KEYWORDS: Final = _BRANCHES | {"then", "else", "elif", "do", "!"}
_CONDITIONS: Final = _BRANCHES | {"[", "[[", "test", "command", "which"}
# They run the rest of their arguments.
_LAUNCHERS: Final = re.compile(
    rf"{UNKNOWN}|\w+=.*|-.*|\$\{{?\w+\}}?|npx|env|cross-env|c8|nyc|exec|time|uv|poetry|pdm|pipenv"
    r"|hatch|run|python[\d.]*|coverage|bundle|php"
)
PACKAGE_MANAGERS: Final = ("npm", "pnpm", "yarn", "bun")
_FOLDER_OPTIONS: Final = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_MEMBER_OPTIONS: Final = ("-w", "--workspace", "-F", "--filter", "workspace")
_EVERY_MEMBER: Final = frozenset({"--workspaces", "-ws", "--ws", "-r", "--recursive", "workspaces"})
_SOME_MEMBERS: Final = re.compile(
    r"--(?:filter|since|scope|ignore|affected|projects|exclude|include|from)\b.*|-F|affected"
)


class RecipeStep(NamedTuple):
    """One simple command."""

    cwd: str
    words: tuple[str, ...]
    #: False if a condition may pass over it.
    is_certain: bool

    @property
    def call(self) -> tuple[str, tuple[str, ...]]:
        """The program and its arguments, without launchers such as `python -m` or `npx`."""

        def is_launcher(word: str) -> bool:
            return bool(_LAUNCHERS.fullmatch(word if "=" in word else posixpath.basename(word)))

        program, *arguments = [*dropwhile(is_launcher, self.words)] or [""]
        return posixpath.basename(program), tuple(word for word in arguments if word != "$@")


@attrs.define
class Trace:
    steps: list[RecipeStep] = attrs.Factory(list)
    #: The ids of the tasks that it is certain to run in full.
    calls: set[str] = attrs.Factory(set)
    #: The steps that lead to no other recipe or script.
    leaves: list[RecipeStep] = attrs.Factory(list)

    @property
    def text(self) -> str:
        return "\n".join(" ".join(step.words) for step in self.steps)


class _Call(NamedTuple):
    task: Task
    is_whole: bool = True


def trace(layout: ProjectLayout, task: Task) -> Trace:
    """Follow the task into the targets, scripts and workspace members that it calls."""
    found, seen = Trace(), {(task.task_id, True)}
    waiting = [(step, 0) for step in own_steps(task)]
    while waiting and len(found.steps) < _MOST_STEPS:
        step, depth = waiting.pop()
        found.steps.append(step)
        inner, calls = _script_steps(layout, step), list(_calls(layout, step))
        if not (inner or calls):
            found.leaves.append(step)
        for called, is_whole in calls:
            if is_certain := step.is_certain and is_whole:
                found.calls.add(called.task_id)
            if (called.task_id, is_certain) not in seen:
                seen.add((called.task_id, is_certain))
                inner += own_steps(called, is_certain)
        waiting += ((each, depth + 1) for each in inner if depth < _DEEPEST_CALL)
    return found


def _option_values(arguments: Sequence[str], *names: str) -> list[str]:
    """The values of these options, given as `-C dir` or as `--dir=dir`."""
    joined = (word.partition("=") for word in arguments)
    return [
        *(value for name, value in pairwise(arguments) if name in names),
        *(value for name, equals, value in joined if equals and name in names),
    ]


def is_computed(word: str) -> bool:
    """Whether only running the recipe would tell what the word stands for."""
    return any(mark in word for mark in (UNKNOWN, "$", "`"))


def own_steps(task: Task, is_certain: bool = True) -> list[RecipeStep]:
    # Arguments that go to make itself may change what the recipe does.
    is_certain &= not task.args or task.steps is None or task.main_step is not None
    scripts = task.steps_with_args()
    return [step for script in scripts for step in _parsed(script, task.cwd, is_certain)]


def _parsed(script: str, cwd: str, is_certain: bool) -> Iterator[RecipeStep]:
    words: list[str] = []
    outer_folders, after_or = [], False
    for token in [*_WORD.findall(script.replace("\\\n", " ")), "\n"]:
        if token not in _OPERATORS:
            if not re.match(r"#|\d?[<>]", token):
                words += shlex.split(token.replace("\\", "")) if token.strip("\\") else ()
            continue
        if words and words[0] in _CONDITIONS:
            is_certain = False
        words = list(dropwhile(_KEYWORDS.__contains__, words))
        if words[:1] == ["cd"]:
            cwd = UNKNOWN if is_computed(words[-1]) else path_from(cwd, words[-1])
        elif words:
            yield RecipeStep(cwd, tuple(words), is_certain and not after_or)
        words, after_or = [], token == "||"
        if token == "(":
            outer_folders.append(cwd)
        elif token == ")" and outer_folders:
            cwd = outer_folders.pop()


def _script_steps(layout: ProjectLayout, step: RecipeStep) -> list[RecipeStep]:
    """The steps of the shell script or the commands that this step runs, if it runs any."""
    if step.call[0] == "concurrently":
        commands = (word for word in step.call[1] if " " in word and not word.startswith("-"))
        return [each for text in commands for each in _parsed(text, step.cwd, step.is_certain)]
    words = [word for word in step.words if not re.fullmatch(r"\w+=.*|-.*|(?:ba|z)?sh", word)]
    if words and (path := path_from(step.cwd, words[0])) in layout.files:
        text = layout.text(*paths.split(path))
        if path.endswith(".sh") or re.match(r"#!.*sh\b", text):
            return list(_parsed(text, step.cwd, step.is_certain))
    return []


def _calls(layout: ProjectLayout, step: RecipeStep) -> Iterator[_Call]:
    program, arguments = step.call
    folder = path_from(step.cwd, next(iter(_option_values(arguments, *_FOLDER_OPTIONS)), "."))
    values = _option_values(arguments, *_FOLDER_OPTIONS, *_MEMBER_OPTIONS)
    names = [word for word in arguments if not word.startswith("-") and word not in values]
    if program in ("make", "just"):
        # A variable or another makefile may change what the recipe does.
        is_whole = not any("=" in word or word in ("-f", "-n") for word in arguments)
        tasks = (layout.task_at(folder, f"{program}:{name}") for name in names)
        yield from (_Call(task, is_whole) for task in tasks if task)
    elif program == "composer":
        script, *passed_on = [*dropwhile(("run", "run-script").__contains__, names)] or [""]
        if task := layout.task_at(folder, f"composer:{script}"):
            yield _Call(task, not passed_on and "--" not in arguments)
    elif program in PACKAGE_MANAGERS:
        yield from _script_calls(layout, folder, arguments, names)
    elif program in ("turbo", "lerna", "nx"):
        scripts = ",".join([*names, *_option_values(arguments, "--target", "--targets")]).split(",")
        is_whole = not any(map(_SOME_MEMBERS.fullmatch, arguments))
        for member in layout.members(folder):
            tasks = (layout.task_at(member, f"npm:{name}") for name in scripts)
            yield from (_Call(task, is_whole) for task in tasks if task)
    elif program == "concurrently":
        scripts = [word[4:] for word in names if word.startswith("npm:")]
        for task in layout.tasks.values():
            if task.cwd == folder and any(fnmatchcase(name_of(task), f"npm:{n}") for n in scripts):
                yield _Call(task)
    elif program in ("npm-run-all", "run-s", "run-p"):
        for task in layout.tasks.values():
            if task.cwd == folder and any(fnmatchcase(name_of(task), f"npm:{n}") for n in names):
                yield _Call(task, name_of(task).count(":") <= 2)


def _script_calls(
    layout: ProjectLayout, folder: str, arguments: Sequence[str], names: Sequence[str]
) -> Iterator[_Call]:
    verbs = ("run", "run-script", "workspace", "workspaces", "foreach")
    script, *passed_on = [*dropwhile(verbs.__contains__, names)] or [""]
    folders, is_whole = [folder], not (passed_on or "--" in arguments)
    if wanted := _option_values(arguments, *_MEMBER_OPTIONS):
        folders = [m for m in layout.members(folder) if _is_named(layout, folder, m, wanted)]
        is_whole &= not any(each.startswith("!") for each in wanted)
    elif not _EVERY_MEMBER.isdisjoint(arguments):
        folders = layout.members(folder)
        is_whole &= not any(map(_SOME_MEMBERS.fullmatch, arguments))
    for each in folders:
        if task := layout.task_at(each, "npm:test" if script == "t" else f"npm:{script}"):
            yield _Call(task, is_whole)


def _is_named(layout: ProjectLayout, top: str, member: str, patterns: Sequence[str]) -> bool:
    names = (str(layout.document(member, "package.json").get("name")), paths.below(member, top))
    return any(fnmatchcase(name, each.removeprefix("./")) for name in names for each in patterns)
