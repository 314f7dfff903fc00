import pytest

from jujucore import Create, Toolbox
from jujucore.wire import compact_json
from tests.support import Tools


def size(envelope):
    return len(compact_json(envelope.to_dict()).encode())


def collect(tools, name, key, **arguments):
    pages = list(tools.pages(name, **arguments))
    assert len(pages) > 1
    assert max(map(size, pages)) <= arguments.get("maxBytes", 24_000)
    assert [page.truncated for page in pages[:-1]] == [True] * (len(pages) - 1)
    return [item for page in pages for item in page.data[key]]


@pytest.mark.parametrize(
    "text",
    ["é" * 50_000 + "\n", '"\x01\t' * 20_000, "line\n" * 20_000, "a\n" + "😀" * 30_000 + "\nb"],
    ids=["long line", "escapes", "short lines", "mixed"],
)
def test_pages_of_files_join_exactly(project, tools, text):
    project.write({"a": "small", "b": text.replace("\n", "\r\n"), "c": text})
    parts = collect(tools, "read_files", "files", paths=["a", "missing", "b", "c"])
    joined = {name: "".join(p["content"] for p in parts if p["path"] == name) for name in "abc"}
    assert joined == {"a": "small", "b": text, "c": text}
    lines = text.split("\n")
    for part in (part for part in parts if part["path"] == "c"):
        first = lines[part["startLine"] - 1][part.get("startColumn", 1) - 1 :]
        assert first.startswith(part["content"].split("\n")[0])
        assert part["endLine"] - part["startLine"] == part["content"][:-1].count("\n")


def test_a_cursor_needs_the_same_call_and_the_same_file(project, tools):
    project.write({"a": "x\n" * 30_000, "b": "x\n" * 30_000})
    cursor = tools.call("read_files", paths="a").next_cursor
    assert tools.error("read_files", paths="b", cursor=cursor).code == "INVALID_INPUT"
    assert tools.error("read_files", paths="a", cursor="é").code == "INVALID_INPUT"
    assert tools.error("read_files", paths="a", cursor=f"A{cursor[1:]}").code == "NOT_FOUND"
    Tools(Toolbox(project.open())).ok("read_files", paths=["a"], cursor=cursor, maxBytes=1)
    project.write({"a": "y\n" * 30_000})
    assert tools.error("read_files", paths="a", cursor=cursor).code == "FILE_CHANGED"


def test_listings_and_searches_page_without_gaps_or_repeats(project, ws, tools):
    project.write({f"d{n % 7}/{'e/' * (n % 3)}f{n}.txt": "hit\nhit\n" for n in range(200)})
    entries = collect(tools, "list_files", "entries", depth=9, maxBytes=2000)
    assert [entry["path"] for entry in entries] == [e.path for e in ws.files.list(depth=9).entries]
    assert collect(tools, "glob_files", "paths", pattern="**", maxBytes=1500) == sorted(
        project.files()
    )
    matches = collect(tools, "search_code", "matches", query="hit", maxBytes=2000)
    everything = [(path, line) for path in sorted(project.files()) for line in (1, 2)]
    assert [(match["path"], match["line"]) for match in matches] == everything


def test_max_results_is_a_total_and_says_that_there_is_more(project, tools):
    project.write({f"f{n:03}": "hit\n" for n in range(100)})
    envelope = tools.call("search_code", query="hit", maxResults=20)
    assert (len(envelope.data["matches"]), envelope.truncated) == (20, True)
    assert (
        len(collect(tools, "search_code", "matches", query="hit", maxResults=50, maxBytes=1500))
        == 50
    )


def test_a_search_that_runs_out_of_time_goes_on_from_its_cursor(project):
    project.write({f"f{n:03}": "x\n" * 2000 for n in range(100)} | {"last": "hit"})
    tools = Tools(Toolbox(project.open(limits={"scan_ms": 1})))
    matches = collect(tools, "search_code", "matches", query="(?=h)hit", regex=True)
    assert [match["path"] for match in matches] == ["last"]


def test_history_and_the_log_page(ws, tools):
    ids = [ws.changes.make([Create(f"f{n}", "")]).changeset_id for n in range(30)]
    found = collect(tools, "change_history", "changesets", maxBytes=2000)
    assert [changeset["changesetId"] for changeset in found] == ids[::-1]

    large = ws.changes.make([Create(f"g{n}", "line\n" * 30 * n) for n in range(20)])
    parts = collect(
        tools, "change_history", "changesets", changesetId=large.changeset_id, maxBytes=3000
    )
    assert [file["path"] for part in parts for file in part["files"]] == [
        f.path for f in large.files
    ]

    numbers = [event.seq for event in ws.policy.audit() if event.principal == "script"]
    assert [
        event["seq"] for event in collect(tools, "operation_log", "events", maxBytes=1500)
    ] == numbers


def test_results_of_effects_are_cut_and_never_paged(project, tools):
    project.write({f"d/file-{n}": "x\n" * 50 for n in range(400)})
    for name, arguments in [
        ("write_file", {"path": "a", "content": "line\n" * 50_000}),
        ("delete_path", {"path": "d", "recursive": True}),
        ("run_command", {"command": "echo first; seq 99999 >&2; seq 99999; echo last; exit 3"}),
    ]:
        envelope = tools.call(name, **arguments)
        assert (envelope.truncated, envelope.next_cursor) == (True, None)
        assert 12_000 < size(envelope) <= 24_000
    assert envelope.data["stdout"].startswith("first\n")
    assert envelope.data["stdout"].endswith("last\n")


def test_failures_are_paged_too(project, tools):
    project.write({"a": ""})
    paths = [*(f"missing{n}" for n in range(150)), "a", *(f"gone{n}" for n in range(150))]
    pages = list(tools.pages("read_files", paths=paths))
    assert [file["path"] for page in pages for file in page.data["files"]] == paths
    assert max(len(compact_json(page.to_dict())) for page in pages) <= 24_000
