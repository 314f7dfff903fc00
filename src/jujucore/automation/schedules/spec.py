"""What is proposed. It never changes afterwards."""

from typing import Annotated, Final

import attrs

from jujucore.config.limits import MINUTE_MS
from jujucore.errors import ErrorCode, JujuError
from jujucore.wire import Between, Mismatch, camel_case, fields_of, from_wire

#: As `after`: any verification that passes in the workspace.
VERIFICATION: Final = "verification"

_YEAR_MS: Final = 366 * 24 * 60 * MINUTE_MS
_TRIGGERS: Final = ("every_ms", "cron", "dates", "watch", "on_commit", "after")


# Without slots, so that a tool's arguments can inherit from it.
@attrs.frozen(kw_only=True, slots=False)
class ScheduleSpec:
    """With no trigger, it runs only when the owner triggers it."""

    name: Annotated[str, Between(1, 100)]
    tasks: Annotated[tuple[str, ...], "One taskId; with verify, any or none.", Between(0, 4)] = ()
    verify: Annotated[bool, "Run as a verification."] = False
    args: Annotated[tuple[str, ...], "Added to the task's command.", Between(0, 100)] = ()
    workspaces: Annotated[tuple[str, ...], "Ids; default this one."] = ()

    every_ms: Annotated[int | None, Between(1000, _YEAR_MS)] = None
    cron: Annotated[str | None, "Five fields.", Between(1, 200)] = None
    dates: Annotated[tuple[str, ...], "ISO 8601.", Between(0, 366)] = ()
    time_zone: Annotated[str, "For cron and dates; default UTC.", Between(1, 100)] = "UTC"
    watch: Annotated[
        tuple[str, ...], "When files matching these globs change.", Between(0, 32)
    ] = ()
    on_commit: bool = False
    after: Annotated[str | None, "When this scheduleId, or any `verification`, passes."] = None

    cooldown_ms: Annotated[int, "Between starts.", Between(0, _YEAR_MS)] = 0
    daily_budget: Annotated[int, "Starts in 24 hours; default 100.", Between(1, 1440)] = 100
    backoff_ms: Annotated[int, "After a failure; doubles.", Between(0, _YEAR_MS)] = MINUTE_MS
    max_failures: Annotated[int, "In a row, to pause it; default 3.", Between(1, 100)] = 3
    require_clean: Annotated[bool, "Skip while there is uncommitted work."] = False
    timeout_ms: Annotated[int | None, Between(1, _YEAR_MS)] = None

    @property
    def is_watching(self) -> bool:
        """Whether its slots come from what happens, and not from the clock."""
        return bool(self.watch or self.on_commit or self.after)


def checked(given: ScheduleSpec) -> ScheduleSpec:
    """A library's caller is held to the same types and bounds as a tool's."""
    values = {field.wire_name: getattr(given, field.name) for field in fields_of(ScheduleSpec)}
    try:
        spec = from_wire(values, ScheduleSpec, lenient=True)
    except Mismatch as mismatch:
        raise invalid(str(mismatch)) from None
    texts = (spec.name, spec.cron or "", *spec.dates, *spec.watch, *spec.workspaces)
    triggers = [camel_case(name) for name in _TRIGGERS if getattr(spec, name)]
    if not (spec.name.strip() and all(map(str.isprintable, texts))):
        raise invalid("The name is blank, or it or a trigger holds a control character.")
    if len(triggers) > 1:
        raise invalid(f"A schedule has one trigger, not {' and '.join(triggers)}.")
    if spec.after == "" or not all(spec.watch):
        raise invalid("`after` and the globs of `watch` cannot be empty.")
    if spec.time_zone != "UTC" and not (spec.cron or spec.dates):
        raise invalid("`timeZone` goes with `cron` or `dates`.")
    if spec.verify and spec.args:
        raise invalid("`args` does not go with `verify`.")
    if not spec.verify and len(spec.tasks) != 1:
        raise invalid("Name one task, or ask for `verify`.")
    return spec


def invalid(message: str) -> JujuError:
    return JujuError(ErrorCode.INVALID_INPUT, message)
