"""The owner's settings: config.toml in the state folder."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final

import attrs

from jujucore.config.documents import parse_toml, read_named
from jujucore.config.limits import Limits
from jujucore.config.modes import Feature, Profile, RecoveryMode, SandboxMode, Surface
from jujucore.config.secret_globs import check_secret_globs
from jujucore.errors import ErrorCode, JujuError
from jujucore.wire import Between, Mismatch, camel_case, from_wire

SETTINGS_FILE: Final = "config.toml"
MCP_PORT: Final = 21730

_HOST: Final = r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?"


def _places(default: tuple[()] | None = ()) -> Any:
    def check(_: object, field: "attrs.Attribute[Any]", places: Any) -> None:
        for place in [places] if isinstance(places, str) else places or ():
            if not place.startswith(("/", "~/")) or "\0" in place or place[-1].isspace():
                rule = "must begin with / or ~/, and not end in a space"
                problem = f"`{camel_case(field.name)}` has {place!r}, which {rule}."
                raise JujuError(ErrorCode.CONFIG_INVALID, problem)

    return attrs.field(default=default, validator=check)


def _each_like(pattern: str, example: str) -> Any:
    def check(_: object, field: "attrs.Attribute[Any]", values: tuple[str, ...]) -> None:
        for value in values:
            if not re.fullmatch(pattern, value):
                problem = f"`{camel_case(field.name)}` has {value!r}, which is not like {example}."
                raise JujuError(ErrorCode.CONFIG_INVALID, problem)

    return attrs.field(default=(), validator=check)


@attrs.frozen(kw_only=True)
class LanguageServer:
    command: Annotated[tuple[str, ...], "The server's program and arguments.", Between(1)]
    extensions: Annotated[
        tuple[str, ...], "The extensions of the files that the server handles.", Between(1)
    ]
    unsandboxed: Annotated[bool, "Whether it may start where there is no sandbox."] = False

    @property
    def endings(self) -> tuple[str, ...]:
        return tuple(f".{each.strip().lstrip('*.').lower()}" for each in self.extensions)


@attrs.frozen(kw_only=True)
class Settings:
    tool_surface: Annotated[
        Surface | None,
        "How tools are listed. The default is `full` on stdio and `compact` on HTTP.",
    ] = None
    profile: Annotated[Profile, "The most that clients may do, whatever the trust mode."] = (
        Profile.BUILDER
    )
    features: Annotated[tuple[Feature, ...], "Optional tools; `juju setup` adds them."] = ()
    secret_globs: Annotated[tuple[str, ...], "More secret paths, as globs."] = attrs.field(
        default=(), validator=check_secret_globs
    )
    not_secret_globs: Annotated[tuple[str, ...], "Paths that only look secret, as globs."] = (
        attrs.field(default=(), validator=check_secret_globs)
    )
    pass_env: Annotated[tuple[str, ...], "More environment variables that jobs inherit."] = (
        _each_like(r"[^\s=\0]+", "NAME")
    )
    job_path: Annotated[tuple[str, ...], "Folders for a job's PATH, before JUJU's own."] = _places()
    sandbox: Annotated[SandboxMode, "`strict` also hides secrets and the network."] = (
        SandboxMode.AUTO
    )
    network: Annotated[bool, "Whether commands and the web tools may use the network."] = True
    web_origins: Annotated[
        tuple[str, ...], "More origins that fetch_url and the browser may reach."
    ] = _each_like(f"https?://{_HOST}/?", "https://host:port")
    browser_program: Annotated[str | None, "Chromium's path, if it is not found."] = None
    sandbox_writable: Annotated[tuple[str, ...], "More paths that commands may write."] = _places()
    sandbox_readable: Annotated[tuple[str, ...], "Hidden paths that commands may read."] = _places()
    sandbox_hidden: Annotated[tuple[str, ...], "More paths to hide from commands."] = _places()
    worktree_folder: Annotated[
        str | None, "Where worktrees are made. The default is beside the state folder."
    ] = _places(None)
    checkpoints: Annotated[bool, "Whether the timeline records what commands do."] = True
    never_record_globs: Annotated[tuple[str, ...], "Paths that the timeline leaves out."] = ()
    watch: Annotated[bool, "Whether inotify may stand in for scanning the files."] = True
    language_servers: Annotated[
        Mapping[str, LanguageServer], "One table for each language server, by name."
    ] = attrs.Factory(dict)
    semantic_model: Annotated[
        str, "The model for semantic_search: a name on the Hugging Face hub, or a folder."
    ] = "Xenova/all-MiniLM-L6-v2"
    public_url: Annotated[str | None, "The https address of your tunnel."] = None
    allowed_origins: Annotated[tuple[str, ...], "Web pages that may call the server."] = _each_like(
        rf"[a-z][a-z0-9+.-]*://{_HOST}", "https://host:port, with no slash at the end"
    )
    dynamic_clients: Annotated[bool, "Whether clients may register themselves."] = True
    client_documents: Annotated[bool, "Whether clients' metadata documents are fetched."] = True
    remote_global_memory: Annotated[bool, "Whether remote clients get global memory."] = False
    recovery: Annotated[
        RecoveryMode, "`auto` reverts a half-written changeset if nobody has touched its files."
    ] = RecoveryMode.MANUAL
    limits: Annotated[Limits, "A table of limits."] = attrs.Factory(Limits)

    def require(self, feature: Feature) -> None:
        if feature not in self.features:
            recovery = f"The owner can run `juju setup {feature}`, and restart the server."
            message = f"The feature `{feature}` is not enabled."
            raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=recovery)


def load_settings(state_folder: Path) -> Settings:
    """Read config.toml, or give the defaults if there is none. An invalid file is an error."""
    path = state_folder / SETTINGS_FILE
    try:
        return from_wire(parse_toml(read_named(path)), Settings)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            return Settings()
        problem = f"{error.strerror}."
    except ValueError as error:
        problem = f"{error}."
    except (Mismatch, JujuError) as error:
        problem = str(error)
    raise JujuError(
        ErrorCode.CONFIG_INVALID,
        f"{path} is not valid: {problem}",
        recovery=f"Correct {SETTINGS_FILE}, or remove it to use the defaults.",
    )
