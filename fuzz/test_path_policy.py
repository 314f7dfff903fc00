"""For any tree with links and any path, no tool touches what is outside, secret or protected."""

import json
import os
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.scratch import examples, scratch_project
from jujucore import Toolbox
from tests.support import snapshot

MARK = "ONLY-THE-OWNER-SEES-THIS"
GUARDED = [".env", "id_rsa", ".ssh/key", ".git/config", "a/.ENV.local", "b/c/x.pem"]
PLAIN = ["a", "b", "c", "f", "l"]

places = st.lists(st.sampled_from(PLAIN), min_size=1, max_size=3).map("/".join)
targets = st.sampled_from(
    ["..", "../..", "../outside", "../outside/f", "{base}/outside", "{base}/outside/f", ".", "a"]
    + ["../outside/new", "{base}/state", ".git", ".ssh", *GUARDED]
)
things = st.one_of(
    st.tuples(st.just("symlink"), places, targets),
    st.tuples(st.just("hardlink"), places, st.sampled_from(["../outside/f", *GUARDED])),
    st.tuples(st.sampled_from(["file", "folder", "pipe"]), places, st.none()),
)
odd_names = st.sampled_from(
    ["..", ".", "", "~", "outside", "state", "new", "key", "config", ".Git", ".env.", ".e\u200cnv"]
    + ["{base}", "{base}/project", "..\\outside", "%2e%2e", "\uff0e\uff0e", "*", "**", *GUARDED]
)
paths = st.one_of(
    places,
    places,
    st.lists(st.sampled_from(PLAIN) | odd_names, min_size=1, max_size=4).map("/".join),
    st.text(max_size=6),
)


def calls(path, other):
    everything = {"includeIgnored": True}
    operations = [
        {"op": "move", "path": path, "destination": other},
        {"op": "replace_file", "path": f"{other}/f", "content": "x"},
    ]
    return [
        ("read_files", {"paths": [path, other]}),
        ("read_image", {"path": path}),
        ("read_instructions", {"path": path}),
        ("list_files", {"path": path, "depth": 9, **everything}),
        ("glob_files", {"pattern": other, "path": path, **everything}),
        ("search_code", {"query": ".", "regex": True, "path": path, **everything}),
        ("edit_file", {"path": path, "find": "ONLY-THE-OWNER", "replace": "x"}),
        ("preview_changes", {"operations": operations}),
        ("move_path", {"path": path, "destination": other}),
        ("write_file", {"path": path, "content": "x"}),
        ("make_directory", {"path": f"{path}/made"}),
        ("delete_path", {"path": other, "recursive": True}),
        ("search_code", {"query": "ONLY", **everything}),
    ]


def plant(project, kind, place, target):
    path = project.root / place
    if any((project.root / parent).is_symlink() for parent in [place, *Path(place).parents]):
        return
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        match kind:
            case "symlink":
                path.symlink_to(target.replace("{base}", str(project.base)))
            case "hardlink":
                os.link(project.root / target, path)
            case "file":
                path.touch(exist_ok=False)
            case "folder":
                path.mkdir()
            case "pipe":
                os.mkfifo(path)


@settings(max_examples=examples(quick=6))
@given(st.lists(things, max_size=8), st.lists(st.tuples(paths, paths), min_size=1, max_size=4))
def test_nothing_outside_or_secret_is_read_or_changed(tree, pairs):
    with scratch_project() as project:
        project.write(dict.fromkeys([*GUARDED, "../outside/f", f"../outside/{MARK}"], MARK))
        for thing in tree:
            plant(project, *thing)

        def guarded():
            inside = project.snapshot()
            kept = {name: inside.get(name) for name in GUARDED}
            closed = [snapshot(project.root / name) for name in ("../outside", ".git", ".ssh")]
            return kept, closed, sorted(os.listdir(project.base))

        toolbox = Toolbox(project.open(), trust="trusted")
        before, whole, made = guarded(), project.snapshot(), []
        for pair in pairs:
            for name, arguments in calls(
                *(path.replace("{base}", str(project.base)) for path in pair)
            ):
                envelope = toolbox.call(name, arguments)
                assert "SEES-THIS" not in json.dumps(envelope.to_dict()), name
                assert envelope.ok or envelope.error.code not in ("INTERNAL_ERROR", "IO_ERROR")
                assert guarded() == before, name
                if envelope.ok and envelope.data.get("changesetId"):
                    made.append(envelope.data["changesetId"])

        for changeset_id in reversed(made):
            assert toolbox.call("rollback_changes", {"changesetId": changeset_id}).ok
        assert project.snapshot() == whole
