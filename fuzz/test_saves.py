"""No save by an editor is lost, whenever it comes; see `crashes/saves.py`."""

import pytest

from fuzz.crashes.exploring import simulated
from fuzz.crashes.saves import SaveExplorer
from fuzz.crashes.scenarios import SEEDS, Scenario, file, folder, scenarios
from fuzz.scratch import explore
from jujucore import Delete, Move, Write
from jujucore.fs import paths
from jujucore.history.swapping import Role, Swapper
from tests.support import IS_LONG_RUN

TREE = {"a": file("1\n"), "d": folder()}
CHANGES = {"replace": Write("a", "2\n"), "delete": Delete("a"), "move": Move("a", "d/a")}


def save_everywhere(scenario, seed, thoroughness, tally):
    with simulated(scenario) as trial:
        explorer = SaveExplorer(trial, seed, thoroughness)
        explorer.save_in_the_change()
        explorer.save_in_a_take_back()
        explorer.save_in_a_recovery()
    tally("runs with saves", explorer.runs)
    tally("crash states after a save", explorer.states)
    return explorer


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("is_modern", [True, False], ids=["exchange", "links alone"])
def test_a_save_between_any_two_calls_is_kept(change, is_modern, tally):
    disk = {"exchanges": is_modern, "renames_exclusively": is_modern}
    scenario = Scenario(TREE, [CHANGES[change], Write("z", "")], **disk)
    # A small sample may come out empty, and then another is drawn.
    samples = (
        save_everywhere(scenario, seed, 1 if IS_LONG_RUN else 0.005, tally) for seed in range(20)
    )
    assert any(sample.runs for sample in samples)


def test_a_save_in_any_change_is_kept(tally):
    def check(scenario, seed):
        return save_everywhere(scenario, seed, 0.1 if IS_LONG_RUN else 0.01, tally).states

    explore(check, scenarios(), SEEDS, quick=2, long=40_000)


def rename_over(swapper, folder, step, _if_open):
    staged = swapper.name_for(step, Role.STAGED)
    folder.disk.rename(folder.handle, staged, folder.handle, paths.split(step.path)[1])
    return True


def take_unseen(_swapper, _folder, step, _if_open):
    return paths.split(step.path)[1]


def remove_all_temporary_files(_swapper, folder, _steps):
    for name in folder.entries():
        if name.startswith(paths.STAGING_PREFIX):
            folder.disk.unlink(folder.handle, name)


CARELESS = [
    ("replace", "replace", rename_over),
    ("delete", "take", take_unseen),
    ("move", "take", take_unseen),
    ("replace", "clean_up", remove_all_temporary_files),
]


@pytest.mark.parametrize(("change", "method", "careless"), CARELESS[: None if IS_LONG_RUN else 1])
def test_a_look_before_the_rename_is_not_enough(monkeypatch, change, method, careless):
    monkeypatch.setattr(Swapper, method, careless)
    with (
        pytest.raises(AssertionError, match=r"^invariant 7"),
        simulated(Scenario(TREE, [CHANGES[change]])) as trial,
    ):
        SaveExplorer(trial, thoroughness=0.2).save_in_the_change()
