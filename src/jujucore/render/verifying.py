"""Verdicts and the release gate."""

from collections.abc import Iterator
from typing import Final

from jujucore.render.forms import Data, Form, Forms, outline
from jujucore.render.style import Style, lines_of

_RUN_AGAIN: Final = "Verify again if .env, dependencies or anything outside the project changes."


def verification(data: Data, style: Style) -> Iterator[str]:
    for task in data["tasks"]:
        counts = ", ".join(f"{number:,} {what}" for what, number in task["tests"].items() if number)
        source = "from text output" if task.get("evidence") == "text" else ""
        facts = filter(None, [task["command"], counts, source, task["jobId"]])
        yield "  ".join(
            [
                _verdict(task["status"], style),
                style.word(task["taskId"], bold=True),
                *map(style.word, facts),
            ]
        )
        if (reason := task.get("reason")) and reason not in data["summary"]:
            yield f"  {style.word(reason)}"
        for failure in task["failures"]:
            place = ":".join(str(failure[key]) for key in ("path", "line") if failure[key])
            named = [style.word(place, fg="magenta"), style.word(failure["name"])]
            yield "  " + "  ".join(filter(None, named))
            yield from (f"    {style.text(line)}" for line in lines_of(failure["message"]))
        if more := task.get("moreFailures"):
            yield f"  and {more:,} more"
        yield from (f"    {style.text(line)}" for line in lines_of(task.get("output", "")))
        yield from (f"  hint: {style.word(hint)}" for hint in task.get("hints", ()))
    yield from (f"near: {style.word(path)}" for path in data.get("nearestTests", ()))
    for path in data["freshness"].get("changed", ()):
        yield from () if path in data["summary"] else [f"changed since: {style.word(path)}"]
    if data["status"] == "passed":
        yield style.word(_RUN_AGAIN, dim=True)
    mark = data["verificationId"] or f"sourceDigest {data['freshness']['baselineDigest']}"
    verdict = f"{_verdict(data['status'], style)}: {style.word(data['summary'])}"
    yield f"{verdict} {style.word(f'({mark})', dim=True)}"


def release(data: Data, style: Style) -> Iterator[str]:
    for blocker in data["blockers"]:
        yield f"{style.word(blocker['code'], fg='red')}: {style.word(blocker['message'])}"
    if manifest := data["manifest"]:
        tasks = {task["taskId"]: task["tests"] for task in manifest["tasks"]}
        yield from outline({**manifest, "tasks": tasks}, style)
    yield from (f"not run: {style.word(name)}" for name in data.get("notRun", ()))
    if data.get("verificationId"):
        yield f"verification: {style.word(data['verificationId'])}"
    yield "Ready to release." if data["releaseReady"] else "Not ready to release."


def _verdict(status: str, style: Style) -> str:
    return style.word(
        status, fg={"passed": "green", "failed": "red"}.get(status, "yellow"), bold=True
    )


_TASKS: Final = (
    "verificationId notRun tasks taskId command recipeDigest kind evidence"
    " tests passed failed skipped"
)

FORMS: Final[Forms] = {
    "Verification": Form(
        verification,
        f"{_TASKS} status summary jobId exitCode failures name path line message moreFailures"
        " runners reason output hints deselected freshness baselineDigest complete cannotProve"
        " changed nearestTests",
    ),
    "Release": Form(
        release,
        f"{_TASKS} releaseReady blockers code message manifest commit treeDigest environment"
        " jujuVersion system machine sandbox programs",
    ),
}
