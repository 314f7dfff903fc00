"""What a job inherits: an allow-list of variables, and a PATH with the project's tools first."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from jujucore.config import Limits, Settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths, roots
from jujucore.fs.paths import ROOT
from jujucore.messages import clipped

# fmt: off
_PROXIES: Final = (
    "ALL_PROXY", "FTP_PROXY", "HTTP_PROXY", "HTTPS_PROXY",
    "all_proxy", "ftp_proxy", "http_proxy", "https_proxy",
)
INHERITED: Final = frozenset({
    "HOME", "LANG", "LANGUAGE", "LOGNAME", "SHELL", "TMPDIR", "TZ", "USER",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
    "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "EMAIL", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_NAME",
    "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_SSL_CAINFO",
    "CARGO_HOME", "CONDA_PREFIX", "DEVELOPER_DIR", "GOPATH", "GOROOT", "JAVA_HOME", "NVM_DIR",
    "PYENV_ROOT", "PYENV_VERSION", "RUSTUP_HOME", "SDKROOT",
    "ASDF_DATA_DIR", "MISE_DATA_DIR", "PNPM_HOME", "UV_PYTHON_INSTALL_DIR", "VOLTA_HOME",
    "DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_ROOT", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT",
    *_PROXIES, "NO_PROXY", "no_proxy",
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
# With no network, npm would go on trying for more than a minute before it says so.
_NO_RETRIES: Final = (
    "CARGO_NET_RETRY",
    "PIP_RETRIES",
    "UV_HTTP_RETRIES",
    "npm_config_fetch_retries",
)
VIRTUAL_ENVIRONMENTS: Final = (".venv", "venv", "env")

_NAME: Final = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# They would choose which program runs, or load other code into the one that the owner approved.
_NOT_FOR_CALLERS: Final = re.compile(
    r"PATH|ENV|BASH_ENV|BASHOPTS|SHELLOPTS|PS4|NODE_OPTIONS|GCONV_PATH|GLIBC_TUNABLES"
    r"|(?:BASH_FUNC|DYLD|GIT|JUJU|LD)_.*"
)


def job_environment(
    fs: WorkspaceFS, cwd: str, settings: Settings, temp: str | None = None
) -> dict[str, str]:
    wanted = {*INHERITED, *settings.pass_env}
    inherited = {
        name: value
        for name, value in machine.environment().items()
        if (name in wanted or name.startswith("LC_")) and not name.startswith("JUJU_")
    }
    folders = [*(str(fs.root / folder) for folder in tool_folders(fs, cwd)), *_own_path(settings)]
    environment = {**_UNATTENDED, **inherited, "PATH": os.pathsep.join(dict.fromkeys(folders))}
    if venv := virtual_environment(fs, cwd):
        environment["VIRTUAL_ENV"] = str(fs.root / venv)
    if temp:
        environment["TMPDIR"] = temp
    if temp and temp != "/tmp":  # Java does not heed TMPDIR.
        environment.setdefault("JAVA_TOOL_OPTIONS", f'-Djava.io.tmpdir="{temp}"')
    return environment


def for_offline_job(environment: Mapping[str, str]) -> dict[str, str]:
    """Drop the password of a proxy that is out of reach, and let loopback bypass the proxy."""
    changed = dict.fromkeys(_NO_RETRIES, "0") | dict(environment)
    for name in filter(environment.get, _PROXIES):
        changed[name] = re.sub(r"[^/]*@", "", environment[name], count=1)
    if any(map(environment.get, _PROXIES)):
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        hosts = ",".join(filter(None, [direct, "localhost,127.0.0.1,::1,0.0.0.0"]))
        changed |= dict.fromkeys(("NO_PROXY", "no_proxy"), "*" if direct == "*" else hosts)
    return changed


def check_callers_variables(env: Mapping[str, str], limits: Limits) -> None:
    for name, value in env.items():
        if not (_NAME.fullmatch(str(name)) and isinstance(value, str)) or "\0" in value:
            message = f"`env` has {clipped(str(name))!r}, whose name or value is not valid."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        if _NOT_FOR_CALLERS.fullmatch(name):
            recovery = "Set it in the command itself, where the owner can see what it is for."
            raise JujuError(
                ErrorCode.INVALID_INPUT, f"`env` may not set {name}.", recovery=recovery
            )
    size = sum(len(name) + len(value.encode(errors="replace")) + 2 for name, value in env.items())
    limits.check("argv_bytes", size, "The size of `env`")


def trusted_program(name: str, root: Path, settings: Settings) -> str | None:
    """Find a program for JUJU to run itself, and never one that a project could have put there."""
    for folder in _own_path(settings):
        if found := shutil.which(name, path=folder):
            places = (Path(found), machine.real_path(folder), machine.real_path(found))
            if not any(p.is_relative_to(root) or roots.is_in_a_workspace(p) for p in places):
                return found
    return None


def virtual_environment(fs: WorkspaceFS, cwd: str = ROOT) -> str | None:
    """Find the nearest virtual environment at or above `cwd`."""
    places = (paths.join(up, name) for up in _from(cwd) for name in VIRTUAL_ENVIRONMENTS)
    return next((place for place in places if fs.peek(f"{place}/pyvenv.cfg")), None)


def tool_folders(fs: WorkspaceFS, cwd: str) -> list[str]:
    venv = virtual_environment(fs, cwd)
    places = [f"{venv}/bin"] if venv else []
    places += [paths.join(up, "node_modules/.bin") for up in _from(cwd)]
    return [place for place in places if (stat := fs.peek(place)) and stat.kind is Kind.DIRECTORY]


def shell() -> str:
    """Return bash where there is one, since models write their commands for it."""
    return next(
        (path for path in ("/bin/bash", "/usr/bin/bash") if os.path.exists(path)), "/bin/sh"
    )


def _own_path(settings: Settings) -> list[str]:
    # A relative entry would mean a folder of the project, wherever the job happens to be.
    started_with = machine.environment().get("PATH", os.defpath).split(os.pathsep)
    owners = (str(machine.typed_path(folder)) for folder in settings.job_path)
    return [*owners, *filter(os.path.isabs, started_with)]


def _from(cwd: str) -> list[str]:
    return [cwd, *paths.parents(cwd)]
