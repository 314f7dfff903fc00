"""No kill, power cut, full disk or I/O error breaks an invariant; see `crashes/invariants.py`."""

import pytest

from fuzz.crashes.exploring import Explorer, simulated
from fuzz.crashes.scenarios import EVERYTHING, SEEDS, Scenario, file, folder, scenarios
from fuzz.scratch import explore
from jujucore import Delete, Move
from tests.support import IS_LONG_RUN

THOROUGHNESS = 1 if IS_LONG_RUN else 0.03
SHARE = 1 if IS_LONG_RUN else 0.02
CHANGES = "crash states of a change"


def crash_everywhere(scenario, seed=0, thoroughness=THOROUGHNESS):
    with simulated(scenario) as trial:
        explorer = Explorer(trial, seed, thoroughness, SHARE)
        explorer.crash_everywhere()
    return explorer.states


def fail_everywhere(scenario, seed=0):
    with simulated(scenario) as trial:
        explorer = Explorer(trial, seed, THOROUGHNESS, 5 * SHARE)
        explorer.fail_everywhere()
        explorer.fail_in_recovery()
    return explorer.states


@pytest.mark.parametrize("action", ["plan", "undo"])
@pytest.mark.parametrize(
    "afterwards",
    [
        {},
        {"edits": (("d/a", b"typed"),), "settlement": "finish"},
        {"edits": (("m.py", b"typed"), ("a", 0o640))},
    ],
)
def test_every_crash_point_of_a_change_and_of_its_recovery(action, afterwards, tally):
    tally(CHANGES, crash_everywhere(EVERYTHING._replace(action=action, **afterwards)))


@pytest.mark.parametrize("action", ["plan", "undo"])
def test_every_crash_point_of_any_change(action, tally):
    def check(scenario, seed):
        return crash_everywhere(scenario._replace(action=action), seed, min(THOROUGHNESS, 0.2))

    tally(CHANGES, explore(check, scenarios(), SEEDS, quick=2, long=25_000))


def test_every_call_failing_in_a_change_and_in_its_recovery(tally):
    states = explore(fail_everywhere, scenarios(), SEEDS, quick=2, long=15_000)
    tally("crash states after a fault", states + fail_everywhere(EVERYTHING))


@pytest.mark.parametrize("action", ["plan", "undo"])
@pytest.mark.parametrize("settlement", ["revert", "finish"])
@pytest.mark.parametrize("saved", ["d/mine", "d/e/f", "d"] if IS_LONG_RUN else ["d/mine"])
def test_a_save_in_a_folder_that_was_changing_its_letter_case(action, settlement, saved, tally):
    tree = {"d": folder(0o750), "d/a": file("1\n"), "d/e": folder(), "d/e/f": file("2\n")}
    edits = ((saved, b"typed"),)
    scenario = Scenario(tree, [Move("d", "D")], action, edits, settlement, folds_case=True)
    tally(CHANGES, states := crash_everywhere(scenario))
    assert states > 10 * SHARE


@pytest.mark.parametrize(
    ("action", "settlement", "more", "saved"),
    [("plan", "finish", [Move("b", "d")], ["e"]), ("undo", "revert", [], ["d", "e"])],
)
def test_a_moved_file_with_both_its_places_taken_is_in_the_history(
    action, settlement, more, saved, tally
):
    tree = {"b": file("2\n"), "d": folder(), "d/a": file("1\n")}
    operations = [Move("d/a", "e/a"), Delete("d"), *more]
    edits = tuple((path, b"typed") for path in saved)
    tally(
        CHANGES, states := crash_everywhere(Scenario(tree, operations, action, edits, settlement))
    )
    assert states > 10 * SHARE
