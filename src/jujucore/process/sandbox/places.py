"""The places on a machine that a sandbox treats specially.

`~` is the owner's home folder. `$CACHE`, `$CONFIG` and `$DATA` are ~/.cache, ~/.config and
~/.local/share, or what stands for them on this system.
"""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Final

# fmt: off
#: A client's command starts from these alone. All else is hidden unless it is shown by name.
SYSTEM: Final = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys",
    "/nix", "/gnu", "/snap", "/var/db", "/var/select", "/var/cache/fontconfig",
    *(f"/var/lib/{name}" for name in (
        "alternatives", "ca-certificates", "dpkg", "gems", "ghc", "rpm", "snapd", "sss", "texmf",
    )),
    "/Applications", "/Library", "/System/Cryptexes", "/System/Library", "/System/Volumes/Preboot",
)
#: A project may lie below one of these. The next folder down then holds its neighbours.
NEVER_HIDDEN: Final = (
    "/usr", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share", "/usr/local", "/usr/local/lib",
    "/usr/local/share", "/bin", "/sbin", "/etc", "/private/etc", "/Library",
)

#: Seen whether or not PATH leads there, as a shim or a project's version file may choose one.
TOOLCHAINS: Final = (
    "~/.pyenv", "~/.local/lib", "~/.virtualenvs", "~/.local/pipx", "~/.conda/envs",
    "~/.nvm", "~/.fnm", "~/.volta", "~/.nodenv", "~/.bun", "~/.deno", "~/Library/pnpm",
    "~/.rustup", "~/.cargo", "~/.rbenv", "~/.rvm", "~/.gem/ruby", "~/.asdf", "~/.sdkman",
    "~/.gradle/jdks", "~/.dotnet", "~/sdk", "~/Library/Python", "~/Library/Java",
    *(f"$DATA/{name}" for name in (
        "uv/python", "uv/tools", "pipx", "virtualenvs", "pypoetry", "hatch", "pdm", "fnm", "pnpm",
        "mise", "gem/ruby",
    )),
    "~/.local/state/mise", "$CACHE/ms-playwright", "$CACHE/Cypress", "~/.cache/puppeteer",
    "~/.tool-versions", "~/.python-version", "~/.nvmrc", "~/.node-version", "~/.ruby-version",
)
#: What these name is seen too, if a job has the variable.
TOOLCHAIN_VARIABLES: Final = (
    "ASDF_DATA_DIR", "CARGO_HOME", "CONDA_PREFIX", "DEVELOPER_DIR", "GOROOT", "JAVA_HOME",
    "MISE_DATA_DIR", "NVM_DIR", "PNPM_HOME", "PYENV_ROOT", "RUSTUP_HOME", "SDKROOT",
    "UV_PYTHON_INSTALL_DIR", "VOLTA_HOME",
    "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR", "SSL_CERT_FILE",
)
#: These lie in a toolchain's folder, and hold other projects.
SOURCES_IN_TOOLCHAINS: Final = ("$GOPATH/src",)

CREDENTIALS: Final = (
    "~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker", "~/.password-store",
    "~/.config/gcloud", "~/.config/gh", "~/.config/glab-cli", "~/.config/hub", "~/.config/op",
    "~/.config/rclone", "~/.config/git/credentials", "~/.config/containers/auth.json",
    "~/.netrc", "~/.git-credentials", "~/.pypirc", "~/.pgpass", "~/.my.cnf", "~/.vault-token",
    "~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.gem/credentials",
    "~/.terraform.d/credentials.tfrc.json", "~/.cache/huggingface/token",
    "~/.claude/.credentials.json", "~/.claude.json", "~/.codex/auth.json",
    "~/.gemini/oauth_creds.json", "$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml",
    "$DATA/uv/credentials", "$CONFIG/pypoetry/auth.toml",
    "~/.local/share/keyrings", "~/Library/Keychains", "~/Library/Cookies",
    "~/.mozilla", "~/.config/chromium", "~/.config/google-chrome",
    "~/Library/Application Support/Firefox", "~/Library/Application Support/Google/Chrome",
    "~/.bash_history", "~/.zsh_history", "~/.Xauthority",
)
#: Seen without their tokens. Each has the variable, if any, that points its program to a copy.
SETTINGS: Final = {
    "~/.npmrc": "NPM_CONFIG_USERCONFIG",
    "~/.yarnrc": None,
    "~/.yarnrc.yml": None,
    "~/.bunfig.toml": None,
    "$CONFIG/pnpm/rc": None,
    "$CONFIG/pnpm/config.yaml": None,
    "/etc/npmrc": None,
    "/usr/etc/npmrc": None,
    "/usr/local/etc/npmrc": None,
    "/etc/pip.conf": None,
    "/etc/xdg/pip/pip.conf": None,
    "/etc/uv/uv.toml": None,
    "~/.pip/pip.conf": "PIP_CONFIG_FILE",
    "~/Library/Application Support/pip/pip.conf": "PIP_CONFIG_FILE",
    "$CONFIG/pip/pip.conf": "PIP_CONFIG_FILE",
    "$CONFIG/uv/uv.toml": None,
    "$CONFIG/uv/.python-version": None,
    "$CONFIG/pypoetry/config.toml": None,
    "~/.condarc": "CONDARC",
    "$CARGO_HOME/config": None,
    "$CARGO_HOME/config.toml": None,
    "$CONFIG/go/env": "GOENV",
    "$CONFIG/mise/config.toml": "MISE_GLOBAL_CONFIG_FILE",
    "~/.m2/settings.xml": None,
    "~/.m2/toolchains.xml": None,
    "~/.gradle/gradle.properties": None,
    "~/.nuget/NuGet/NuGet.Config": None,
    "~/.gemrc": None,
    "~/.bundle/config": "BUNDLE_USER_CONFIG",
}

