import pytest

from jujucore.config import Limits
from jujucore.config.machine import Pressure
from jujucore.jobs import Priority
from jujucore.jobs.fairness import Check, QueuedJob, Turn, Wait, choose

NOW = 10_000
PORTFOLIO, SCHEDULED = {"priority": Priority.PORTFOLIO}, {"priority": Priority.SCHEDULED}
ONE, TWO = {"all_running_jobs": 1}, {"all_running_jobs": 2}
X, Y, ELSEWHERE = Check("repo", "x"), Check("repo", "y"), Check("other", "z")
LOADED, SHORT = Pressure(load_percent=900), Pressure(free_bytes=1)


def waits(name, ago=0, **fields):
    """A name's first letter is its workspace."""
    return QueuedJob(name, name[0], created_at=NOW - ago, **fields)


def runs(name, **fields):
    return waits(name, is_running=True, **fields)


def case(title, entries, starts, reasons=None, *, limits=None, turns=None, pressure=None):
    given = (entries, turns or {}, Limits(**limits or {}), pressure or Pressure(), NOW)
    return pytest.param(given, starts.split(), reasons or {}, id=title)


CASES = [
    case(
        "a full workspace holds up no other",
        [runs("a1"), waits("a2"), waits("b1")],
        "b1",
        {"a2": Wait.WORKSPACE_SLOT},
        limits={"running_jobs": 1},
    ),
    case(
        "the oldest first", [waits("a1"), waits("a2")], "a1", {"a2": Wait.GLOBAL_SLOT}, limits=ONE
    ),
    case(
        "workspaces take turns",
        [*map(waits, ["a1", "a2", "a3", "b1", "b2", "c1"])],
        "a1 b1 c1 a2 b2 a3",
    ),
    case(
        "the one served last goes last",
        [waits("a1"), waits("b1")],
        "b1 a1",
        turns={("a", "interactive"): Turn(2), ("b", "interactive"): Turn(1)},
    ),
    case("by class", [waits("a1", **SCHEDULED), waits("b1", **PORTFOLIO), waits("c1")], "c1 b1 a1"),
    case(
        "one class a minute",
        [waits("a1", 61, **SCHEDULED), waits("b1", **PORTFOLIO), waits("c1")],
        "c1 a1 b1",
    ),
    case(
        "to the top",
        [waits("a1", 121, **SCHEDULED), waits("a2")],
        "a1 a2",
        turns={("a", "interactive"): Turn(9, NOW)},
    ),
    case(
        "and no further",
        [waits("a1", 999), waits("b1")],
        "b1 a1",
        turns={("a", "interactive"): Turn(1, 1)},
    ),
    case(
        "a flood that is served does not age",
        [waits("a1", 999, **SCHEDULED), waits("b1", **SCHEDULED)],
        "b1 a1",
        turns={("a", "scheduled"): Turn(1, NOW - 5)},
    ),
    case("a clock set back", [waits("a1", -999), waits("b1", **PORTFOLIO)], "a1 b1"),
    case(
        "a slot is kept",
        [runs("a1", **SCHEDULED), waits("b1", 999, **PORTFOLIO)],
        "",
        {"b1": Wait.UNKEPT_SLOT},
        limits=TWO,
    ),
    case(
        "in each workspace too",
        [runs("a1", **SCHEDULED), waits("a2", **SCHEDULED), waits("b1", **SCHEDULED)],
        "b1",
        {"a2": Wait.UNKEPT_SLOT},
        limits={"running_jobs": 2},
    ),
    case("for interactive work", [runs("a1", **SCHEDULED), waits("a2")], "a2", limits=TWO),
    case("but not the only one", [waits("a1", **SCHEDULED)], "a1", limits=ONE),
    case(
        "one check in a repository",
        [
            waits("a1", check=X),
            waits("b1", check=Y),
            waits("a2", check=X),
            waits("c1", check=ELSEWHERE),
            waits("b2"),
        ],
        "a1 a2 c1 b2",
        {"b1": Wait.REPOSITORY_CHECK},
    ),
    case(
        "a check counts once",
        [runs("a1", check=X), waits("a2", check=X), waits("b1", check=ELSEWHERE)],
        "a2",
        {"b1": Wait.CHECK_SLOT},
        limits={"running_checks": 1},
    ),
    case(
        "load holds background work",
        [runs("a1", **SCHEDULED), waits("b1", **PORTFOLIO), waits("b2")],
        "b2",
        {"b1": Wait.LOAD},
        pressure=LOADED,
    ),
    case(
        "but never all of it",
        [runs("a1"), waits("b1", **SCHEDULED), waits("c1", **SCHEDULED)],
        "b1",
        {"c1": Wait.MEMORY},
        pressure=SHORT,
    ),
    case(
        "nor half a check",
        [waits("a1", check=X, **SCHEDULED), waits("a2", check=X, **SCHEDULED)],
        "a1 a2",
        pressure=LOADED,
    ),
    case(
        "in turn",
        [waits("a2", follows="a1"), waits("a3", follows="a2")],
        "a2",
        {"a3": Wait.EARLIER_JOB},
    ),
    case(
        "no slot is kept for the absent or frozen",
        [
            waits("a1", waiting_for=Wait.PROCESS.value),
            waits("b1", waiting_for=Wait.FREEZE.value),
            waits("c1"),
        ],
        "c1",
        {"a1": Wait.PROCESS, "b1": Wait.FREEZE},
        limits=ONE,
    ),
    case(
        "a job that is due still counts",
        [runs("a1", due_at=NOW - 5), waits("b1")],
        "",
        {"b1": Wait.GLOBAL_SLOT},
        limits=ONE,
    ),
    case(
        "one long overdue does not", [runs("a1", due_at=NOW - 999), waits("b1")], "b1", limits=ONE
    ),
]


@pytest.mark.parametrize(("given", "starts", "reasons"), CASES)
def test_who_goes_next(given, starts, reasons):
    assert list(choose(*given).items()) == [*dict.fromkeys(starts).items(), *reasons.items()]
