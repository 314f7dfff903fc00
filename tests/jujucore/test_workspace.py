import os
import sys

import pytest

from jujucore import Create, Toolbox, Workspace
from tests.support import refused


def test_the_id_is_stable_and_private_and_the_epoch_is_not(project, tmp_path):
    (tmp_path / "alias").symlink_to(project.root)
    with (
        Workspace.open(project.root) as one,
        Workspace.open(tmp_path / "alias") as again,
        Workspace.open(project.root, config_dir=tmp_path / "other") as elsewhere,
    ):
        assert one.workspace_id == again.workspace_id != elsewhere.workspace_id
        assert one.workspace_id.startswith("ws_")
        assert one.epoch != again.epoch


def test_state_is_private_and_outside_the_project(project):
    project.state.mkdir(mode=0o755)
    with Workspace.open(project.root) as ws:
        ws.changes.make([Create("a", "a")])
    assert project.state.stat().st_mode & 0o777 == 0o700
    assert (project.state / "juju.sqlite").stat().st_mode & 0o777 == 0o600
    assert os.listdir(project.root) == ["a"]


@pytest.mark.parametrize(
    "root", ["/", "/tmp", "/usr", "/etc", "~", "~/..", "~/Documents", "~/.ssh"]
)
def test_a_broad_root_is_refused(home, root):
    for name in ("Documents", ".ssh"):
        (home / name).mkdir()
    with refused("PATH_DENIED") as caught:
        Workspace.open(root)
    assert "--root" in caught.value.recovery


def test_a_broad_root_can_be_insisted_on(home):
    (home / "a").write_text("a")
    with Workspace.open("~", allow_unsafe_root=True) as ws:
        assert ws.files.read("a").content == "a"


def test_a_root_that_holds_the_state_is_refused_before_any_is_made(project):
    with refused("PATH_DENIED", "own state"):
        Workspace.open(project.root, config_dir=project.root / "deep/state")
    assert os.listdir(project.root) == []


def test_the_state_is_out_of_reach_even_in_an_unsafe_root(project):
    state = project.root / "deep/state"
    with Workspace.open(project.root, config_dir=state, allow_unsafe_root=True) as ws:
        tools = Toolbox(ws, trust="trusted")
        for name, arguments in [
            ("read_files", {"paths": "deep/state/juju.sqlite"}),
            ("write_file", {"path": "deep/STATE/config.toml", "content": ""}),
            ("list_files", {"path": "deep/state"}),
            ("move_path", {"path": "deep", "destination": "shallow"}),
            ("delete_path", {"path": "deep", "recursive": True}),
        ]:
            assert tools.call(name, arguments).error.code == "PATH_DENIED"
        assert [e.path for e in ws.files.list(depth=9, include_ignored=True).entries] == ["deep"]
    with refused("PATH_DENIED"):
        Workspace.open(state / "contents", config_dir=state, allow_unsafe_root=True)


@pytest.mark.parametrize("name", ["missing", "file"])
def test_a_root_must_be_a_folder(project, name):
    project.write({"file": ""})
    with refused("NOT_FOUND"):
        Workspace.open(project.root / name)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_moved_or_replaced_root_fails_closed(project, ws, replaced):
    project.write({"a": "a"})
    project.root.rename(project.base / "moved")
    if replaced:
        project.write({"a": "other"})
    with refused("STALE_WORKSPACE"):
        ws.files.read("a")
    with refused("STALE_WORKSPACE"):
        ws.changes.make([Create("b", "")])
    assert os.listdir(project.base / "moved") == ["a"]


def test_a_closed_workspace_says_so(project):
    with Workspace.open(project.root) as ws:
        tools = Toolbox(ws)
    with refused("STALE_WORKSPACE", "closed"):
        ws.files.list()
    assert tools.call("list_files").error.code == "STALE_WORKSPACE"


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_closing_leaves_no_descriptor(project):
    def use():
        with Workspace.open(project.root) as ws:
            ws.changes.rollback(ws.changes.make([Create("d/a", "a\na\n")]).changeset_id)
            ws.files.search("a", max_results=1)
            ws.jobs.run("true")
            Toolbox(ws).call("read_files", {"paths": "missing/a"})

    project.write({"x/y/z": "a\na\na\n"})
    use()
    before = len(os.listdir("/proc/self/fd"))
    use()
    assert len(os.listdir("/proc/self/fd")) == before
