"""The languages whose syntax is known. To add one, declare it in a module here."""

from typing import Final

from jujucore.code.languages import (
    c_family,
    csharp,
    ecmascript,
    go,
    java,
    kotlin,
    php,
    python,
    ruby,
    rust,
    shell,
    swift,
)
from jujucore.code.languages.declaration import Blocks, Language
from jujucore.code.languages.imports import Import

_MODULES: Final = (
    python,
    ecmascript,
    go,
    rust,
    java,
    kotlin,
    c_family,
    csharp,
    ruby,
    php,
    swift,
    shell,
)
LANGUAGES: Final = tuple(
    value for module in _MODULES for value in vars(module).values() if isinstance(value, Language)
)
_BY_EXTENSION: Final = {ending: each for each in LANGUAGES for ending in each.extensions}

__all__ = ["LANGUAGES", "Blocks", "Import", "Language", "extensions_of", "language_of"]


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(path[path.rfind(".") :].lower())


def extensions_of(family: str, *, with_markup: bool = True) -> tuple[str, ...]:
    return tuple(
        ending
        for ending, each in _BY_EXTENSION.items()
        if each.family == family and (with_markup or not each.code_of)
    )
