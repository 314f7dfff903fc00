"""The timeline as a person reviews it, and undos and rewinds that do only what was shown."""

import os

import pytest

from jujucore import Write
from jujucore.history.review import Selection
from tests.lived_in import TOKEN, in_a_turn, sh
from tests.shop import Agent
from tests.support import refused

LINES = "".join(f"line {number}\n" for number in range(20))
ALL = slice(0, 1000)


def changed_lines(ws, selection, path):
    lines = ws.timeline.review.file(selection, path, ALL).lines
    signs = {"added": "+", "removed": "-"}
    return [
        signs[line.kind] + "".join(span[0] for span in line.spans)
        for line in lines
        if line.kind in signs
    ]


def labels(ws, search="", **options):
    found = ws.timeline.review.entries(search, **{"limit": 50} | options)
    return [each.label or each.summary.paths[0] for each in found]


def test_a_turn_is_one_entry_where_its_last_point_is_and_pages_do_not_repeat_it(project, ws):
    agent = Agent(project, ws)
    agent.prompt("Tidy")
    agent.run("echo 1 >a")
    project.write({"mine": "x\n"})
    agent.run("seq 2 >b")
    turn, save, first = ws.timeline.review.entries(limit=50)
    assert (turn.label, turn.by, turn.points, turn.summary.added) == ("Tidy", "claude-code", 2, 3)
    assert [each.is_owners for each in (turn, save)] == [False, True]
    assert [each.can_undo for each in (turn, save, first)] == [True, True, False]
    assert labels(ws, before=turn.order) == ["mine", first.label]
    steps = ws.timeline.review.points_of(turn.id, limit=9)
    assert [each.label for each in steps] == ["echo 1 >a", "seq 2 >b"]


def test_a_search_finds_a_part_of_a_path_a_label_or_a_mark_in_any_case(project, ws):
    agent = Agent(project, ws)
    agent.prompt("Über 100% [sic]")
    agent.run("make", "mkdir src; touch src/Cart.py")
    agent.run("touch other")
    project.write({"mine": ""})
    ws.timeline.mark("release")
    for search in ("über", "0% [", "cart.PY", "src/", "MAKE", "claude"):
        assert labels(ws, search) == ["Über 100% [sic]"], search
    assert [labels(ws, each) for each in ("relea", "*", "?", "[a-z]")] == [["mine"], [], [], []]


def test_a_turns_diff_leaves_out_what_the_owner_saved_in_the_same_file_meanwhile(project, ws):
    project.write({"a": (text := LINES)})
    agent = Agent(project, ws)
    agent.prompt("Rename")
    agent.write("a", text := text.replace("line 2\n", "two\n"))
    project.write({"a": (text := text.replace("line 9\n", "mine\n"))})
    agent.write("a", text.replace("line 17\n", "seventeen\n"))
    turn = Selection(agent.turn_id)
    assert changed_lines(ws, turn, "a") == ["-line 2", "+two", "-line 17", "+seventeen"]
    assert ws.timeline.review.changes(turn).summary.added == 2

    project.write({"a": (text := text.replace("two", "my two"))})
    agent.write("a", text.replace("my two", "our two"))
    assert "somebody else" in ws.timeline.review.file(turn, "a", ALL).notes[0]


def test_two_points_are_compared_in_either_order_and_with_now(project, ws):
    for name in ("one", "two"):
        project.write({"a": f"{name}\n"})
        ws.timeline.mark(name)
    project.write({"a": "three\n"})
    assert changed_lines(ws, Selection(start="two", end="one"), "a") == ["-two", "+one"]
    pinned = ws.timeline.review.changes(Selection(start="one")).selection
    project.write({"a": "four\n"})
    assert changed_lines(ws, pinned, "a") == ["-one", "+three"]


def test_a_secret_and_gits_files_have_no_lines(project, ws):
    turn = Selection(in_a_turn(project, ws, f"git init -q; echo KEY={TOKEN} >.env"))
    found = ws.timeline.review.changes(turn).files
    assert [(file.path, file.kind, file.added) for file in found] == [
        (".env", "secret", None),
        (".git", "git", None),
    ]
    for path in (".env", ".git/config"):
        assert ws.timeline.review.file(turn, path, ALL).lines == ()


@pytest.mark.parametrize(
    ("old", "new", "lines", "note"),
    [
        (b"a\r\nb\r\n", b"a\r\nc\r\n", ["-b", "+c"], None),
        ("é\n".encode("utf-16"), "è\n".encode("utf-16"), ["-é", "+è"], None),
        (b"a\n", b"a\r\n", [], "Only the line endings differ."),
        (b"a\n", b"\0\1\2", [], "It is a binary file of 3 bytes."),
    ],
)
def test_files_are_read_as_people_save_them(project, ws, old, new, lines, note):
    for content in (old, new):
        project.write({"a": content})
        point = Selection(ws.timeline.mark().point_id)
    assert changed_lines(ws, point, "a") == lines
    assert ws.timeline.review.file(point, "a", ALL).notes == ((note,) if note else ())


