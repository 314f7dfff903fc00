import pytest

from jujucore import Toolbox
from jujucore.policy import Principal
from tests.support import Tools, refused

REMOTE = Principal("far", is_remote=True)


def names(memories):
    return [memory.name for memory in memories]


@pytest.mark.parametrize("scope", ["project", "global"])
def test_nothing_overwrites_a_memory_unseen(ws, tools, scope):
    memory, script = ws.notes.memory, Principal.client("script")

    def manage(op, name, **more):
        return tools.call("memory_manage", op=op, name=name, scope=scope, **more)

    first = memory.write("alpha", "one", scope=scope, by=script)
    memory.write("beta", "two", scope=scope, by=script)
    assert memory.write("alpha", "one", scope=scope) == first
    with refused("ALREADY_EXISTS"):
        memory.write("alpha", "three", scope=scope)
    tools.ok("memory_write", name="alpha", content="three", scope=scope, expectedHash=first.hash)
    with refused("FILE_CHANGED"):
        memory.write("alpha", "four", scope=scope, expected_hash=first.hash)
    assert (memory.read("alpha").author, memory.search("one").total) == ("script", 0)

    assert manage("archive", "beta").data["scope"] == scope
    assert (names(memory.list()), names(memory.list(archived=True))) == (["alpha"], ["beta"])
    assert memory.search("two").total == 0
    with refused("ALREADY_EXISTS", "in the archive"):
        memory.write("beta", "two", scope=scope, by=script)
    assert manage("rename", "alpha", newName="beta").error.code == "ALREADY_EXISTS"
    assert manage("rename", "alpha").error.code == "INVALID_INPUT"
    assert manage("delete", "alpha", newName="x").error.code == "INVALID_INPUT"
    assert manage("restore", "beta").ok
    assert manage("rename", "alpha", newName="gamma").ok
    assert [memory.read(name).content for name in ("gamma", "beta")] == ["three", "two"]
    assert names(memory.search("alpha gamma").memories) == ["gamma"]
    assert memory.search("alpha").total == 0
    assert "Did you mean beta" in manage("delete", "betta").error.message
    assert manage("delete", "beta").ok
    assert (names(memory.list()), memory.search("two").total) == (["gamma"], 0)


def test_the_projects_memory_stands_before_the_global_one(ws):
    ws.notes.memory.write("café", "all", scope="global")
    ws.notes.memory.write("cafe\u0301", "here")
    assert ws.notes.memory.read("café").content == "here"
    ws.notes.memory.archive("café")
    assert ws.notes.memory.read("café").content == "all"


def test_a_query_is_text_in_any_script(ws):
    texts = {
        "fr": "Le déploiement à Łódź, Straße 5",
        "zh": "先运行数据库迁移再用pytest测试",
        "ja": "東京のサーバーを再起動する",
        "th": "ต้องสำรองฐานข้อมูลก่อน",
        "hi": "पहले परीक्षण चलाएँ",
        "signs": 'intro\nuse "NEAR" -> not snake_case 🚀\noutro',
    }
    for name, text in texts.items():
        ws.notes.memory.write(name, text)
    for name, queries in {
        "fr": ["DEPLOIEMENT", "de\u0301ploie", "lodz", "strasse"],
        "zh": ["迁移", "库", "试", "如何迁移数据库", "pytest"],
        "ja": ["東京", "サーバー", "ｻｰﾊﾞｰ"],
        "th": ["ข้อมูล"],
        "hi": ["परीक्षण"],
        "signs": ['"near', "NEAR(", "NOT", "words:use", "^use*", "->", '"', "🚀", "case\0"],
        None: ["*", "%", "AND", "x OR y", "'; --", "大阪", "पानी"],
    }.items():
        for query in queries:
            found = ws.notes.memory.search(query).memories
            assert names(found) == [name] * bool(name), query
            assert name != "signs" or found[0].excerpt == texts[name].split("\n")[1], query
    with refused("INVALID_INPUT"):
        ws.notes.memory.search(" ")
    with refused("LIMIT_EXCEEDED", "queryWords"):
        ws.notes.memory.search(" ".join(map(str, range(201))))


def test_the_best_come_first_and_a_cut_is_told(project):
    ws = project.open(limits={"memory_hits": 3})
    for name, text in {"a": "run ship", "b": "ship", "run": "x", "c": "run", "d": "run"}.items():
        ws.notes.memory.write(name, text)
    found = Toolbox(ws).call("memory_search", {"query": "run ship"})
    assert [memory["name"] for memory in found.data["memories"]] == ["a", "run", "b"]
    assert (found.truncated, found.warnings) == (True, ("These are the best 3 of 5.",))


def remote_caller(ws):
    ws.installation.access.table.set(REMOTE.name, ws.workspace_id, REMOTE.scopes)
    tools = Tools(Toolbox(ws, principal=REMOTE))

    def call(name, /, **arguments):
        envelope = tools.call(
            name, workspaceId=ws.workspace_id, workspaceEpoch=ws.epoch, **arguments
        )
        return envelope.error or envelope.data, envelope.warnings

    return call


def test_a_remote_client_learns_nothing_of_global_memory_unless_allowed(project, ws):
    call = remote_caller(ws)
    call("memory_write", name="a", content="apple")
    call("memory_write", name="b", content="pear")

    def seen():
        return [
            call("memory_read"),
            call("memory_read", archived=True),
            call("memory_read", name="plans"),
            call("memory_read", name="plan"),
            call("memory_search", query="apple pear plans"),
            call("memory_read", scope="global"),
            call("memory_write", name="plans", content="x", scope="global"),
            call("memory_manage", op="delete", name="plans", scope="global"),
            call("memory_manage", op="rename", name="plans", newName="x", scope="global"),
        ]

    before = seen()
    assert len(before[4][0]["memories"]) == 2
    assert [error.code for error, _ in before[5:]] == ["FORBIDDEN"] * 4
    for name in ("plans", "old"):
        ws.notes.memory.write(name, "pear", scope="global")
    ws.notes.memory.archive("old", scope="global")
    assert seen() == before
    allowed = remote_caller(project.open(remote_global_memory=True))
    assert allowed("memory_search", query="plans")[0]["memories"][0]["scope"] == "global"
