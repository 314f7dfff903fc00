import sys
import zoneinfo
from datetime import datetime

import pytest

from jujucore.automation.schedules import RunStatus, ScheduleSpec
from jujucore.automation.schedules.decisions import Progress, after_end
from jujucore.automation.schedules.triggers import Due, due, slot_after, time_name
from tests.support import refused


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("trigger", "after", "slots"),
    [
        ({"cron": "30 1 * * *"}, "2027-11-07T00:00Z", ["11-07T05:30", "11-08T06:30"]),
        ({"cron": "30 1 * * *"}, "2027-11-07T06:10Z", ["11-08T06:30"]),
        ({"cron": "30 2 * * *"}, "2027-03-14T00:00Z", ["03-14T07:00", "03-15T06:30"]),
        ({"cron": "0 * * * *"}, "2027-11-07T04:30Z", ["11-07T05:00", "11-07T06:00", "11-07T07:00"]),
        (
            {"dates": ("2027-07-01T09:00", "2027-01-01T09:00+01:00", "2027-01-01T08:00Z")},
            "2027-01-01T00:00Z",
            ["01-01T08:00", "07-01T13:00"],
        ),
    ],
)
def test_slots_follow_the_zone_through_its_changes(trigger, after, slots):
    spec, now = ScheduleSpec(name="a", time_zone="America/New_York", **trigger), at(after)
    for expected in slots:
        now = slot_after(spec, 0, now)
        assert time_name(now) == f"2027-{expected}:00Z"


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (5, Due(None, None, 1000)),
        (1000, Due(1000, None, 2000)),
        (1300, Due(1000, None, 2000)),
        (1301, Due(None, 1000, 2000)),
        (10**9 + 1, Due(10**9, 1000, 10**9 + 1000)),
    ],
)
def test_only_the_newest_slot_is_due_and_only_for_a_while(now, expected):
    assert due(ScheduleSpec(name="a", every_ms=1_000_000), 0, 1000, now, 300) == expected


def test_backoff_doubles_up_to_a_day_and_a_pass_ends_it():
    spec, progress, waits = ScheduleSpec(name="a", backoff_ms=30_000_000), Progress(), []
    for _ in range(3):
        progress = after_end(spec, progress, RunStatus.FAILED, 0)
        waits.append(progress.backoff_until)
    assert waits == [30_000, 60_000, 86_400]
    assert after_end(spec, Progress(failures=2, backoff_until=9), RunStatus.PASSED, 0) == Progress()


def test_utc_needs_no_time_zone_database(monkeypatch, request):
    for name in ("tzdata", "tzdata.zoneinfo", "tzdata.zoneinfo.Asia"):
        monkeypatch.setitem(sys.modules, name, None)
    request.addfinalizer(zoneinfo.reset_tzpath)
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache()
    assert slot_after(ScheduleSpec(name="a", cron="0 * * * *"), 0, 1) == 3600
    with refused("INVALID_INPUT", "this machine knows"):
        slot_after(ScheduleSpec(name="a", cron="0 * * * *", time_zone="Asia/Tokyo"), 0, 1)
