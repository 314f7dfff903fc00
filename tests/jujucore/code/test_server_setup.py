import pytest

from jujucore import Installation
from jujucore.setup.servers import register_servers
from tests.support import refused


@pytest.fixture
def install(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("HOME", str(tmp_path))

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return str(folder / name)

    return install


def registered(project):
    with Installation(project.state) as installation:
        register_servers(installation)
    with Installation(project.state) as installation:
        return {name: each.command for name, each in installation.settings.language_servers.items()}


def test_only_a_server_that_runs_is_registered(project, install):
    install("rust-analyzer", "exit 1")
    with refused("NOT_SUPPORTED", "None of"):
        registered(project)
    clangd = install("clangd-14", "echo --limit-references")
    assert registered(project) == {"clangd": (clangd, "--limit-references=0")}


def test_the_owners_own_entry_stays(project, install):
    install("gopls", "")
    project.configure('[languageServers.mine]\ncommand = ["go-server"]\nextensions = ["go"]\n')
    assert registered(project)["mine"] == ("go-server",)
    assert "gopls" not in registered(project)
