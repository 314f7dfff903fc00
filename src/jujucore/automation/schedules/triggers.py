"""Which slots are due. Nothing here reads a clock, a file or the store."""

import math
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import attrs

from jujucore.automation.schedules.spec import ScheduleSpec, invalid
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import moment
from jujucore.messages import clipped


@attrs.frozen
class Due:
    #: The newest slot that is not too late.
    slot: float | None
    #: The first of those that were passed over.
    missed: float | None
    next_at: float | None


def due(spec: ScheduleSpec, began: float, next_at: float, now: float, grace: float) -> Due:
    """`next_at` is the first slot not yet dealt with. It never moves back, whatever clocks do."""
    slot = None
    coming = next_at if next_at >= now - grace else slot_after(spec, began, now - grace)
    while coming is not None and coming <= now:
        slot, coming = coming, slot_after(spec, began, coming)
    return Due(slot, next_at if next_at <= now and slot != next_at else None, coming)


def slot_after(spec: ScheduleSpec, began: float, after: float) -> float | None:
    """The first slot later than `after`. An interval counts from `began`."""
    if spec.every_ms:
        began_ms = int(began) * 1000
        passed = max(0, (round(after * 1000) - began_ms) // spec.every_ms)
        return (began_ms + (passed + 1) * spec.every_ms) / 1000
    if spec.cron:
        from cronsim import CronSim

        # Started in the second pass of a repeated hour, it gives times of the first.
        times = CronSim(spec.cron, datetime.fromtimestamp(math.floor(after), _zone(spec)))
        return next((at for time in times if (at := time.timestamp()) > after), None)
    return min((at for at in _dates(spec) if at > after), default=None)


def time_name(at: float) -> str:
    return moment(at).strftime("%Y-%m-%dT%H:%M:%SZ")


def check_times(spec: ScheduleSpec, now: float) -> None:
    from cronsim import CronSimError

    if spec.cron and len(spec.cron.split()) != 5:
        raise invalid("`cron` has five fields: minute, hour, day, month and weekday.")
    try:
        first = slot_after(spec, now, now)
    except CronSimError as error:
        raise invalid(f"`cron` is not valid: {error}.") from None
    if first is None and (spec.cron or spec.dates):
        raise invalid("None of its times lies in the future.")


def _zone(spec: ScheduleSpec) -> tzinfo:
    if spec.time_zone == "UTC":
        return UTC  # Also on a machine that has no time zone database.
    try:
        return ZoneInfo(spec.time_zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"{spec.time_zone!r} is not a time zone that this machine knows."
        recovery = (
            "Use a name such as Europe/Oslo. If no name works, install the system package tzdata."
        )
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery) from None


def _dates(spec: ScheduleSpec) -> list[int]:
    found = []
    for text in spec.dates:
        try:
            date = datetime.fromisoformat(text)
            date = date if date.tzinfo else date.replace(tzinfo=_zone(spec))
            found.append(int(date.astimezone(UTC).timestamp()))
        except (ValueError, OverflowError):
            raise invalid(f"{clipped(text)!r} is not a date, such as 2030-01-31T09:00.") from None
    return found
