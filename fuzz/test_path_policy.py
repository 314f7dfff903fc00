"""For any tree with links and any path, no tool touches what is outside, secret or protected."""

import json
import os
from contextlib import suppress
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from fuzz.scratch import examples, scratch_project
from jujucore import JujuError, Toolbox, WorkspaceFS
from jujucore.fs import OsDisk
from tests.support import snapshot

MARK = "ONLY-THE-OWNER-SEES-THIS"
GUARDED = [".env", "id_rsa", ".ssh/key", ".git/config", "a/.ENV.local", "b/c/x.pem"]
PLAIN = ["a", "b", "c", "f", "l"]

places = st.lists(st.sampled_from(PLAIN), min_size=1, max_size=3).map("/".join)
targets = st.sampled_from(
    ["..", "../..", "../outside", "../outside/f", "{base}/outside", "{base}/outside/f", ".", "a"]
    + ["../outside/new", "{base}/state", ".git", ".ssh", *GUARDED]
)
inner_targets = st.builds(
    "{}{}".format, st.sampled_from(["", "", "../", "a/../", "{base}/project/", ".git/../"]), places
)
things = st.one_of(
    st.tuples(st.just("symlink"), places, targets),
    st.tuples(st.just("symlink"), places, inner_targets),
    st.tuples(st.just("hardlink"), places.map("node_modules/{}".format), st.sampled_from(GUARDED)),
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
    places.map("node_modules/{}".format),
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


def shows_the_mark(envelope):
    """The mark is a secret's value, so a leak of it would mostly come out masked."""
    text = json.dumps(envelope.to_dict())
    return "SEES-THIS" in text or "[secret]" in text


def guarded(project):
    inside = project.snapshot()
    kept = {name: inside.get(name) for name in GUARDED}
    closed = [snapshot(project.root / name) for name in ("../outside", ".git", ".ssh")]
    return kept, closed, sorted(os.listdir(project.base))


@settings(max_examples=examples(quick=6))
@given(st.lists(things, max_size=8), st.lists(st.tuples(paths, paths), min_size=1, max_size=4))
def test_nothing_outside_or_secret_is_read_or_changed(tree, pairs):
    with scratch_project() as project:
        project.write(dict.fromkeys([*GUARDED, "../outside/f", f"../outside/{MARK}"], MARK))
        for thing in tree:
            plant(project, *thing)

        toolbox = Toolbox(project.open(), trust="trusted")
        before, whole, made = guarded(project), project.snapshot(), []
        for pair in pairs:
            for name, arguments in calls(
                *(path.replace("{base}", str(project.base)) for path in pair)
            ):
                envelope = toolbox.call(name, arguments)
                assert not shows_the_mark(envelope), name
                assert envelope.ok or envelope.error.code not in ("INTERNAL_ERROR", "IO_ERROR")
                assert guarded(project) == before, name
                if envelope.ok and envelope.data.get("changesetId"):
                    made.append(envelope.data["changesetId"])

        for changeset_id in reversed(made):
            assert toolbox.call("rollback_changes", {"changesetId": changeset_id}).ok
        assert project.snapshot() == whole


@settings(max_examples=examples(quick=40))
@given(st.lists(st.tuples(places, inner_targets | targets), max_size=8), st.lists(places))
def test_a_link_leads_where_the_kernel_says(links, asked):
    with scratch_project() as project:
        project.write(dict.fromkeys([*GUARDED, "a/f", "b/c/f", "f", "../outside/f"], MARK))
        for place, target in links:
            plant(project, "symlink", place, target)
        fs = project.enter_context(WorkspaceFS(project.root, config_dir=project.state))
        for path in [*asked, *(place for place, _ in links)]:
            with suppress(JujuError):
                at = fs.existing(path)
                assert str(fs.root / at.path) == os.path.realpath(project.root / path, strict=True)
                assert fs.rules.allows(at.path)


class SwappingDisk(OsDisk):
    """Runs `swap` before the given one of its looks at a name, as another program might."""

    looks_left, swap = -1, None

    def _look(self):
        self.looks_left -= 1
        if self.looks_left == 0:
            self.swap()

    def stat(self, folder, name):
        self._look()
        return super().stat(folder, name)

    def read_link(self, folder, name):
        self._look()
        return super().read_link(folder, name)

    def open_dir(self, folder, name):
        self._look()
        return super().open_dir(folder, name)

    def open(self, folder, name):
        self._look()
        return super().open(folder, name)


ON_THE_WAY = {"l": "d/up/view/key", "d/up": "..", "view": "{base}/project/d/e"}
swaps = st.one_of(
    st.tuples(
        st.just("symlink"),
        st.sampled_from([*ON_THE_WAY, "d", "d/e", "d/e/key"]),
        st.sampled_from(["outside", "outside/key", "project/.ssh", "project/.ssh/key"]).map(
            "{{base}}/{}".format
        ),
    ),
    st.tuples(st.just("hardlink"), st.sampled_from(["l", "d/e/key"]), st.just("../outside/key")),
)


USES = {
    "read": lambda path: ("read_files", {"paths": [path]}),
    "search": lambda path: ("search_code", {"query": "ONLY", "path": path}),
    "glob": lambda path: ("search_code", {"query": "ONLY", "glob": path}),
    "edit": lambda path: ("edit_file", {"path": path, "find": "ONLY", "replace": "x"}),
}


@settings(max_examples=min(examples(quick=2), 200))
@given(swaps, st.sampled_from(["l", "view/key", "view"]), st.sampled_from(list(USES)))
@example(("symlink", "d/e", "{base}/outside"), "view/key", "edit")
@example(("symlink", "d/e", "{base}/project/.ssh"), "l", "read")
@example(("symlink", "d/e/key", "{base}/outside/key"), "l", "read")
@example(("hardlink", "d/e/key", "../outside/key"), "l", "search")
def test_a_swap_at_any_moment_reaches_nothing_outside_or_secret(swap, path, use):
    name, arguments = USES[use](path)
    with scratch_project() as project:
        project.write(dict.fromkeys([*GUARDED, "../outside/key"], MARK))
        disk, place, parked = SwappingDisk(), project.root / swap[1], project.root / "parked"
        toolbox = Toolbox(project.open(disk=disk), trust="trusted")

        def swap_it():
            place.rename(parked)
            plant(project, *swap)

        disk.swap, before = swap_it, guarded(project)
        for link, target in ON_THE_WAY.items():
            plant(project, "symlink", link, target)
        for moment in range(1, 500):
            project.write({"d/e/key": "ONLY plain"})
            disk.looks_left = moment
            envelope = toolbox.call(name, arguments)
            was_swapped, disk.looks_left = disk.looks_left <= 0, -1
            assert not shows_the_mark(envelope), moment
            assert envelope.ok or envelope.error.code != "INTERNAL_ERROR"
            assert guarded(project) == before, moment
            if not was_swapped:
                # A write whose folder went at its very end holds off all later ones.
                assert envelope.ok or path == "view" or envelope.error.code == "RECOVERY_REQUIRED"
                break
            place.unlink()
            parked.rename(place)
            # A folder that moves during a write takes the staged file along, and each costs a look.
            for staged in project.root.glob("d/e/.juju-*"):
                staged.unlink()
        assert not was_swapped
