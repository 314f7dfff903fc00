"""A task's command, with a request for a machine-readable report and for a run from scratch.

The report's folder is new for each run, and an approval must outlast that. So the command names it
only as $JUJU_REPORTS.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Final

import attrs

from jujucore.project import Task, justfiles
from jujucore.project.dotnet import TESTING_PLATFORM
from jujucore.project.recipes import MAKEFILES
from jujucore.verify.task_overlap import PYTEST_SETTINGS
from jujucore.verify.watch_mode import options_to_run_once

REPORTS: Final = "JUJU_REPORTS"
#: The files of `reporters`, which that folder holds.
REPORTERS: Final = ("juju_unittest.py", "juju_node.mjs")
#: The folder in it where runners keep what they would remember for their next run.
RUNNER_CACHE: Final = "juju-memory"

_WRAPPERS: Final = {"make": MAKEFILES, "just": justfiles.NAMES}
_MOST_SCRIPTS: Final = 8
# They run the rest of their arguments.
_LAUNCHERS: Final = re.compile(
    r"\w+=.*|npx|env|cross-env|c8|nyc|yarn|pnpm|exec|uv|poetry|pdm|run|python[\d.]*|coverage|-m"
    r"|bundle|php"
)
_OPTIONS: Final = {
    "pytest": f'--junitxml="${REPORTS}/pytest.xml"',
    "jest": f'--json --outputFile="${REPORTS}/jest.json" --testLocationInResults',
    "vitest": f'--reporter=default --reporter=json --outputFile.json="${REPORTS}/vitest.json"',
    # In a dry run, it would report every test as passed.
    "mocha": f'--no-dry-run --reporter=json --reporter-option="output=${REPORTS}/mocha.json"',
    "phpunit": f'--log-junit "${REPORTS}/phpunit.xml"',
    "dotnet": f'--logger trx --results-directory "${REPORTS}"',
}
# With these, `dotnet test` has its own place for reports, or would refuse ours.
_OWN_DOTNET: Final = re.compile(r"--(?:results-directory|solution|project)\b.*")
_FOR_RSPEC: Final = (
    f"export SPEC_OPTS=\"$SPEC_OPTS --format progress --format json --out '${REPORTS}/rspec.json'\""
)
# A script that chooses its own report keeps it.
_OWN_REPORTER: Final = re.compile(r"--json|--outputFile.*|--test-reporter.*|--log-junit.*|--")
# Many of these watch for changes unless CI is set.
_JAVASCRIPT: Final = re.compile(r"\b(?:npm|npx|pnpm|yarn|bun|vitest|jest|react-scripts) ")
_FOR_NODE: Final = (
    'export NODE_OPTIONS="$NODE_OPTIONS --test-reporter=spec --test-reporter-destination=stdout'
    f' --test-reporter=\\"${REPORTS}/juju_node.mjs\\"'
    f' --test-reporter-destination=\\"${REPORTS}/node.tap\\""'
)
_PYTEST_REPORT: Final = f"--junitxml='${REPORTS}/pytest.xml'"
# With no memory of earlier runs, --lf, --sw and --testmon run every test.
_PYTEST_CACHE: Final = f"-o cache_dir='${REPORTS}/{RUNNER_CACHE}/pytest'"
_FROM_SCRATCH: Final = {
    "testmon": f'export TESTMON_DATAFILE="${REPORTS}/{RUNNER_CACHE}/testmon"',
    "turbo": "export TURBO_FORCE=true",
    "nx": "export NX_SKIP_NX_CACHE=true",
    "lerna": "export NX_SKIP_NX_CACHE=true",
}
# Composer would end a script after five minutes.
_FOR_COMPOSER: Final = "export COMPOSER_PROCESS_TIMEOUT=0"
_FOR_GO: Final = 'export GOFLAGS="$(go env GOFLAGS) -count=1 -v"'
# Cargo goes by modification times, so it misses a source that is put back with an old one.
_FOR_CARGO: Final = (
    '(top=$(cargo locate-project --workspace --message-format plain) && cd "${top%/*}" &&'
    " find . -name target -prune -o -name '*.rs' -cnewer target/debug/deps"
    " ! -newer target/debug/deps -print 2>/dev/null | grep -q . &&"
    " cargo tree -q --workspace --depth 0 --prefix none |"
    ' while read -r name _; do [ -z "$name" ] || cargo clean -q -p "$name"; done) 2>/dev/null'
)


@attrs.frozen
class ReportRequest:
    script: str
    #: The runner that was asked. Without its report the run has not ended, whatever it prints.
    runner: str | None = None
    #: Nothing else runs, so no other output is evidence.
    is_alone: bool = False
    #: The runner was told not to watch, whatever its recipe says.
    runs_once: bool = False


def request_for(
    task: Task, read: Callable[[str], bytes | None], called: str = "", arguments: Sequence[str] = ()
) -> ReportRequest:
    """Build the script. `read` reads in the task's folder, and `called` has the called recipes."""
    if task.task_id.startswith("cargo:test") and "--no-fail-fast" not in task.args:
        task = attrs.evolve(task, args=("--no-fail-fast", *task.args))
    command = task.command_with(arguments)
    if task.task_id.startswith("python:unittest"):
        return ReportRequest(_with_unittest_report(command), "unittest", is_alone=True)
    if task.task_id.startswith("gradle:"):
        # Or it would find its tests up to date, and leave their old reports.
        return ReportRequest(f"{command} --rerun-tasks")
    steps, is_script = task.steps_with_args(), task.main_step is not None
    words, is_alone = _last_command(command if task.main_step is None else steps[task.main_step])
    is_alone &= not is_script or len(steps) == 1
    runner, first = _runner(words), []
    once = options_to_run_once(runner, words)
    recipes = f"{command}\n{task.definition}\n{called}"
    files = (read(name) or b"" for name in (*PYTEST_SETTINGS, *_scripts_behind(task)))
    settings = recipes + b"\n".join(files).decode(errors="replace")
    has_junit = "no:junitxml" not in settings
    if any(map(_OWN_REPORTER.fullmatch, words)) or (runner == "pytest" and not has_junit):
        runner = None
    if runner == "dotnet" and (
        any(map(_OWN_DOTNET.fullmatch, words)) or TESTING_PLATFORM in (read("global.json") or b"")
    ):
        runner = None
    # Its text does not show that a test called `exit`, so a wrapper's RSpec is asked too.
    is_ruby = re.search(r"\b(?:rspec|rake)\b", recipes)
    if asks_rspec := bool(is_ruby) and not re.search(r"rspec.* (?:-o|--out)\b", settings):
        first.append(_FOR_RSPEC)
    if options := [*once, *([_OPTIONS[runner]] if runner in _OPTIONS else [])]:
        joint = "" if task.args else task.joint
        command = " ".join([command.rstrip() + joint, *options])
    if runner == "node":
        if "--watch" in words and is_alone:
            # No later option turns this one off, so the script runs without it.
            command = re.sub(r"\s--watch(?!\S)", "", steps[0])
        first.append(_FOR_NODE)
    elif runner == "unittest" and not is_script and " -m unittest" in command:
        command = _with_unittest_report(command)
    elif runner == "go" and is_alone and not is_script and "go test" in command:
        command = command.replace("go test", "go test -json -count=1", 1)
    elif runner not in _OPTIONS and not (runner == "rspec" and asks_rspec):
        runner = None
    is_alone = is_alone and runner is not None
    for_pytest = [] if "no:cacheprovider" in settings else [_PYTEST_CACHE]
    if has_junit and not is_alone:
        for_pytest.append(_PYTEST_REPORT)
    if for_pytest and (runner == "pytest" or not is_alone):
        first.append(f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS {" ".join(for_pytest)}"')
    if not is_alone and (
        read("go.mod") is not None or read("go.work") is not None or "go test" in recipes
    ):
        first.append(_FOR_GO)
    # Its older versions print TAP only when they are told to.
    if is_script and re.search(r"\btap\s", f"{task.definition} "):
        first.append("export TAP=1")
    if re.search(r"\bcomposer ", recipes):
        first.append(_FOR_COMPOSER)
    if _JAVASCRIPT.search(recipes):
        first.append("export CI=true")
    if "cargo test" in recipes:
        first.append(_FOR_CARGO)
    first += (line for name, line in _FROM_SCRATCH.items() if re.search(rf"\b{name}\b", settings))
    return ReportRequest(
        "\n".join([*first, command]), runner, is_alone, bool(once) or runner == "node"
    )


def _scripts_behind(task: Task) -> list[str]:
    """The files in which a wrapper may give the runner its options."""
    words = dict.fromkeys(re.findall(r"[\w./-]++", f"{task.command}\n{task.definition}"))
    scripts = [word for word in words if word.endswith(".sh") or word.startswith("./")]
    return [*(name for word in words for name in _WRAPPERS.get(word, ())), *scripts[:_MOST_SCRIPTS]]


def _with_unittest_report(command: str) -> str:
    return command.replace(" -m unittest", f' "${REPORTS}/juju_unittest.py"')


def _last_command(script: str) -> tuple[list[str], bool]:
    """The words that added arguments would join, and whether they are the whole script."""
    script = script.strip()
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return [], False
    operators = [at for at, word in enumerate(words) if word and not word.strip("();<>|&")]
    if re.search(r"[\n`#]", script) or (operators and words[operators[-1]] not in ("&&", ";")):
        return [], False
    return words[operators[-1] + 1 :] if operators else words, not operators


def _runner(words: list[str]) -> str | None:
    names = [word if "=" in word else posixpath.basename(word) for word in words]
    while names and _LAUNCHERS.fullmatch(names[0]):
        del names[0]
    match names:
        case ["pytest" | "jest" | "vitest" | "mocha" | "unittest" | "rspec" as name, *_]:
            return name
        case ["phpunit" | "pest" | "simple-phpunit", *_]:
            return "phpunit"
        case ["dotnet", "test", *_]:
            return "dotnet"
        case ["_mocha", *_]:
            return "mocha"
        case ["react-scripts", "test", *_]:
            return "jest"
        case ["go", "test", *_]:
            return "go"
        case ["node", *rest] if "--test" in rest:
            return None if any(word.startswith("NODE_OPTIONS=") for word in words) else "node"
        case ["node", *rest] if {"jest", "jest.js"} & set(rest):
            return "jest"
    return None
