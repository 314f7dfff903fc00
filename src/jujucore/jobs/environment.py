"""What a job inherits: an allow-list of variables, and a PATH with the project's tools first."""

import os
from collections.abc import Iterable
from typing import Final

from jujucore.config import machine
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.paths import ROOT

# fmt: off
INHERITED: Final = frozenset({
    "HOME", "LANG", "LANGUAGE", "LOGNAME", "SHELL", "TMPDIR", "TZ", "USER",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
    "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "CARGO_HOME", "CONDA_PREFIX", "DEVELOPER_DIR", "GOPATH", "GOROOT", "JAVA_HOME", "NVM_DIR",
    "PYENV_ROOT", "PYENV_VERSION", "RUSTUP_HOME", "SDKROOT",
})
# fmt: on

# Nobody is there to leave a pager or an editor, to type a password, or to see colours.
_UNATTENDED: Final = {
    "GIT_EDITOR": "false",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}
_VIRTUAL_ENVIRONMENTS: Final = (".venv", "venv", "env")


def job_environment(fs: WorkspaceFS, cwd: str, passed: Iterable[str]) -> dict[str, str]:
    ours, wanted = machine.environment(), {*INHERITED, *passed}
    inherited = {
        name: value
        for name, value in ours.items()
        if (name in wanted or name.startswith("LC_")) and not name.startswith("JUJU_")
    }
    folders = [str(fs.root / folder) for folder in tool_folders(fs, cwd)]
    # A relative entry would mean a folder of the project, wherever the job happens to be.
    folders += filter(os.path.isabs, ours.get("PATH", os.defpath).split(os.pathsep))
    environment = {**_UNATTENDED, **inherited, "PATH": os.pathsep.join(dict.fromkeys(folders))}
    if venv := virtual_environment(fs, cwd):
        environment["VIRTUAL_ENV"] = str(fs.root / venv)
    return environment


def virtual_environment(fs: WorkspaceFS, cwd: str = ROOT) -> str | None:
    """The nearest one at or above `cwd`."""
    places = (paths.join(up, name) for up in _from(cwd) for name in _VIRTUAL_ENVIRONMENTS)
    return next((place for place in places if fs.peek(f"{place}/pyvenv.cfg")), None)


def tool_folders(fs: WorkspaceFS, cwd: str) -> list[str]:
    venv = virtual_environment(fs, cwd)
    places = [f"{venv}/bin"] if venv else []
    places += [paths.join(up, "node_modules/.bin") for up in _from(cwd)]
    return [place for place in places if (stat := fs.peek(place)) and stat.kind is Kind.DIRECTORY]


def shell() -> str:
    """Models write for bash."""
    return next(
        (path for path in ("/bin/bash", "/usr/bin/bash") if os.path.exists(path)), "/bin/sh"
    )


def _from(cwd: str) -> list[str]:
    return [cwd, *paths.parents(cwd)]
