"""Taking back one thing, and keeping what came later."""

import pytest

from jujucore import ReplaceExact, Write
from tests.lived_in import build, in_a_turn, sh, state
from tests.support import refused

LINES = "".join(f"line {n}\n" for n in range(1, 41))


@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", "\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_merge_keeps_a_later_change_to_other_lines(project, ws, encoding, ending):
    def saved(text):
        return {"a": f"café\n{text}".replace("\n", ending).encode(encoding)}

    project.write(saved(LINES))
    ws.changes.make([ReplaceExact("a", "line 12", "model")])
    project.write(saved(LINES.replace("line 12", "model").replace("line 30", "owner")))
    with refused("FILE_CHANGED"):
        ws.timeline.undo()
    ws.timeline.undo(merge=True)
    assert project.files() == saved(LINES.replace("line 30", "owner"))


@pytest.mark.parametrize("later", ["sed -i s/model/owner/ a", "rm a", "head -c 99 /dev/zero >a"])
def test_one_overlap_refuses_the_whole_merge(project, ws, later):
    project.write({"a": LINES, "b": "1"})
    turn = in_a_turn(project, ws, "sed -i 's/line 12/model/' a; echo 2 >b")
    sh(project, later)
    before = project.snapshot()
    with refused("FILE_CHANGED"):
        ws.timeline.undo(turn, merge=True)
    assert project.snapshot() == before


def test_a_turns_undo_goes_round_a_save_in_its_middle(project, ws, tools):
    project.write({"a": LINES})
    tools.ok("edit_file", path="a", find="line 10", replace="first")
    sh(project, "sed -i 's/line 20/owner/' a")
    tools.ok("edit_file", path="a", find="line 30", replace="second")
    ws.timeline.undo(ws.timeline.points()[0].turn_id, merge=True)
    assert project.files() == {"a": LINES.replace("line 20", "owner").encode()}


def test_a_bare_undo_passes_over_a_test_run_and_a_commit_and_names_them(project, ws):
    build(project)
    ws.changes.make([Write("draft.txt", "changed")])
    in_a_turn(project, ws, "echo >data/report; echo >>data/rows.csv")
    in_a_turn(project, ws, "git commit -qm three")
    done = ws.changes.undo()
    assert [note.rpartition("only ")[2] for note in done.warnings] == [
        "added commits.",
        "made or changed ignored files.",
    ]
    assert (project.files()["draft.txt"], "data/report" in project.files()) == (b"draft\n", True)


@pytest.mark.parametrize(
    "command",
    [
        *("rm data/rows.csv", "echo >>.env", "git stash clear", "git commit -q --amend -m x"),
        *("git stash -q; git switch -q idea", "git branch -qD idea"),
    ],
)
def test_a_bare_undo_never_passes_over_a_loss(project, ws, command):
    build(project)
    ws.changes.make([Write("fix", "good")])
    before = state(project)
    in_a_turn(project, ws, command)
    sh(project, "git status; git log")
    ws.changes.undo()
    assert state(project) == before


def test_paths_that_are_kept_count_as_no_part_of_the_change(project, ws):
    ws.changes.make([Write("earlier", "")])
    in_a_turn(project, ws, "mkdir d; touch d/made d/saved")
    ws.timeline.undo(keep=["d/saved"])
    ws.timeline.undo()
    assert list(project.files()) == ["d/saved"]


def test_after_an_undo_of_some_paths_the_rest_can_follow(project, ws):
    turn = in_a_turn(project, ws, "touch a b")
    assert ws.timeline.undo(turn, paths=["a"], dry_run=True).changeset_id is None
    assert sorted(project.files()) == ["a", "b"]
    ws.timeline.undo(turn, paths=["a"])
    assert list(project.files()) == ["b"]
    ws.timeline.undo()
    assert project.files() == {}


def test_an_undo_is_refused_once_a_person_has_worked_on(project, ws):
    ws.jobs.run("echo 1 >a")
    project.write({"a": "typed"})
    with refused("FILE_CHANGED"):
        ws.changes.undo()


def test_a_persons_save_is_undone_only_by_its_id(project, ws):
    ws.timeline.mark()
    project.write({"a": "typed"})
    with refused("NOT_FOUND", "nothing to undo"):
        ws.timeline.undo()
    ws.timeline.undo(ws.timeline.points()[0].point_id)
    assert project.files() == {}
