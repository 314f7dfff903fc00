"""No kill, power cut, full disk or I/O error breaks an invariant; see `crashes/invariants.py`."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fuzz.crashes.exploring import Explorer, simulated
from fuzz.crashes.scenarios import EVERYTHING, UNSHRUNK, Scenario, file, folder, scenarios
from jujucore import Delete, Move
from tests.support import IS_LONG_RUN

THOROUGHNESS = 1 if IS_LONG_RUN else 0.03
SHARE = 1 if IS_LONG_RUN else 0.02
EXAMPLES = 400 if IS_LONG_RUN else 2


@pytest.mark.parametrize("action", ["plan", "undo"])
def test_every_crash_point_of_a_change_and_of_its_recovery(action, tally):
    @settings(phases=UNSHRUNK, max_examples=EXAMPLES)
    @given(scenarios(), st.integers(0, 999))
    @example(EVERYTHING, 0)
    @example(EVERYTHING._replace(edits=(("d/a", b"typed"),), settlement="finish"), 0)
    @example(EVERYTHING._replace(edits=(("m.py", b"typed"), ("a", 0o640))), 0)
    def check(scenario, seed):
        with simulated(scenario._replace(action=action)) as trial:
            explorer = Explorer(trial, seed, THOROUGHNESS, SHARE)
            explorer.crash_everywhere()
        tally("crash states", explorer.states)

    check()


def test_every_call_failing_in_a_change_and_in_its_recovery(tally):
    @settings(phases=UNSHRUNK, max_examples=EXAMPLES)
    @given(scenarios(), st.integers(0, 999))
    @example(EVERYTHING, 0)
    def check(scenario, seed):
        with simulated(scenario) as trial:
            explorer = Explorer(trial, seed, THOROUGHNESS, 5 * SHARE)
            explorer.fail_everywhere()
            explorer.fail_in_recovery()
        tally("crash states after a fault", explorer.states)

    check()


@pytest.mark.parametrize("action", ["plan", "undo"])
@pytest.mark.parametrize("settlement", ["revert", "finish"])
@pytest.mark.parametrize("saved", ["d/mine", "d/e/f", "d"] if IS_LONG_RUN else ["d/mine"])
def test_a_save_in_a_folder_that_was_changing_its_letter_case(action, settlement, saved):
    tree = {"d": folder(0o750), "d/a": file("1\n"), "d/e": folder(), "d/e/f": file("2\n")}
    edits = ((saved, b"typed"),)
    scenario = Scenario(tree, [Move("d", "D")], action, edits, settlement, folds_case=True)
    with simulated(scenario) as trial:
        explorer = Explorer(trial, thoroughness=THOROUGHNESS, share=SHARE)
        explorer.crash_everywhere()
    assert explorer.states > 10 * SHARE


@pytest.mark.parametrize(
    ("action", "settlement", "more", "saved"),
    [("plan", "finish", [Move("b", "d")], ["e"]), ("undo", "revert", [], ["d", "e"])],
)
def test_a_moved_file_with_both_its_places_taken_is_in_the_history(action, settlement, more, saved):
    tree = {"b": file("2\n"), "d": folder(), "d/a": file("1\n")}
    operations = [Move("d/a", "e/a"), Delete("d"), *more]
    edits = tuple((path, b"typed") for path in saved)
    with simulated(Scenario(tree, operations, action, edits, settlement)) as trial:
        explorer = Explorer(trial, thoroughness=THOROUGHNESS, share=SHARE)
        explorer.crash_everywhere()
    assert explorer.states > 10 * SHARE
