"""Which server answers for a file: one that the owner has registered, or else a built-in one."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import attrs

from jujucore.code.languages import extensions_of, language_of
from jujucore.code.servers.known import KNOWN, KnownServer
from jujucore.config import LanguageServer, Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs.git.ignores import INSTALLED
from jujucore.messages import clipped
from jujucore.process import child
from jujucore.process.environment import trusted_program

_FOLDER: Final = "typescript"
_PROGRAM: Final = "node_modules/@typescript/typescript-*/lib/tsc"
_NPM_ARGUMENTS: Final = ("--ignore-scripts", "--no-audit", "typescript@7")

_EXCLUDED_FOLDERS: Final = INSTALLED | {".git", "site-packages"}
# Left to itself, it runs `npm install` for a JavaScript project's types.
_TYPESCRIPT_SETTINGS: Final = {
    "disableAutomaticTypeAcquisition": True,
    "tsserver": {"automaticTypeAcquisition": {"enabled": False}},
}
# It would pass over what the project's settings leave unchecked, such as tests, and any `dist`.
_TY_OPTIONS: Final = {
    "configuration": {
        "src": {
            "include": ["**"],
            "exclude": ["!**", *(f"**/{name}/" for name in sorted(_EXCLUDED_FOLDERS))],
        }
    }
}


def typescript_program(state: Path) -> Path | None:
    return next((state / _FOLDER).glob(_PROGRAM), None)


def install_typescript(state: Path) -> Path:
    """Install with the owner's npm, running no install script. A failure keeps the old one."""
    npm = shutil.which("npm")
    if npm is None:
        message = "Installing TypeScript needs npm, which is not on PATH."
        raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery="Install Node.js.")
    with os_errors("install TypeScript"), tempfile.TemporaryDirectory(dir=state) as scratch:
        (new := Path(scratch, _FOLDER)).mkdir()
        argv = [npm, "install", "--prefix", str(new), *_NPM_ARGUMENTS]
        done = child.run(argv, cwd=new)
        if done.exit_code or not (program := typescript_program(Path(scratch))):
            errors = done.stderr.decode(errors="replace").strip()
            said = clipped(errors, 500) or "it has no program for this system"
            message = f"npm could not install TypeScript 7: {said}"
            raise JujuError(ErrorCode.IO_ERROR, message, recovery="Check npm's registry settings.")
        if (state / _FOLDER).exists():
            (state / _FOLDER).rename(Path(scratch, "old"))
        new.rename(state / _FOLDER)
    return state / program.relative_to(scratch)


@attrs.frozen(kw_only=True)
class ServerSpec:
    name: str
    argv: tuple[str, ...]
    extensions: tuple[str, ...]
    #: It runs nothing from the project, and its first answer is whole.
    is_built_in: bool = True
    needs_sandbox: bool = False
    #: It looks through all of the project's files, and not only those that are opened.
    finds_unopened: bool = False
    #: Its answer to every question about its configuration.
    settings: Mapping[str, Any] | None = attrs.field(default=None, hash=False)
    #: What it is told as it starts.
    options: Mapping[str, Any] | None = attrs.field(default=None, hash=False)
    known: KnownServer | None = attrs.field(default=None, hash=False)
    #: It lacks the build's flags, so what it takes for an error may be none.
    guesses_flags: bool = False


def spec_for(path: str, root: Path, state: Path, settings: Settings) -> ServerSpec:
    """The server for a file. Without one it raises `NOT_SUPPORTED`, saying what to install."""
    for name, registered in settings.language_servers.items():
        if path.lower().endswith(registered.endings):
            return _registered(name, registered, root, settings)
    language = language_of(path)
    # No built-in server reads code that stands among markup.
    family = language.family if language and not language.code_of else ""
    extensions = extensions_of(family, with_markup=False)
    if family == "python":
        return ServerSpec(
            name="ty",
            argv=(_ty(), "server"),
            extensions=extensions,
            finds_unopened=True,
            options=_TY_OPTIONS,
        )
    if family == "javascript":
        if program := typescript_program(state):
            argv, ours = (str(program.resolve()), "--lsp", "--stdio"), _TYPESCRIPT_SETTINGS
            return ServerSpec(name="typescript", argv=argv, extensions=extensions, settings=ours)
        raise missing("TypeScript is not installed.", "The owner can run `juju setup typescript`.")
    known = next((each for each in KNOWN.values() if path.lower().endswith(each.extensions)), None)
    raise missing(
        f"There is no language server for {language.name if language else path}.",
        f"The owner can install {known.name}, and run `juju setup servers`."
        if known
        else "The owner can install one, and name it under [languageServers] in config.toml.",
    )


def missing(message: str, recovery: str) -> JujuError:
    return JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=recovery)


def _ty() -> str:
    try:
        from ty import find_ty_bin

        return str(find_ty_bin())
    except (ImportError, FileNotFoundError):
        raise missing("ty is not installed.", "The owner can install JUJU again.") from None


def _registered(
    name: str, registered: LanguageServer, root: Path, settings: Settings
) -> ServerSpec:
    typed, *arguments = registered.command
    is_path = typed.startswith(("/", "~/"))
    program = machine.typed_path(typed) if is_path else trusted_program(typed, root, settings)
    if program is None or not Path(program).is_file():
        recovery = "The owner can install it outside the project, or correct config.toml."
        raise missing(f"The program of the language server {name} is not there.", recovery)
    known = KNOWN.get(name) or KNOWN.get(Path(program).name)
    return ServerSpec(
        name=name,
        argv=(str(program), *arguments),
        extensions=registered.endings,
        is_built_in=False,
        needs_sandbox=not registered.unsandboxed,
        settings=known.settings if known else None,
        options=known.settings if known else None,
        known=known,
    )
