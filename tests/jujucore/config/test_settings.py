import codecs

import pytest

from jujucore import Settings, Surface, Toolbox, Workspace
from jujucore.config import load_settings, machine
from tests.support import refused

SETTINGS = '# café\ntoolSurface = "compact"\n\n[limits]\npageBytes = 5000\n'
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_settings_are_read_however_they_were_saved(project, form):
    project.configure(SAVED_AS[form](SETTINGS))
    settings = load_settings(project.state)
    assert (settings.tool_surface, settings.limits.page_bytes) == (Surface.COMPACT, 5000)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = = 1", "line 1"),
        ('profile =\u00a0"review"', r"in 'profile =\\xa0"),
        ('toolSurfce = "full"', "`toolSurfce` is unknown. Did you mean `toolSurface`"),
        ("[limits]\npage_bytes = 5000", "`limits.page_bytes` is unknown. Did you mean `pageBytes`"),
        ('toolSurface = "Compact"', "Did you mean compact"),
        ("[limits]\npageBytes = 0", "at least 1024"),
        ('secretGlobs = "*.x"', "must be a list"),
        (b"\n# caf\xe9", "line 2 is not UTF-8"),
    ],
)
def test_bad_settings_are_named_and_open_nothing(project, text, cause):
    project.configure(text)
    with refused("CONFIG_INVALID", cause) as caught:
        Workspace.open(project.root)
    assert "config.toml" in caught.value.message
    assert [path.name for path in project.state.iterdir()] == ["config.toml"]


def test_settings_behind_a_broken_link_are_not_taken_for_none(project):
    project.state.mkdir()
    (project.state / "config.toml").symlink_to("gone")
    with refused("CONFIG_INVALID"):
        load_settings(project.state)


def test_the_state_folder_is_not_canonicals(monkeypatch, home):
    monkeypatch.delenv("JUJU_CONFIG_DIR")
    assert machine.state_folder().name == "juju-mcp"
    assert machine.state_folder().is_relative_to(home)
    with refused("CONFIG_INVALID"):
        machine.state_folder(home)


@pytest.mark.parametrize("form", SAVED_AS)
def test_hints_narrow_from_the_next_call(project, tools, form):
    project.write({"notes.private": "x"})
    tools.ok("read_files", paths="notes.private")
    hints = '{\n"trust": "inspect",\n"secretGlobs": ["*.private"]\n}\n'
    project.write({".juju.json": SAVED_AS[form](hints)})
    assert tools.error("read_files", paths="notes.private").code == "PATH_DENIED"
    assert tools.error("write_file", path="a", content="").code == "APPROVAL_REQUIRED"


def test_hints_never_widen(project, ws):
    project.write({".juju.json": '{"trust": "trusted", "profile": "builder"}'})
    assert Toolbox(ws).call("run_command", {"command": "true"}).error.code == "APPROVAL_REQUIRED"
    assert Toolbox(ws, profile="readonly").profile == "readonly"


@pytest.mark.parametrize("glob", ["", "../x", "~/x", "!a", "conf\\x", "[a", "*.{a,b"])
def test_a_secret_glob_that_could_protect_nothing_is_refused(glob):
    with refused("CONFIG_INVALID", "secretGlobs"):
        Settings(secret_globs=(glob,))


def test_a_secret_glob_may_be_anchored_or_absolute(project):
    rules = project.open(secret_globs=("/a", f"{project.root}/b")).fs.rules
    assert [rules.allows(path) for path in ("a", "b", "d/a", "d/b")] == [False, False, True, True]
