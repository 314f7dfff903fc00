"""Test scripts that watch for changes: making them run once, and ending those that do not."""

import re
import time
from collections.abc import Sequence
from typing import Final

import attrs

from jujucore.jobs import Job, JobStatus
from jujucore.verify.recipe_steps import Trace

WATCHING: Final = (
    "It went on to watch for changes, so it was ended."
    " Verify a script or a command that runs the tests once."
)
#: How much of each stream's end tells whether a job is waiting for changes.
TAIL_BYTES: Final = 1000

_WATCH_OPTION: Final = re.compile(r"--watch(?:All|-all|-path)?(?:=(?!false).*)?")
_OFF: Final = {"jest": "--watch=false --watchAll=false", "vitest": "--run", "mocha": "--no-watch"}
_WATCHERS: Final = ("nodemon", "ptw", "pytest-watch", "watchexec", "entr", "guard", "onchange")
_WAITING: Final = re.compile(
    r"Waiting for file changes\.\.\.|Tests failed\. Watching for file changes|Watch Usage"
    r"|\[(?:mocha|nodemon)\] .*waiting for (?:file )?changes|Waiting for a file to change"
)
_RESULTS: Final = re.compile(r"(?i)\b(?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?|success|ok)\b|✔")
_QUIET_AFTER_PROMPT_SECONDS: Final = 2
_QUIET_WITHOUT_PROMPT_SECONDS: Final = 15


def options_to_run_once(runner: str | None, words: Sequence[str]) -> list[str]:
    """What must follow a runner's own words to turn off the watching that they ask for."""
    is_short = runner in ("vitest", "mocha") and not {"-w", "watch", "dev"}.isdisjoint(words)
    watches = is_short or any(map(_WATCH_OPTION.fullmatch, words))
    return [_OFF[runner]] if watches and runner in _OFF else []


def may_watch(trace: Trace) -> bool:
    """Whether a recipe is certain to start something that watches."""
    calls = (step.call for step in trace.leaves if step.is_certain)
    return any(
        program in _WATCHERS
        or (program in ("cargo", "dotnet", "vitest") and arguments[:1] == ("watch",))
        or (any(map(_WATCH_OPTION.fullmatch, arguments)) and "false" not in arguments)
        for program, arguments in calls
    )


def has_prompt(job: Job) -> bool:
    """Whether its output ends with a watcher's words that it is waiting."""
    return any(_WAITING.search(text[-TAIL_BYTES:]) for text in (job.stdout, job.stderr))


@attrs.define
class IdleWatcher:
    """Tells when one job has run its tests and only waits for changes."""

    #: Its recipe shows that it watches, so it will not end even if it never says so.
    _watches: bool
    _output: tuple[str, str] = ("", "")
    _since: float = attrs.Factory(time.monotonic)

    def is_idle(self, job: Job) -> bool:
        output, now = (job.stdout, job.stderr), time.monotonic()
        if output != self._output or job.status is not JobStatus.RUNNING:
            self._output, self._since = output, now
        if has_prompt(job):
            return now - self._since > _QUIET_AFTER_PROMPT_SECONDS
        # A watcher may also serve tests that take long to say anything.
        has_results = self._watches and any(map(_RESULTS.search, output))
        return has_results and now - self._since > _QUIET_WITHOUT_PROMPT_SECONDS
