import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from jujucore import JujuError, TodoChange, Toolbox
from jujucore.tools.catalog import CATALOG
from jujucore.tools.schemas import input_schema, signature
from tests.support import Tools, refused


def test_clients_share_todos_and_change_only_those_they_name(project, ws):
    one, other = (Tools(Toolbox(ws, principal=name)) for name in ("one", "other"))
    ws.policy.set_trust("trusted")
    a, b, c = one.ok("todo_write", todos=[{"content": text} for text in "abc"])["todos"]
    changes = [{"content": "a", "status": "completed"}, {"id": b["id"], "content": "B"}]
    other.ok("todo_write", todos=[*changes, {"id": c["id"], "status": "removed"}, {"content": "d"}])
    listed = one.ok("todo_read")
    assert [(todo["content"], todo["status"], todo["author"]) for todo in listed["todos"]] == [
        ("a", "completed", "one"),
        ("B", "pending", "other"),
        ("d", "pending", "other"),
    ]
    assert "grant nothing" in listed["notice"]
    reopened = ws.notes.todos.add("a")
    assert (reopened.id, reopened.status) == (a["id"], "pending")
    assert project.files() == {}


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        ({"id": "todo_0"}, "NOT_FOUND"),
        ({"content": "never added", "status": "removed"}, "NOT_FOUND"),
        ({"content": " "}, "INVALID_INPUT"),
        ({"status": "completed"}, "INVALID_INPUT"),
        ({"content": "x" * 4001}, "LIMIT_EXCEEDED"),
    ],
)
def test_one_bad_todo_stops_the_whole_write(tools, bad, code):
    assert tools.error("todo_write", todos=[{"content": "good"}, bad]).code == code
    assert tools.ok("todo_read")["todos"] == []


def test_a_new_chat_is_told_of_the_newest_handoff(project, tools):
    assert "handoff" not in tools.ok("project_overview")
    tools.ok("handoff_write", summary="old")
    tools.ok("handoff_write", summary="new " * 200, nextSteps="go on", blockers=["a", "b"])
    later = Tools(Toolbox(project.open(), principal="later", profile="readonly"))
    mention = later.ok("project_overview")["handoff"]
    assert (mention["author"], len(mention["summary"])) == ("script", 300)
    read = later.ok("handoff_read")
    (handoff,) = read["handoffs"]
    assert (read["total"], handoff["handoffId"]) == (2, mention["handoffId"])
    assert (handoff["nextSteps"], handoff["blockers"]) == (["go on"], ["a", "b"])
    assert later.error("handoff_write", summary="x").code == "FORBIDDEN"


def test_only_global_memory_crosses_workspaces(project, ws):
    todo, handoff = ws.notes.todos.add("a"), ws.notes.handoffs.write("a")
    ws.notes.memory.write("here", "word")
    ws.notes.memory.write("everywhere", "word", scope="global")
    (project.base / "other").mkdir()
    with ws.beside(project.base / "other") as other:
        notes = other.notes
        assert (notes.todos.list(), notes.handoffs.newest()) == ((), None)
        for found in (notes.memory.list(), notes.memory.search("word").memories):
            assert [memory.name for memory in found] == ["everywhere"]
        with refused("NOT_FOUND"):
            notes.todos.write([TodoChange("b", id=todo.id)])
        with refused("NOT_FOUND"):
            notes.handoffs.delete(handoff.handoff_id)


