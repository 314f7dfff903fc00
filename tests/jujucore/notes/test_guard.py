"""A client asks before it changes a note that another wrote."""

import pytest

from jujucore import Toolbox
from tests.support import Tools

EVERYWHERE = {"name": "deploy", "scope": "global"}


def notes_of(ws):
    memory = ws.notes.memory
    listed = [*memory.list(), *memory.list(archived=True)]
    contents = [memory.read(each.name, scope=each.scope) for each in listed]
    return [*ws.notes.todos.list(), *ws.notes.handoffs.list(), *contents]


def calls_against(author, scope="project"):
    """Write a note of each kind, and give the calls that change them."""
    named = {"name": "deploy", "scope": scope}
    (todo,) = author.ok("todo_write", todos=[{"content": "old text"}])["todos"]
    handoff = author.ok("handoff_write", summary="old text")
    memory = author.ok("memory_write", **named, content="old text")
    return {
        "remove": (
            "todo_write",
            {"todos": [{"content": "new"}, {"id": todo["id"], "status": "removed"}]},
        ),
        "reword": ("todo_write", {"todos": [{"id": todo["id"], "content": "new"}]}),
        "replaces": ("handoff_write", {"summary": "new", "replaces": handoff["handoffId"]}),
        "rewrite": ("memory_write", named | {"content": "new", "expectedHash": memory["hash"]}),
        "rename": ("memory_manage", named | {"op": "rename", "newName": "new"}),
        "archive": ("memory_manage", named | {"op": "archive"}),
        "delete": ("memory_manage", named | {"op": "delete"}),
    }


MEMORY_CHANGES = ["rewrite", "rename", "archive", "delete"]
CHANGES = ["remove", "reword", "replaces", *MEMORY_CHANGES]


def client(ws, name, trust="inspect"):
    return Tools(Toolbox(ws, principal=name, trust=trust))


@pytest.mark.parametrize("trust", ["inspect", "edit"])
@pytest.mark.parametrize("change", CHANGES)
def test_anothers_note_changes_only_once_the_owner_has_seen_it(ws, change, trust):
    name, arguments = calls_against(client(ws, "author"))[change]
    before, other = notes_of(ws), client(ws, "other", trust)
    assert other.error(name, **arguments).code == "APPROVAL_REQUIRED"
    assert notes_of(ws) == before
    (approval,) = ws.policy.pending()
    assert "written by author" in approval.preview
    assert "old text" in approval.preview
    ws.policy.approve(approval.approval_id)
    other.ok(name, **arguments)
    assert notes_of(ws) != before


@pytest.mark.parametrize(("who", "trust"), [("author", "inspect"), ("other", "trusted")])
@pytest.mark.parametrize("change", ["remove", "replaces", "delete"])
def test_its_author_and_a_trusted_client_need_not_ask(ws, change, who, trust):
    name, arguments = calls_against(client(ws, "author"))[change]
    client(ws, who, trust).ok(name, **arguments)
    assert sum("old text" in str(note) for note in notes_of(ws)) == 2


def test_anothers_todo_can_be_ticked_off(ws):
    todo = ws.notes.todos.add("Port it")
    client(ws, "other").ok("todo_write", todos=[{"id": todo.id, "status": "completed"}])
    assert ws.notes.todos.list()[0].status == "completed"


@pytest.mark.parametrize("change", MEMORY_CHANGES)
def test_a_global_memory_is_free_only_for_its_author_in_its_workspace(project, ws, change):
    name, arguments = calls_against(client(ws, "local"), "global")[change]
    project.root = project.base / "elsewhere"
    project.root.mkdir()
    for other in (client(ws, "other", "trusted"), client(project.open(), "local", "trusted")):
        assert other.error(name, **arguments).code == "APPROVAL_REQUIRED"
    client(ws, "local").ok(name, **arguments)


def test_an_approval_does_not_cover_what_the_owner_wrote_since(ws):
    first, other = ws.notes.memory.write(**EVERYWHERE, content="first"), client(ws, "other")
    asked = other.error("memory_manage", **EVERYWHERE, op="delete")
    ws.policy.approve(asked.detail["approvalId"])
    ws.notes.memory.write(**EVERYWHERE, content="second", expected_hash=first.hash)
    assert other.error("memory_manage", **EVERYWHERE, op="delete").code == "APPROVAL_REQUIRED"
    assert ws.notes.memory.read("deploy").content == "second"
