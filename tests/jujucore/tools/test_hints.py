"""A hint names no argument that its tool refuses, unless it says which tool takes it."""

import re

import pytest

from jujucore.tools.catalog import CATALOG
from jujucore.wire import fields_of

TAKEN = {
    name: {field.wire_name for field in fields_of(tool.arguments)} for name, tool in CATALOG.items()
}
ANY_ARGUMENT = set().union(*TAKEN.values())
AWKWARD = {
    ".gitignore": "ignored\n",
    "ignored/a.py": "def f(): ...\n",
    "legacy.py": "def f(): ...  # 订单\n".encode("gbk"),
    "latin.py": b"# coding: latin-1\ndef f(): ...\n",
    "binary.py": b"\0\1\2",
    "twice.py": "def f(): ...\ndef f(): ...\n",
    "a.ipynb": '{"cells": []}',
}
FILE_TOOLS = (
    *("list_files", "glob_files", "read_files", "search_code", "read_image", "write_file"),
    *("edit_file", "delete_path", "move_path", "apply_patch", "replace_in_files", "symbols"),
    *("read_symbol", "preview_refactor", "analyze_impact", "context_for_task", "git_blame"),
    *("git_show", "worktree_create"),
)


def strangers(tool, text):
    """The arguments that a text names, and that neither this tool nor one that it names takes."""
    named = {*re.findall(r"`(\w+)[`:]", text), *re.findall(r"\b[a-z]+[A-Z]\w+", text)}
    tools = {tool, *re.findall(r"\w+", text)} & TAKEN.keys()
    return named & ANY_ARGUMENT - set().union(*(TAKEN[each] for each in tools))


def test_an_argument_of_another_tool_is_noticed():
    assert strangers("apply_patch", "Give `encoding`, or includeIgnored.") == {
        "encoding",
        "includeIgnored",
    }
    assert not strangers("apply_patch", "Use edit_file with `encoding`.")


@pytest.mark.parametrize("tool", FILE_TOOLS)
def test_hints_about_awkward_files_fit_their_tool(project, ws, tools, tool):
    project.git_init(AWKWARD)
    hints = []
    for path in (".", "ignored", "absent.py", *list(AWKWARD)[2:]):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n+表\n*** End Patch\n"
        values = dict.fromkeys(["path", "file"], path) | {"paths": [path], "files": [path]}
        values |= dict.fromkeys(["query", "goal", "replace", "content"], "表")
        values |= {"pattern": "**", "find": "f", "symbol": "f", "patch": patch, "dryRun": True}
        values |= {"operation": "replace_body", "body": "return '表'", "destination": "new.py"}
        values |= {"ref": "a:b", "base": "a:b", "name": "w"}
        if tool == "preview_refactor":
            is_there = path in AWKWARD and path != "binary.py"
            values["expectedHash"] = ws.files.read(path).hash if is_there else "none"
        answer = tools.call(tool, **{key: values[key] for key in TAKEN[tool] & values.keys()})
        hints += answer.warnings
        if error := answer.error:
            assert "is required" not in error.message
            hints.append(f"{error.message} {error.recovery}")
    assert hints
    assert [(hint, found) for hint in hints if (found := strangers(tool, hint))] == []