def test_a_full_shelf_refuses_and_loses_nothing(project):
    sizes = {"handoff_bytes": 50, "memory_bytes": 50, "memory_name_length": 5}
    notes = project.open(limits={"todos": 1, "handoffs": 1, "memories": 1, **sizes}).notes
    kept = notes.todos.add("a"), notes.handoffs.write("a"), notes.memory.write("a", "a")
    todo, handoff, memory = kept
    for limit, write in {
        "todos": lambda: notes.todos.add("b"),
        "handoffs": lambda: notes.handoffs.write("b"),
        "memories": lambda: notes.memory.write("b", "b"),
        "handoffBytes": lambda: notes.handoffs.write("b", blockers=["é" * 25]),
        "memoryBytes": lambda: notes.memory.write("a", "é" * 26, expected_hash=memory.hash),
        "memoryNameLength": lambda: notes.memory.rename("a", "longer"),
    }.items():
        with refused("LIMIT_EXCEEDED", rf"limit of .* \({limit}\)"):
            write()
    assert (*notes.todos.list(), *notes.handoffs.list(), notes.memory.read("a")) == kept
    notes.todos.write([TodoChange(id=todo.id, status="removed")])
    notes.memory.delete("a")
    assert notes.todos.add("b").content == notes.memory.write("b", "b").content == "b"
    assert (notes.handoffs.write("b", replaces=handoff.handoff_id),) == notes.handoffs.list()


def test_concurrent_writers_lose_nothing(project):
    writers = [project.open().notes for _ in range(4)]
    writers[0].memory.write("log", "start")

    def write(number):
        notes = writers[number % 4]
        notes.todos.add(str(number))
        notes.handoffs.write(str(number))
        while True:
            seen = notes.memory.read("log")
            try:
                return notes.memory.write(
                    "log", f"{seen.content} {number}", expected_hash=seen.hash
                )
            except JujuError as error:
                if error.code != "FILE_CHANGED":
                    raise

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))
    notes, expected = writers[0], sorted(map(str, range(12)))
    assert sorted(todo.content for todo in notes.todos.list()) == expected
    assert sorted(handoff.summary for handoff in notes.handoffs.list()) == expected
    assert sorted(notes.memory.read("log").content.split()[1:]) == expected


def test_reads_page(ws, tools):
    texts = [f"word {number} " + "é" * 150 for number in range(8)]
    for text in texts:
        ws.notes.todos.add(text)
        ws.notes.handoffs.write(text)
        ws.notes.memory.write(text, text)

    def paged(tool, key, field, **arguments):
        pages = list(tools.pages(tool, maxBytes=2000, **arguments))
        assert len(pages) > 1
        assert all(len(page.to_mcp()["content"][0]["text"].encode()) <= 2000 for page in pages)
        return [item[field] for page in pages for item in page.data[key]]

    assert paged("todo_read", "todos", "content") == texts
    assert paged("handoff_read", "handoffs", "summary", maxCount=7) == texts[:0:-1]
    assert paged("memory_read", "memories", "name") == texts
    assert paged("memory_search", "memories", "excerpt", query="word") == texts[::-1]
    long = ws.notes.memory.write("long", '"語\n' * 2000).content
    assert "".join(paged("memory_read", "memories", "content", name="long")) == long


def test_the_tools_keep_to_their_share_of_the_list():
    tools = [tool for tool in CATALOG.values() if tool.gateway == "juju_notes"]
    lines = [f"- {signature(tool.name, tool.arguments)}: {tool.summary}\n" for tool in tools]
    schemas = [json.dumps(input_schema(tool.arguments), separators=(",", ":")) for tool in tools]
    assert len(tools) == 8
    assert len("".join(lines)) < 900
    assert len("".join([*schemas, *(tool.description for tool in tools)])) < 3000


def test_the_command_line_prints_notes_as_inert_text(project, ws):
    ws.notes.todos.add("fix\x1b[2J it")
    ws.notes.handoffs.write("one\ntwo\x1b[2J", next_steps=["three"])
    ws.notes.memory.write("a", "one\ntwo\x1b[2J")
    for call, ending in {
        "todo_read": "  pending  owner  fix\\x1b[2J it\n",
        "handoff_read": "owner\n    one\n    two\\x1b[2J\n  next: three\n",
        "memory_read --name a": "\n    one\n    two\\x1b[2J\n",
    }.items():
        assert project.juju("call", *call.split()).stdout.endswith(ending)
