"""What the owner reads before approving a schedule."""

from collections.abc import Iterator, Sequence
from typing import Final

from jujucore.automation.schedules.spec import VERIFICATION, ScheduleSpec
from jujucore.automation.schedules.work import Work
from jujucore.messages import counted
from jujucore.workspace import Workspace

_UNITS: Final = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_CAUTION: Final = (
    "Whoever can edit the project can change what a recipe does. A changed recipe pauses the"
    " schedule; a change to the scripts and code that it runs does not.\n"
    "It starts in shadow mode, and runs nothing until `juju schedule enable`."
)


def when(spec: ScheduleSpec) -> str:
    """Its trigger, in words."""
    if spec.every_ms:
        return f"every {_span(spec.every_ms)}"
    if spec.cron or spec.dates:
        return f"at {spec.cron or ', '.join(spec.dates)} ({spec.time_zone})"
    if spec.watch:
        return f"when files change: {', '.join(spec.watch)}"
    if spec.after:
        return f"when {'a verification' if spec.after == VERIFICATION else spec.after} passes"
    return "at each new commit" if spec.on_commit else "when the owner triggers it"


def preview(
    spec: ScheduleSpec, principal: str, digest: str, works: Sequence[tuple[Workspace, Work]]
) -> str:
    kind = "verification" if spec.verify else "task"

    def lines() -> Iterator[str]:
        # Before anything that a client or a project wrote.
        yield _CAUTION
        yield f"Schedule {spec.name!r}: a {kind}, {when(spec)}."
        yield f"It runs unattended as {principal}, and only in a full sandbox."
        yield (
            f"In each workspace: at most {counted(spec.daily_budget, 'start')} in 24 hours;"
            f" cooldown {_span(spec.cooldown_ms)}; backoff from {_span(spec.backoff_ms)};"
            f" a pause after {counted(spec.max_failures, 'failure')} in a row;"
            f" {'never' if spec.require_clean else 'also'} with uncommitted work."
        )
        yield f"Digest {digest}"
        for ws, work in works:
            for task, command in zip(work.tasks, work.commands, strict=True):
                yield f"\nIn {str(ws.root)!r} ({ws.workspace_id}):"
                longest = _span(command.timeout_ms)
                yield f"{task.task_id}, recipe {task.recipe_digest}, for {longest} at most"
                yield command.review().rstrip("\n")

    return "\n".join(lines()) + "\n"


def _span(ms: int) -> str:
    unit = next(unit for unit, size in _UNITS.items() if ms % size == 0)
    return f"{ms // _UNITS[unit]}{unit}" if ms else "0s"
