"""The places on a machine that a sandbox treats specially. `~` is the owner's home folder."""

from typing import Final

# fmt: off
CREDENTIALS: Final = (
    "~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker", "~/.password-store",
    "~/.config/gcloud", "~/.config/gh", "~/.config/glab-cli", "~/.config/hub", "~/.config/op",
    "~/.config/rclone", "~/.config/git/credentials", "~/.config/containers/auth.json",
    "~/.netrc", "~/.git-credentials", "~/.pypirc", "~/.pgpass", "~/.my.cnf", "~/.vault-token",
    "~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.gem/credentials",
    "~/.terraform.d/credentials.tfrc.json", "~/.cache/huggingface/token",
    "~/.claude/.credentials.json", "~/.claude.json", "~/.codex/auth.json",
    "~/.gemini/oauth_creds.json",
    "~/.local/share/keyrings", "~/Library/Keychains", "~/Library/Cookies",
    "~/.mozilla", "~/.config/chromium", "~/.config/google-chrome",
    "~/Library/Application Support/Firefox", "~/Library/Application Support/Google/Chrome",
    "~/.bash_history", "~/.zsh_history", "~/.Xauthority",
)
#: These also say which registry to use, so they are hidden only if they hold a password or token.
SETTINGS_WITH_TOKENS: Final = ("~/.npmrc", "~/.yarnrc.yml", "~/.m2/settings.xml")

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

#: By the program that uses them. `$CACHE` is ~/.cache, or what stands for it on this system.
PACKAGE_CACHES: Final = {
    "python3": ("$CACHE/pip",),
    "uv": ("$CACHE/uv", "~/.cache/uv"),
    "poetry": ("$CACHE/pypoetry",),
    "pre-commit": ("~/.cache/pre-commit",),
    "npm": ("~/.npm", "$CACHE/node-gyp", "~/.cache/node"),
    "pnpm": ("$CACHE/pnpm", "~/.local/share/pnpm/store", "~/Library/pnpm/store"),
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
# fmt: on
