"""The servers that `juju setup servers` looks for, and what each needs in a read-only project."""

from collections.abc import Mapping
from typing import Any, Final

import attrs

from jujucore.code.languages import extensions_of


@attrs.frozen(kw_only=True)
class KnownServer:
    #: The name of its program.
    name: str
    extensions: tuple[str, ...]
    #: How the owner gets it.
    install: str
    #: Other names that packages give it, and where it often lies outside PATH.
    aliases: tuple[str, ...] = ()
    usual_places: tuple[str, ...] = ()
    version_argument: str = "--version"
    #: Each is given only to a version whose help names it.
    arguments: tuple[str, ...] = ()
    #: Its configuration, which it gets at the start and whenever it asks.
    settings: Mapping[str, Any] | None = None
    #: Added to its environment. `{temp}` stands for the workspace's temp folder.
    variables: Mapping[str, str] = attrs.Factory(dict)


RUST_ANALYZER: Final = KnownServer(
    name="rust-analyzer",
    extensions=(".rs",),
    install="rustup component add rust-analyzer rust-src",
    usual_places=("~/.cargo/bin/rust-analyzer",),
    # The compiler's errors are asked for when they are wanted, so that nothing else waits for them.
    settings={"checkOnSave": False, "cachePriming": {"enable": False}},
    variables={
        "CARGO_TARGET_DIR": "{temp}/rust-analyzer",
        "CARGO_BUILD_BUILD_DIR": "{temp}/rust-analyzer",
        "CARGO_NET_OFFLINE": "true",
    },
)
GOPLS: Final = KnownServer(
    name="gopls",
    extensions=(".go",),
    install="go install golang.org/x/tools/gopls@latest",
    usual_places=("~/go/bin/gopls",),
    version_argument="version",
    # It then answers when it is asked, and not in two rounds at times of its own.
    settings={"pullDiagnostics": True},
    variables={"GOPLSCACHE": "{temp}/gopls", "GOPROXY": "off"},
)
CLANGD: Final = KnownServer(
    name="clangd",
    extensions=extensions_of("c"),
    install="the package clangd, or llvm from Homebrew",
    aliases=tuple(f"clangd-{version}" for version in range(30, 13, -1)),
    usual_places=("/opt/homebrew/opt/llvm/bin/clangd", "/usr/local/opt/llvm/bin/clangd"),
    # Its answers end at 1,000 references and 50 files.
    arguments=("--limit-references=0", "--log=error", "--rename-file-limit=0"),
    variables={"XDG_CACHE_HOME": "{temp}/clangd"},
)
KNOWN: Final = {each.name: each for each in (RUST_ANALYZER, GOPLS, CLANGD)}
