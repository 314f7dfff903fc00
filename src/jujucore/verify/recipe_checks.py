"""What a task's recipe tells, before it runs, about the evidence that it can give."""

import re
from collections.abc import Iterator
from typing import Final

from jujucore.project import Task
from jujucore.project.ruby import RAKEFILES
from jujucore.verify.layout import ProjectLayout
from jujucore.verify.recipe_steps import Trace
from jujucore.verify.task_overlap import Overlap

# The options by which a runner chooses tests from git or from an earlier run, and which JUJU
# cannot turn off.
_INCREMENTAL_OPTIONS: Final = {
    "pytest": r"--picked(?:=only)?",
    "jest": r"-[of]|--(?:only-?(?:changed|failures)|changed-?since|last-?commit)(?:=(?!false).*)?",
    "vitest": r"--changed(?:=(?!false).*)?",
    "node": r"--test-rerun-failures.*",
    "playwright": r"--(?:last-failed|only-changed).*",
    "rspec": r"--(?:only-failures|next-failure)",
    "ctest": r"--rerun-failed",
    "pest": r"--(?:dirty|retry)",
    "mix": r"--(?:stale|failed)",
    "nx": r"affected.*",
    "turbo": r"--affected",
    "lerna": r"--since.*",
}
_PYTEST_INCREMENTAL: Final = r"--(?:lf|last-failed|sw|stepwise)(?:-skip)?"
_JS_SETTINGS: Final = {
    "jest": ("package.json", *(f"jest.config.{x}" for x in ("js", "cjs", "mjs", "ts", "json"))),
    "vitest": tuple(
        f"{a}.config.{b}" for a in ("vite", "vitest") for b in ("js", "mjs", "ts", "mts")
    ),
}
_INCREMENTAL_SETTING: Final = re.compile(
    r"""\b(onlyChanged|onlyFailures|lastCommit|changedSince|changed)["']?\s*+:\s*+(?:true|["'])"""
)
# With these, a runner reports each test as passed and runs none.
_RSPEC_HELPERS: Final = ("spec/spec_helper.rb", "spec/rails_helper.rb")
_DRY_RUN_OPTIONS: Final = {
    "pytest": r"--setup-?(?:only|plan)",
    "rspec": r"(?:--dry-run|\bdry_run *= *true)",
    "mocha": r"--dry-run",
}
_RUNS_NO_TEST: Final = re.compile(
    r"--(?:version|help|co|collect-only|clearCache|listTests|no-run|passWithNoTests)|-c|-list"
)


def incremental_options(task: Task, layout: ProjectLayout, overlap: Overlap) -> Iterator[str]:
    """A sentence for each option that has the task run only what changed or failed before."""
    trace, patterns = overlap.trace(task), dict(_INCREMENTAL_OPTIONS)
    if re.search(r"PYTEST_ADDOPTS=(?!.*\$\W{0,2}PYTEST_ADDOPTS)|cache_dir", trace.text):
        # The recipe takes away the empty cache that pytest is given.
        patterns["pytest"] += f"|{_PYTEST_INCREMENTAL}"
    found = [
        word
        for program, arguments in overlap.options(task)
        for word in arguments
        if re.fullmatch(patterns.get(program, "(?!)"), word, re.IGNORECASE)
    ]
    for step in trace.leaves:
        found += _INCREMENTAL_SETTING.findall(
            layout.text(step.cwd, *_JS_SETTINGS.get(step.call[0], ()))
        )
    for option in dict.fromkeys(found):
        yield (
            f"With {option} it runs only the tests that git or an earlier run points to."
            " Take that out, or name a task that runs them all."
        )


def dry_runs(task: Task, layout: ProjectLayout, overlap: Overlap) -> Iterator[str]:
    """A sentence for each option with which a runner only pretends to run its tests."""
    calls = [(program, " ".join(arguments)) for program, arguments in overlap.options(task)]
    trace = overlap.trace(task)
    for program, variable in (("pytest", "PYTEST_ADDOPTS="), ("rspec", "SPEC_OPTS=")):
        calls += ((program, w) for step in trace.steps for w in step.words if variable in w)
    for step in trace.leaves:
        rakefile = layout.text(step.cwd, *RAKEFILES) if step.call[0] == "rake" else ""
        if step.call[0] == "rspec" or "RSpec" in rakefile:
            settings = layout.text(step.cwd, ".rspec", ".rspec-local", *_RSPEC_HELPERS)
            calls += (("rspec", line) for line in re.findall(r"(?m)^[^#\n]++", settings))
            calls += (("rspec", line) for line in re.findall(r"(?m)^[^#\n]*rspec_opts.*", rakefile))
    found = (
        option
        for program, text in calls
        if program in _DRY_RUN_OPTIONS
        for option in re.findall(rf"{_DRY_RUN_OPTIONS[program]}(?![\w-]|=false)", text)
    )
    for option in dict.fromkeys(found):
        yield f"With {option} the tests are reported, but not run. Take that out."


def expected_runs(trace: Trace) -> Iterator[str]:
    """The runners that a recipe is certain to start, each as often as it does."""
    for program, arguments in (step.call for step in trace.leaves if step.is_certain):
        is_runner = (
            program in ("pytest", "unittest", "jest", "vitest", "mocha", "rspec", "phpunit")
            or (program in ("go", "cargo") and arguments[:1] == ("test",))
            or (program == "node" and "--test" in arguments)
        )
        if is_runner and not any(map(_RUNS_NO_TEST.fullmatch, arguments)):
            yield program
