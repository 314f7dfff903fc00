"""Verdicts and the release gate."""

from collections.abc import Iterator
from typing import Final

from jujucli.render.plain import Data, Renderers, lines_of, outline
from jujucli.terminal import text, word


def verification(data: Data) -> Iterator[str]:
    for task in data["tasks"]:
        counts = ", ".join(f"{number:,} {what}" for what, number in task["tests"].items() if number)
        source = "from text output" if task.get("evidence") == "text" else ""
        facts = filter(None, [task["command"], counts, source, task["jobId"]])
        yield "  ".join(
            [_verdict(task["status"]), word(task["taskId"], bold=True), *map(word, facts)]
        )
        for failure in task["failures"]:
            place = ":".join(str(failure[key]) for key in ("path", "line") if failure[key])
            yield f"  {word(place, fg='magenta')}{'  ' if place else ''}{word(failure['name'])}"
            yield from (f"    │ {text(line)}" for line in lines_of(failure["message"]))
        if more := task.get("moreFailures"):
            yield f"  and {more:,} more"
        yield from (f"  │ {text(line)}" for line in lines_of(task.get("output", "")))
        yield from (f"  hint: {word(hint)}" for hint in task.get("hints", ()))
    yield from (f"near: {word(path)}" for path in data.get("nearestTests", ()))
    if data["status"] == "passed":
        yield word(f"Not proved: {'; '.join(data['freshness']['cannotProve'])}.", dim=True)
    mark = data["verificationId"] or data["freshness"]["baselineDigest"]
    yield f"{_verdict(data['status'])}: {word(data['summary'])} {word(f'({mark})', dim=True)}"


def release(data: Data) -> Iterator[str]:
    for blocker in data["blockers"]:
        yield f"{word(blocker['code'], fg='red')}: {word(blocker['message'])}"
    if manifest := data["manifest"]:
        tasks = {task["taskId"]: task["tests"] for task in manifest["tasks"]}
        yield from outline({**manifest, "tasks": tasks})
    yield from (f"not run: {word(name)}" for name in data.get("notRun", ()))
    yield "Ready to release." if data["releaseReady"] else "Not ready to release."


def _verdict(status: str) -> str:
    return word(status, fg={"passed": "green", "failed": "red"}.get(status, "yellow"), bold=True)


BY_RESULT: Final[Renderers] = {"Verification": verification, "Release": release}
