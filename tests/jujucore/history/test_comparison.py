import os
import subprocess

import pytest

from jujucore.history.review import Selection
from tests.lived_in import in_a_turn, sh

AWKWARD = {
    "crlf": b"a\r\nb\r\n",
    "no end": b"a",
    "binary": bytes(range(256)) * 3,
    "latin": b"caf\xe9\n",
    'quo"te\\\t\n': b"a\n",
    "caf\udce9 é": b"a\n",
    "form feed": "a\x0cb\u2028c\n-- d\n".encode(),
    "empty": b"",
}


def test_git_applies_a_turns_patch_in_both_directions(project, ws):
    project.git_init()
    project.write(
        {f"{fate}/{name}": AWKWARD[name] for fate in ("changed", "gone") for name in AWKWARD}
    )
    sh(project, "touch run becomes_link; ln -s run link")
    before = project.snapshot()
    with ws.timeline.turn():
        project.write({f"changed/{name}": b"x\r\n" + AWKWARD[name] for name in AWKWARD})
        sh(project, "mv gone new; chmod +x run; ln -sf new link; ln -sf run becomes_link")
    after, patch = project.snapshot(), ws.timeline.diff().patch.encode()
    for options, expected in ((["-R"], before), ([], after)):
        subprocess.run(["git", "apply", *options], input=patch, cwd=project.root, check=True)
        assert {path: entry[1] for path, entry in project.snapshot().items()} == {
            path: entry[1] for path, entry in expected.items()
        }
        assert os.access(project.root / "run", os.X_OK) == (expected is after)


def test_an_ignored_file_is_only_named_unless_it_is_asked_for(project, ws):
    project.write({".gitignore": "data/", "data/a": "1\n"})
    in_a_turn(project, ws, "echo 2 >data/a")
    assert ws.timeline.diff().patch == "# data/a: modify (ignored)\n"
    assert "-1\n+2\n" in ws.timeline.diff(paths="data").patch


def test_a_turns_diff_leaves_out_what_a_person_saved_meanwhile(project, ws, tools):
    tools.ok("write_file", path="a", content="1\n2\n")
    project.write({"mine": "1\n"})
    tools.ok("edit_file", path="a", find="2", replace="3")
    assert [(f.path, f.op, f.added, f.removed) for f in ws.timeline.diff().files] == [
        ("a", "create", 2, 0)
    ]
    newest, *_, first = (point.point_id for point in ws.timeline.points())
    assert [file.op for file in ws.timeline.diff(first).files] == ["create"] * 2
    assert [file.op for file in ws.timeline.diff(newest, first).files] == ["delete"] * 2


@pytest.mark.parametrize("is_new", [False, True])
def test_a_save_in_the_same_file_is_left_out_of_a_patch_that_applies_at_the_start(
    project, ws, tools, is_new
):
    file, start = project.root / "a", b"1\r\n2\r\n3\r\n4\r\n5\r\n"
    project.git_init({} if is_new else {"a": start})
    if is_new:
        tools.ok("write_file", path="a", content=start.decode())
    tools.ok("edit_file", path="a", find="1", replace="one")
    file.write_bytes(file.read_bytes().replace(b"3", b"mine\r\nmine too"))
    file.chmod(0o755)
    tools.ok("edit_file", path="a", find="5", replace="five")

    turn_id, found = ws.timeline.points()[0].turn_id, ws.timeline.diff()
    assert ("mine" in found.patch, "100755" in found.patch, found.warnings) == (False, False, ())
    reviewed = ws.timeline.review.changes(Selection(turn_id)).files
    for files in (found.files, ws.timeline.changes_of(turn_id), reviewed):
        assert [(f.added, f.removed) for f in files] == [(5, 0) if is_new else (2, 2)]
    ws.timeline.rewind(turn_id)
    subprocess.run(["git", "apply"], input=found.patch.encode(), cwd=project.root, check=True)
    assert file.read_bytes() == b"one\r\n2\r\n3\r\n4\r\nfive\r\n"


def test_a_file_that_a_turn_put_back_around_a_save_is_not_its_change(project, ws, tools):
    project.write({"a": "1\n2\n3\n"})
    tools.ok("edit_file", path="a", find="1", replace="one")
    project.write({"a": "one\n2\nmine\n"})
    tools.ok("edit_file", path="a", find="one", replace="1")
    assert ws.timeline.diff().files == ()


def test_a_save_in_the_turns_own_lines_is_named_in_a_warning(project, ws, tools):
    project.write({"a": "1\n"})
    tools.ok("edit_file", path="a", find="1", replace="one")
    project.write({"a": "one mine\n"})
    tools.ok("edit_file", path="a", find="one", replace="two")
    found = ws.timeline.diff()
    assert found.patch.endswith("-1\n+two mine\n")
    assert "somebody else" in found.warnings[0]


def test_a_patch_that_is_cut_says_so(project):
    ws = project.open(limits={"diff_bytes": 1000})
    in_a_turn(project, ws, "for name in a b c; do seq 500 >$name; done")
    assert "b, c" in ws.timeline.diff().warnings[0]
    assert ws.timeline.diff(whole=True).patch.count("+500") == 3