#: Between them they hold the sockets of the session bus, X11, ssh-agent and container engines.
SOCKET_FOLDERS: Final = (
    "/run", "/var/run", "/tmp", "/mnt/wslg", "/var/snap/lxd/common/lxd/unix.socket",
    "/var/lib/incus/unix.socket", "~/.colima", "~/.lima", "~/.orbstack", "~/.rd", "~/.1password",
)
SOCKET_VARIABLES: Final = (
    "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR",
)
#: What a system needs from those folders. A link counts as its target.
SYSTEM_NEEDS: Final = (
    "/etc/resolv.conf", "/run/booted-system", "/run/current-system", "/run/opengl-driver",
)

#: By the program that uses them.
PACKAGE_CACHES: Final = {
    "python3": ("$CACHE/pip",),
    "uv": ("$CACHE/uv", "~/.cache/uv"),
    "poetry": ("$CACHE/pypoetry",),
    "pre-commit": ("~/.cache/pre-commit",),
    "npm": ("~/.npm", "$CACHE/node-gyp", "~/.cache/node"),
    "pnpm": ("$CACHE/pnpm", "$PNPM_HOME/store", "~/Library/pnpm/store"),
    "yarn": ("$CACHE/yarn", "$CACHE/Yarn", "~/.yarn/berry"),
    "bun": ("~/.bun/install/cache",),
    "deno": ("$CACHE/deno",),
    "cargo": ("$CARGO_HOME/registry", "$CARGO_HOME/git"),
    "go": ("$CACHE/go-build", "$GOPATH/pkg"),
    "mvn": ("~/.m2/repository", "~/.m2/wrapper"),
    "gradle": tuple(f"~/.gradle/{n}" for n in ("caches", "daemon", "native", "wrapper", ".tmp")),
    "dotnet": ("~/.nuget/packages",),
    "ccache": ("$CACHE/ccache",),
}
#: A contained command has these in the workspace's temp folder, so that its builds stay warm.
BUILD_CACHES: Final = {"GOCACHE": "go-build", "CCACHE_DIR": "ccache"}
#: And these too, where the shared cache can only be read-only.
CACHES_THAT_MUST_BE_WRITABLE: Final = {"UV_CACHE_DIR": "uv", "npm_config_logs_dir": "npm-logs"}
# fmt: on


def expanded(names: Iterable[str], environment: Mapping[str, str]) -> list[str]:
    """The places with the folders in them that `$CACHE` and the like stand for."""
    usual_cache = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    data = environment.get("XDG_DATA_HOME") or "~/.local/share"
    bases = {
        "$CACHE": environment.get("XDG_CACHE_HOME") or usual_cache,
        "$CONFIG": environment.get("XDG_CONFIG_HOME") or "~/.config",
        "$DATA": data,
        "$PNPM_HOME": environment.get("PNPM_HOME") or f"{data}/pnpm",
        "$CARGO_HOME": environment.get("CARGO_HOME") or "~/.cargo",
        "$GOPATH": environment.get("GOPATH", "").partition(os.pathsep)[0] or "~/go",
    }
    parts = (name.partition("/") for name in names)
    return [f"{bases.get(base, base)}/{rest}" for base, _, rest in parts]
