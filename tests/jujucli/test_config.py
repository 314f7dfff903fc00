"""`juju config`."""

import json

import pytest

from jujucore import Limits, Settings
from jujucore.config import load_settings
from jujucore.wire import fields_of


def effective(project, **options):
    listed = json.loads(project.juju("config", "--json", **options).stdout)
    return {each["key"]: (each["value"], each["source"]) for each in listed}


def test_every_setting_is_shown_with_its_source(project):
    project.configure('network = true\nsecretGlobs = ["a"]\n[limits]\nreadPaths = 7\n')
    project.write({".juju.json": '{"trust": "edit", "profile": "review", "secretGlobs": ["b"]}'})
    ws = project.open()
    ws.policy.set_trust("trusted")
    ws.installation.access.set_public_url("https://a.example", ws.workspace_id)

    found = effective(project)

    assert len(found) == len(fields_of(Settings)) + len(fields_of(Limits)) + 1
    assert {key: each for key, each in found.items() if each[1] != "default"} == {
        "stateFolder": (str(project.state), "JUJU_CONFIG_DIR"),
        "trust": ("edit", ".juju.json"),
        "profile": ("review", ".juju.json"),
        "secretGlobs": (["a", "b"], "config.toml and .juju.json"),
        "network": (True, "config.toml"),
        "publicUrl": ("https://a.example", "the console"),
        "limits.readPaths": (7, "config.toml"),
    }
    assert project.juju("config", "get", "readPaths").stdout == "7\n"
    assert project.juju("config", "--changed").stdout.count("\n") == 7


def test_it_works_outside_any_project(project, home):
    assert "trust" not in (found := effective(project, cwd=home))
    assert found["sandbox"] == ("auto", "default")


@pytest.mark.parametrize(
    ("typed", "key", "value"),
    [
        (["sandbox", "strict"], "sandbox", "strict"),
        (["network", "false"], "network", False),
        (["checkpoints", "No"], "checkpoints", False),
        (["fileBytes", "1.5KiB"], "limits.fileBytes", 1536),
        (["semanticModel", "7"], "semanticModel", "7"),
        (["features", "web"], "features", ["web"]),
        (["features", "[]"], "features", []),
        (["secretGlobs", "*.vault", 'a"b'], "secretGlobs", ["*.vault", 'a"b']),
        (["fileBytes", "2MiB"], "limits.fileBytes", 2 << 20),
        (["limits.jobTimeoutMs", "2h"], "limits.jobTimeoutMs", 7_200_000),
        (["publicUrl", "https://A.example/mcp"], "publicUrl", "https://a.example"),
        (
            ["languageServers.go", '{"command": "gopls", "extensions": ".go"}'],
            "languageServers.go.command",
            ["gopls"],
        ),
    ],
)
def test_one_is_set_and_the_rest_of_the_file_is_kept(project, typed, key, value):
    saved = "\ufeff# Café\r\nwatch = false  # Mine.\r\n".encode()
    project.configure(saved)
    assert project.juju("config", "set", *typed).returncode == 0
    assert effective(project)[key] == (value, "config.toml")
    assert (project.state / "config.toml").read_bytes().startswith(saved)
    project.juju("config", "unset", typed[0])
    assert (project.state / "config.toml").read_bytes().rstrip() == saved.rstrip()


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        (["sandbx", "off"], "Did you mean sandbox"),
        (["file_bytes", "1"], "Did you mean limits.fileBytes"),
        (["sandbox", "of"], "Did you mean off"),
        (["sandbox", "off", "auto"], "one value"),
        (["readPaths", "0"], "at least 1"),
        (["readPaths", "many"], "`limits.readPaths` must be a whole number"),
        (["jobPath", "bin"], "not end in a space.\nhint: Nothing was changed."),
        (["fileBytes", "64M"], "not a size"),
        (["network", "never"], "neither true nor false"),
        (["publicUrl", "http://a.example"], "https"),
        (["allowedOrigins", "https://a.example/"], "no slash"),
        (["passEnv", "A=b"], "not like NAME"),
        (["trust", "edit"], "juju trust"),
    ],
)
def test_a_wrong_one_is_refused_and_nothing_is_written(project, typed, said):
    done = project.juju("config", "set", *typed)
    assert (done.returncode, (project.state / "config.toml").exists()) == (1, False)
    assert said in done.stderr


def test_an_invalid_file_can_be_mended(project):
    project.configure("sandbx = 1\nwatch = false\nwrong = 2\n")
    assert "Did you mean `sandbox`" in project.juju("config").stderr
    assert project.juju("config", "unset", "sandbx").returncode == 0
    assert project.juju("config", "unset", "wrong").returncode == 0
    assert load_settings(project.state) == Settings(watch=False)


def test_a_file_under_a_miswritten_name_is_not_hidden_by_a_new_one(project):
    project.configure('sandbox = "strict"\n')
    (project.state / "config.toml").rename(project.state / "config.toml ")
    done = project.juju("config", "set", "watch", "false")
    assert ("rename it" in done.stderr, (project.state / "config.toml").exists()) == (True, False)


def test_a_read_only_file_is_left_alone(project):
    project.configure("")
    (file := project.state / "config.toml").chmod(0o444)
    done = project.juju("config", "set", "watch", "false")
    assert (done.returncode, "read-only" in done.stderr, file.read_text()) == (1, True, "")


def test_a_table_is_got_whole_and_leaves_its_comments_when_it_goes(project):
    rest = '# Go.\n[languageServers.go]\ncommand = ["gopls"]\nextensions = [".go"]\n'
    project.configure(f"[limits]\nreadPaths = 7\n\n{rest}")
    assert json.loads(project.juju("config", "get", "limits").stdout)["readPaths"] == 7
    project.juju("config", "unset", "readPaths")
    assert (project.state / "config.toml").read_text() == rest


def test_a_public_url_that_is_set_outranks_the_consoles_older_one(project, ws):
    ws.installation.access.set_public_url("https://old.example", ws.workspace_id)
    project.juju("config", "set", "publicUrl", "https://new.example")
    assert effective(project)["publicUrl"] == ("https://new.example", "config.toml")


def test_the_preset_lets_a_large_input_through_and_lowers_nothing(project):
    project.configure(saved := f"[limits]\nplanBytes = {2**40}\n")
    large = json.dumps({"path": "large", "content": "x" * (Limits().request_bytes + 1)})
    assert "requestBytes" in project.juju("call", "write_file", "--args", large).stderr

    project.juju("config", "preset", "large-inputs")
    assert project.juju("call", "write_file", "--args", large, "--max-bytes", "999").returncode == 0
    assert load_settings(project.state).limits.plan_bytes == 2**40

    project.juju("config", "preset", "large-inputs", "--remove")
    assert (project.state / "config.toml").read_text() == saved
