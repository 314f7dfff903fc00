"""A client that replaces a whole file does not overwrite a save that it has not seen."""

import pytest

from jujucore import Host, Toolbox
from tests.support import Tools

OLD, SAVED = "one\ntwo\n", "one\ntwo\nsaved\n"
REWRITE = "*** Begin Patch\n*** Delete File: a.txt\n*** Add File: a.txt\n+new\n*** End Patch\n"
DELETE = {"op": "delete", "path": "a.txt"}
NEW = {"path": "a.txt", "content": "new\n"}


@pytest.fixture(autouse=True)
def a_file(project):
    project.write({"a.txt": OLD})


def read(tools, **arguments):
    return tools.ok("read_files", paths=["a.txt"], **arguments)["files"][0]


def is_refused(tools, path="a.txt"):
    envelope = tools.call("write_file", path=path, content="new\n")
    assert envelope.ok or envelope.error.code == "FILE_CHANGED"
    return not envelope.ok


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", NEW),
        ("write_file", {**NEW, "path": "./a.txt", "dryRun": True}),
        ("apply_patch", {"patch": REWRITE}),
        ("preview_changes", {"operations": [{"op": "replace_file", **NEW}]}),
        ("preview_changes", {"operations": [DELETE, {"op": "create", **NEW}]}),
    ],
)
def test_a_save_since_the_read_is_kept_until_the_client_has_seen_it(
    project, tools, tool, arguments
):
    read(tools)
    project.write({"a.txt": SAVED})

    refusal = tools.call(tool, **arguments)

    assert (refusal.error.code, refusal.error.detail) == ("FILE_CHANGED", {"paths": ["a.txt"]})
    assert "sha256" not in str(refusal.error)
    assert project.files()["a.txt"] == SAVED.encode()
    read(tools)
    assert tools.call(tool, **arguments).ok


def test_a_file_that_was_never_read_or_is_gone_can_be_written(project, tools):
    assert not is_refused(tools)
    (project.root / "a.txt").unlink()
    assert not is_refused(tools)


def test_a_save_over_what_the_client_wrote_is_kept(project, tools):
    assert not is_refused(tools)
    project.write({"a.txt": SAVED})
    assert is_refused(tools)


def test_a_file_that_was_saved_where_the_client_found_none_is_kept(project, tools):
    assert not tools.call("read_files", paths=["b.txt"]).ok
    project.write({"b.txt": SAVED})
    assert is_refused(tools, "b.txt")


def test_the_clients_own_changes_are_no_saves(tools):
    read(tools)
    edit = tools.ok("edit_file", path="a.txt", find="one", replace="1")
    tools.ok("rollback_changes", changesetId=edit["changesetId"])
    plan = tools.ok("replace_in_files", find="two", replace="2", dryRun=True)
    tools.ok("apply_changes", planId=plan["planId"], planHash=plan["planHash"])
    tools.ok("move_path", path="a.txt", destination="b.txt")
    assert not is_refused(tools, "b.txt")


def test_a_file_that_is_moved_to_a_deleted_ones_path_is_no_save(project, tools):
    project.write({"b.txt": "b\n"})
    tools.ok("delete_path", path="a.txt")
    tools.ok("move_path", path="b.txt", destination="a.txt")
    assert not is_refused(tools)


def test_neither_an_edit_nor_a_move_nor_a_partial_read_shows_the_save(project, tools):
    read(tools)
    project.write({"a.txt": SAVED})

    tools.ok("edit_file", path="a.txt", find="one", replace="1")
    read(tools, endLine=1)
    read(tools, startLine=2)
    tools.ok("move_path", path="a.txt", destination="b.txt")

    assert is_refused(tools, "b.txt")


def test_a_read_in_pages_counts_once_it_is_complete(project, tools):
    read(tools)
    project.write({"a.txt": "saved line\n" * 500})
    read(tools, maxBytes=2000)
    assert is_refused(tools)
    list(tools.pages("read_files", paths=["a.txt"], maxBytes=2000))
    assert not is_refused(tools)


def test_the_hash_of_the_saved_file_is_enough(project, tools):
    read(tools)
    project.write({"a.txt": SAVED})
    tools.ok("write_file", **NEW, expectedHash=read(tools, endLine=1)["hash"])
    assert not is_refused(tools)


def test_a_symbol_that_was_read_counts_as_a_read(project, tools):
    project.write({"a.py": "def a(): pass\n"})
    tools.ok("read_symbol", file="a.py", symbol="a")
    project.write({"a.py": "def a(): pass\ndef saved(): pass\n"})
    assert is_refused(tools, "a.py")


def test_each_client_has_seen_only_what_it_has_read_itself(ws):
    host = Host(ws)

    def client(name):
        return Tools(Toolbox(host, principal=name, trust="edit"))

    read(client("first"))
    client("second").ok("edit_file", path="a.txt", find="one", replace="1")
    read(client("second"))
    assert is_refused(client("first"))
