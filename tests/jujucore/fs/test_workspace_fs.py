import os
import socket
import sys
import threading
from contextlib import chdir, suppress

import pytest

from jujucore import Create, JujuError, WorkspaceFS, Write
from tests.support import refused


def reason(fs, path, **options):
    with refused("PATH_DENIED") as caught:
        fs.locate(path, **options)
    return caught.value.detail["reason"]


@pytest.mark.parametrize(
    "path", ["..", "../x", "a/../b", "/etc/passwd", "~/x", "a\\b", "a\0b", "C:/x", "c:x", "./~/x"]
)
def test_paths_that_could_lead_outside(ws, path):
    assert reason(ws.fs, path) == "outside"


@pytest.mark.parametrize("path", ["d/a", "./d/a", "d//a", "d/./a", "d/a/"])
def test_spellings_of_one_path(project, path):
    project.write({"d/a": "text"})
    with WorkspaceFS(project.root) as fs:
        assert fs.read_bytes(path) == b"text"


# fmt: off
SECRET = [
    ".env", "a/.ENV.local", ".env.production", ".env ", ".e\u200cnv", "id_rsa", "id_ed25519_work",
    "id_rsa.bak", "a.p12", ".ssh/config", "x/.aws/credentials",
    ".netrc", ".docker/config.json", "home/.config/gh/hosts.yml", ".env.example.local",
]
ORDINARY = [
    ".env.example", ".env.local.sample", ".ENV.TEMPLATE", "secrets.py", "credentials.ts", "env.py",
    "id_rsa.pub", "id_rsa_test.go", "key.cfg", "keys.md", ".environment", ".gitignore",
    ".github/x.yml", "-n.txt", "app/[id]/p.ts", "a..b", "~$draft.docx", "*", "docker/config.json",
]
# fmt: on


@pytest.mark.parametrize("path", SECRET)
def test_a_secret_is_refused_whether_or_not_it_exists_and_is_never_shown(project, ws, path):
    assert reason(ws.fs, path) == "secret"
    project.write({path: "MARK"})
    assert reason(ws.fs, path) == "secret"
    assert ws.files.glob("**", include_ignored=True).paths == ()
    assert ws.files.search("MARK", include_ignored=True).matches == ()


@pytest.mark.parametrize("path", ORDINARY)
def test_ordinary_names_work(project, ws, path):
    ws.changes.make([Create(path, "MARK")])
    assert ws.files.read(path).content == "MARK"
    assert [match.path for match in ws.files.search("MARK").matches] == [path]


@pytest.mark.parametrize("path", ["a.VAULT", "x/y.vault", "ops/prod/a", "ops/prod"])
def test_the_owners_globs_are_secret_too(project, path):
    assert reason(project.open(secret_globs=("*.vault", "ops/prod/")).fs, path) == "secret"


@pytest.mark.parametrize("path", [".git", ".git/config", "sub/.GIT/hooks/x", ".git./x", "GIT~1/x"])
def test_git_is_out_of_reach(ws, path):
    assert reason(ws.fs, path) == "protected"


@pytest.mark.parametrize("path", [".juju.json", "sub/.JUJUIGNORE", ".juju.json/x"])
def test_jujus_own_files_are_read_only(ws, path):
    assert ws.fs.locate(path).path == path
    assert reason(ws.fs, path, write=True) == "protected"


def test_the_environment_that_juju_runs_from_is_read_only():
    with WorkspaceFS(os.path.dirname(sys.prefix), allow_unsafe_root=True) as fs:
        inside = f"{os.path.basename(sys.prefix)}/lib/planted.pth"
        assert fs.locate(inside).stat is None
        assert reason(fs, inside, write=True) == "protected"
        assert fs.locate("beside.py", write=True).stat is None


def test_links_and_special_files(project, ws):
    project.write({"twice": "a"})
    (project.root / "link").symlink_to("../outside")
    (project.root / "folder").symlink_to("..")
    (project.root / "dangling").symlink_to("../nowhere")
    os.link(project.root / "twice", project.base / "outside")
    os.mkfifo(project.root / "pipe")
    with socket.socket(socket.AF_UNIX) as listener, chdir(project.root):
        listener.bind("socket")
    expected = {"twice": "hardlink", "pipe": "special", "socket": "special"}
    expected |= dict.fromkeys(["link", "folder/a", "folder/new/b", "dangling"], "symlink")
    assert {path: reason(ws.fs, path) for path in expected} == expected


def test_a_folder_swapped_for_a_link_leads_nowhere(project, ws):
    """The race that checking a path and then using it would lose."""
    project.write({"d/a": "inside"})
    outside = project.base / "outside"
    outside.mkdir()
    (outside / "a").write_text("OUTSIDE")
    folder, parked, stop = project.root / "d", project.root / "parked", threading.Event()

    def swap():
        while not stop.is_set():
            with suppress(OSError):
                folder.rename(parked)
                folder.symlink_to(outside)
            with suppress(OSError):
                folder.unlink()
            with suppress(OSError):
                parked.rename(folder)

    thread, seen = threading.Thread(target=swap), set()
    thread.start()
    try:
        for turn in range(1000):
            with suppress(JujuError):
                seen.add(ws.fs.read_bytes("d/a"))
            if turn > 960:
                with suppress(JujuError):
                    ws.changes.make([Write("d/a", f"inside {turn}")])
    finally:
        stop.set()
        thread.join()
    assert b"OUTSIDE" not in seen
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"a": "OUTSIDE"}


@pytest.mark.parametrize(
    ("on_disk", "typed"),
    [
        ("Shot 9.05\u202fAM.png", "Shot 9.05 AM.png"),
        ("u\u0308ber/a.py", "\u00fcber/a.py"),
        (os.fsdecode(b"caf\xe9.txt"), "caf\ufffd.txt"),
    ],
)
def test_a_name_means_its_only_look_alike(project, ws, on_disk, typed):
    project.write({on_disk: "old"})
    assert "is spelled" in ws.files.read(typed).warnings[0]
    changeset = ws.changes.make([Write(typed, "new")])
    assert project.files() == {on_disk: b"new"}
    ws.changes.rollback(changeset.changeset_id)
    assert project.files() == {on_disk: b"old"}


def test_look_alikes_that_both_exist_stay_distinct(project, ws):
    project.write({"u\u0308": "decomposed", "\u00fc": "composed", "a\u00a0b": "", "a\u202fb": ""})
    assert ws.files.read("\u00fc").content == "composed"
    assert ws.files.read("u\u0308").content == "decomposed"
    with refused("NOT_FOUND"):
        ws.files.read("a b")


def test_a_missing_name_gets_suggestions_but_no_secret_among_them(project, ws):
    project.write({"src/Helper.py": "", "server.key": "MARK"})
    for typed, near in [
        ("src/helper.py", ["src/Helper.py"]),
        ("srcs/Helper.py", ["src/Helper.py"]),
        ("server.ky", []),
    ]:
        with refused("NOT_FOUND") as caught:
            ws.files.read(typed)
        assert caught.value.detail["suggestions"] == near


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("", "INVALID_INPUT"),
        ("x" * 256, "INVALID_INPUT"),
        ("\ud800", "INVALID_INPUT"),
        ("a/" * 65, "LIMIT_EXCEEDED"),
        (("x" * 200 + "/") * 6, "LIMIT_EXCEEDED"),
    ],
    ids=range(5),
)
def test_impossible_paths(ws, path, code):
    with refused(code):
        ws.fs.locate(path)