def test_the_revision_changes_with_a_point_or_a_mark_and_not_otherwise(project, ws):
    seen = []
    for name, content in [(None, "1"), (None, "1"), ("named", "1"), (None, "2")]:
        project.write({"a": content})
        ws.timeline.mark(name)
        seen.append(ws.timeline.review.revision())
    assert [seen.index(each) for each in seen] == [0, 0, 2, 3]


@pytest.mark.parametrize("later", [{"a": "mine\n"}, {"new": ""}])
def test_a_rewind_refuses_what_was_not_shown_unless_that_is_kept(project, ws, later):
    turn_id = in_a_turn(project, ws, "echo 1 >a; echo 1 >b")
    offer = ws.timeline.taking_back.offer_rewind(turn_id)
    project.write(later)
    before = project.files()
    with refused("FILE_CHANGED", "since the preview"):
        ws.timeline.taking_back.accept(offer)
    assert project.files() == before
    ws.timeline.taking_back.accept(offer, keep=later)
    assert project.files().keys() == later.keys()


def test_a_servers_output_does_not_put_a_rewind_out_of_date(project, ws):
    project.write({".gitignore": "*.log\n", "old.log": "1"})
    turn_id = in_a_turn(project, ws, "touch a")
    project.write({"old.log": "12"})
    offer = ws.timeline.taking_back.offer_rewind(turn_id)
    project.write({"old.log": "123", "new.log": "1"})
    done = ws.timeline.taking_back.accept(offer)
    assert project.files() == {".gitignore": b"*.log\n", "old.log": b"1", "new.log": b"1"}
    assert "new.log" in done.warnings[0]


def test_a_database_is_kept_whole(project, ws):
    project.write({"a.db": "1", "a.db-wal": "1"})
    turn_id = in_a_turn(project, ws, "printf 2 | tee a.db a.db-wal b")
    offer = ws.timeline.taking_back.offer_rewind(turn_id)
    ws.timeline.taking_back.accept(offer, keep=["a.db-wal"])
    assert project.files() == {"a.db": b"2", "a.db-wal": b"2"}


def test_a_file_whose_name_is_not_utf_8_can_be_kept(project, ws):
    with ws.timeline.turn() as turn:
        try:
            project.write({(name := os.fsdecode(b"caf\xe9")): "1", "b": "1"})
        except OSError:
            pytest.skip("this file system takes only UTF-8 names")
    offer = ws.timeline.taking_back.offer_rewind(turn.turn_id)
    ws.timeline.taking_back.accept(offer, keep=[name])
    assert project.files() == {name: b"1"}


def test_an_undo_merges_what_it_can_and_leaves_the_rest_to_be_undone_later(project, ws):
    project.write({"near": LINES, "far": LINES})
    turn_id = in_a_turn(project, ws, "echo end | tee -a near far; touch plain")
    project.write({"near": f"{LINES}mine\n", "far": f"mine\n{LINES}end\n"})
    offer = ws.timeline.taking_back.offer_undo(turn_id)
    assert (offer.merged, offer.conflicts) == (("far",), ("near",))
    ws.timeline.taking_back.accept(offer)
    assert project.files() == {"near": f"{LINES}mine\n".encode(), "far": f"mine\n{LINES}".encode()}
    assert ws.timeline.review.changes(Selection(turn_id)).entry.can_undo


def test_an_undo_leaves_a_repository_whole_that_has_moved_on(project, ws):
    project.git_init({"a": "1\n"})
    turn_id = in_a_turn(project, ws, "echo 2 >a; git commit -qam two")
    log = sh(project, "touch b; git add b; git commit -qm three; git log --oneline")
    offer = ws.timeline.taking_back.offer_undo(turn_id)
    assert ([file.path for file in offer.files], offer.conflicts) == (["a"], (".git",))
    ws.timeline.taking_back.accept(offer)
    assert (project.files()["a"], sh(project, "git log --oneline")) == (b"1\n", log)


def test_an_undo_of_which_nothing_can_be_merged_says_so(project, ws):
    made = ws.changes.make([Write("a", "1\n")])
    project.write({"a": "2\n"})
    with refused("FILE_CHANGED", "Later changes to a cannot be merged"):
        ws.timeline.taking_back.offer_undo(made.changeset_id)
