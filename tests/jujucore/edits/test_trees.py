"""Deleting and moving whole folders: deep ones, and those that a tool has installed."""

import json
import os

import pytest

from jujucore import Create, Delete, Move, Write
from jujucore.config import machine
from jujucore.fs import OsDisk
from tests.support import refused

HIDDEN = "made-up-key-5531"
PACKAGE = {
    "pkg/index.js": "code\n",
    "pkg/test/server.pem": HIDDEN,
    "pkg/.npmrc": f"_authToken={HIDDEN}\n",
    "pkg/.env": f"KEY={HIDDEN}\n",
    "pkg/.git/config": HIDDEN,
    "pkg/.jujuignore": "",
}


class Counting(OsDisk):
    def __init__(self):
        self.opened = 0

    def open_dir(self, *arguments):
        self.opened += 1
        return super().open_dir(*arguments)


def install(project, folder, marker=None):
    """A package with secret names, a link to it, and a file that is hard-linked to a cache."""
    project.write({f"{folder}/{name}": text for name, text in PACKAGE.items()})
    if marker:
        project.write({f"{marker}/pyvenv.cfg": "home = /usr/bin\n"})
    (project.base / "cached").write_text(HIDDEN)
    os.link(project.base / "cached", project.root / folder / "pkg/linked.js")
    (project.root / folder / "link").symlink_to("pkg")


@pytest.mark.parametrize("operation", [Delete("d", recursive=True), Move("d", "e")])
def test_the_work_on_a_tree_does_not_grow_with_its_depth(project, operation):
    def folders_opened(depth):
        project.write({f"{'d/' * depth}{number}": "" for number in range(60 - depth)})
        before, disk = project.snapshot(), Counting()
        changes = project.open(disk=disk).changes
        changes.make([operation])
        changes.undo()
        assert project.snapshot() == before
        opened = disk.opened
        changes.make([Delete("d", recursive=True)])
        return opened

    # A folder takes about twice the opens of a file.
    assert folders_opened(50) < 3 * folders_opened(3)


@pytest.mark.parametrize("operation", [Delete("d", recursive=True), Move("d", "e")])
def test_a_tree_past_the_depth_limit_is_refused_at_the_limit(project, operation):
    project.write({"d/" * 300 + "file": ""})
    disk = Counting()
    changes = project.open(disk=disk, limits={"path_depth": 10}).changes
    disk.opened = 0
    with refused("LIMIT_EXCEEDED", "d holds a path that is too deep.* limit of 10 .pathDepth"):
        changes.make([operation])
    assert disk.opened < 200


@pytest.mark.parametrize(
    ("folder", "marker", "path"),
    [
        ("node_modules", None, "node_modules"),
        ("node_modules", None, "node_modules/pkg"),
        ("web/node_modules", None, "web"),
        ("py311/lib", "py311", "py311"),
    ],
)
@pytest.mark.parametrize("destination", [None, "old"])
def test_an_installed_folder_goes_and_comes_back_unseen(
    project, tools, folder, marker, path, destination
):
    install(project, folder, marker)
    before = project.snapshot()
    if destination:
        made = tools.ok("move_path", path=path, destination=destination)
    else:
        made = tools.ok("delete_path", path=path, recursive=True)
    assert not (project.root / path).exists()
    shown = project.open().changes.get(made["changesetId"])
    undone = tools.ok("rollback_changes", changesetId=made["changesetId"])
    assert project.snapshot() == before
    assert (project.base / "cached").read_text() == HIDDEN
    assert HIDDEN not in json.dumps([made, undone, repr(shown)])
    assert len(made["files"]) <= 2


def test_a_plan_and_its_review_show_nothing_of_an_installed_folder(project, ws):
    install(project, "node_modules")
    deletion = [Delete("node_modules", recursive=True)]
    assert ws.changes.review(ws.changes.draft(deletion)) == (
        "delete node_modules (directory)\n"
        "warning: The list leaves out 11 paths in installed folders, which an undo also restores.\n"
    )
    ws.changes.apply(ws.changes.preview(deletion))
    assert project.snapshot() == {}


def test_what_was_unreadable_stays_so_after_a_move(project):
    install(project, "node_modules")
    ws = project.open(secret_globs=("node_modules/pkg/index.js",))
    with refused("PATH_DENIED", "holds something secret"):
        ws.changes.make([Move("node_modules", "old")])
    ws = project.open()
    with refused("INVALID_INPUT", "only just been moved"):
        ws.changes.make([Move("node_modules", "old"), Move("old/pkg/linked.js", "mine.js")])
    ws.changes.make([Move("node_modules", "old")])
    for path in ("old/pkg/.env", "old/pkg/linked.js", "old/pkg/.git/config"):
        with refused("PATH_DENIED"):
            ws.files.read(path)


def test_what_a_plan_writes_in_an_installed_folder_is_shown(project, ws):
    project.write({"node_modules/a.js": "old\n"})
    plan = ws.changes.preview([Write("node_modules/a.js", "new\n"), Move("node_modules", "src")])
    assert "+new" in plan.files[0].diff


@pytest.mark.parametrize("more", [{}, {"app/pyvenv.cfg": ""}, {"app/node_modules/a.pem": ""}])
def test_an_ordinary_folder_with_a_secret_stays(project, ws, more):
    project.write({"app/.env": f"KEY={HIDDEN}\n", **more})
    with refused("PATH_DENIED", "app holds something secret"):
        ws.changes.make([Delete("app", recursive=True)])


def test_a_plan_cannot_make_a_folder_count_as_installed(project, ws):
    project.write({"app/config/.env": f"KEY={HIDDEN}\n"})
    with refused("PATH_DENIED", "app holds something secret"):
        ws.changes.make([Create("app/CACHEDIR.TAG", ""), Delete("app", recursive=True)])


def test_a_hard_link_to_a_private_file_is_not_turned_into_a_copy(project, ws):
    install(project, "node_modules")
    (project.base / "cached").chmod(0o600)
    with refused("PATH_DENIED", "another hard link"):
        ws.changes.make([Delete("node_modules", recursive=True)])


@pytest.mark.parametrize("path", ["tools/.venv", "tools", "tools/.venv/lib"])
def test_jujus_own_environment_stays(project, monkeypatch, path):
    project.write({"tools/.venv/lib/juju.py": ""})
    own = project.root / "tools/.venv"
    monkeypatch.setattr(machine, "python_environment", lambda: (own, [own / "lib"]))
    with refused("PATH_DENIED", "protected"):
        project.open().changes.make([Delete(path, recursive=True)])


def test_an_installed_folder_may_hold_more_paths_than_other_changes(project):
    project.write({f"node_modules/{number}": "" for number in range(50)})
    with refused("LIMIT_EXCEEDED", "changesetFiles"):
        project.open(limits={"changeset_files": 2}).changes.make([Move("node_modules", "old")])
    project.open(limits={"changeset_files": 10}).changes.make([Move("node_modules", "old")])
    assert len(list((project.root / "old").iterdir())) == 50


@pytest.mark.parametrize("folder", ["node_modules", ".venv", ".mypy_cache"])
def test_a_secrets_other_name_is_not_turned_into_a_copy(project, ws, folder):
    project.write({".env": "A=1\n", f"{folder}/a": ""})
    (project.root / folder / "b").hardlink_to(project.root / ".env")
    with refused("PATH_DENIED", "another hard link"):
        ws.changes.make([Delete(folder, recursive=True)])
