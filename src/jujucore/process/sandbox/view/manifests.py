"""The paths that a manifest names: its path dependencies, and the members of its workspace."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Final, NamedTuple
from urllib.parse import unquote

from jujucore.config.documents import parse_json, parse_toml, text_of
from jujucore.fs.by_path import read_plain
from jujucore.fs.stat_cache import cached_by_stat

_LARGEST_FILE: Final = 1024 * 1024

_NODE_PATH: Final = re.compile(r"(?:file:|link:|portal:|workspace:(?=\.\.)|(?=\.\.?/|~?/))(.+)")
_NODE_TABLES: Final = re.compile(r"(?i).*dependencies|overrides|resolutions|pnpm")
_FILE_URL: Final = re.compile(r"file:(?://(?:localhost)?)?([^\s\[#;]+)")
# PDM's and Hatch's names for the manifest's folder.
_OWN_FOLDER: Final = re.compile(r"file:/+\$\{PROJECT_ROOT\}|\{root:uri\}")
_REQUIREMENT: Final = re.compile(
    r"""^[ \t]*(?:(?:-e|--editable)[ \t=]*)?["']?((?:\.\.?|~)?/[^\[#"'\n;]*|\.\.)""", re.MULTILINE
)
_GO_PATH: Final = re.compile(r'(?:=>|^[ \t]*(?:use)?)[ \t]*"?((?:\.\.?)?/(?!/)[^\s"]*|\.\.)', re.M)
_YAML_ITEM: Final = re.compile(r"""^[ \t]*-[ \t]*["']?([^\s"'!]+)""", re.MULTILINE)
_YAML_LINK: Final = re.compile(r"""(?:file|link):([^\s"']+)""")
_GEM_PATH: Final = re.compile(r"""^[^#\n]*?\bpath(?::|[ \t]*=>)?[ \t]*["']([^"'\n]+)""", re.M)
_PUB_PATH: Final = re.compile(r"""^[ \t]+path:[ \t]*["']?([^\s"']+)""", re.MULTILINE)
_INSTALLED_PATH: Final = re.compile(r"""^(/.*?)\s*$|["'](/[^"'\n]+)["']""", re.MULTILINE)
_REQUIREMENTS_FILE: Final = re.compile(r"(?:^|/)[^/]*requirements[^/]*(?:/[^/]*)?\.(?:txt|in)$")


class Named(NamedTuple):
    #: Absolute, or relative to the manifest's folder.
    dependencies: tuple[str, ...] = ()
    #: The same, and they may hold wildcards.
    members: tuple[str, ...] = ()


@lru_cache(maxsize=16_384)
def is_manifest(path: str) -> bool:
    return os.path.basename(path) in _READERS or bool(_REQUIREMENTS_FILE.search(path))


@cached_by_stat
def named_by(manifest: str) -> Named:
    """A manifest that cannot be understood names nothing. Its own tool will say why."""
    read = _READERS.get(os.path.basename(manifest), _requirements)
    with suppress(ValueError, RecursionError):
        return read(read_plain(Path(manifest), _LARGEST_FILE))
    return Named()


@cached_by_stat
def named_by_editable_install(file: str) -> list[str]:
    """The folders in a `.pth` or `.egg-link` file, or in the finder that setuptools writes."""
    text = os.fsdecode(read_plain(Path(file), _LARGEST_FILE))
    return [line or quoted for line, quoted in _INSTALLED_PATH.findall(text)]


def _package_json(raw: bytes) -> Named:
    document = parse_json(raw)
    if not isinstance(document, dict):
        return Named()
    tables = [table for key, table in document.items() if _NODE_TABLES.fullmatch(key)]
    found = (_NODE_PATH.fullmatch(value) for _, value in _strings(tables))
    members = (value for _, value in _strings(document.get("workspaces")))
    return Named(tuple(each[1] for each in found if each), tuple(members))


def _pnpm_workspace(raw: bytes) -> Named:
    text = text_of(raw)
    return Named(tuple(_YAML_LINK.findall(text)), tuple(_YAML_ITEM.findall(text)))


def _toml(raw: bytes) -> Named:
    """Cargo, uv, Poetry and Pipenv all write `path = "…"`, and the first two `members`."""
    dependencies, members = [], []
    for key, value in _strings(parse_toml(raw)):
        if key == "members":
            members.append(value)
        elif key in ("path", "workspace"):
            dependencies.append(value)
        elif "file:" in value or "{root:uri}" in value:
            dependencies += _in_requirements(value)
    return Named(tuple(dependencies), tuple(members))


def _composer_json(raw: bytes) -> Named:
    urls = (value for key, value in _strings(parse_json(raw)) if key == "url")
    return Named(tuple(url for url in urls if "://" not in url))


def _gemfile(raw: bytes) -> Named:
    return Named(tuple(_GEM_PATH.findall(text_of(raw))))


def _pubspec(raw: bytes) -> Named:
    return Named(tuple(_PUB_PATH.findall(text_of(raw))))


def _go_mod(raw: bytes) -> Named:
    return Named(tuple(_GO_PATH.findall(text_of(raw))))


def _go_work(raw: bytes) -> Named:
    return Named(members=_go_mod(raw).dependencies)


def _requirements(raw: bytes) -> Named:
    return Named(tuple(_in_requirements(text_of(raw))))


def _in_requirements(text: str) -> Iterator[str]:
    yield from (path.strip() for path in _REQUIREMENT.findall(text))
    yield from map(unquote, _FILE_URL.findall(_OWN_FOLDER.sub("file:.", text)))


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a document, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _strings(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)


_READERS: Final[dict[str, Callable[[bytes], Named]]] = {
    "package.json": _package_json,
    "pnpm-workspace.yaml": _pnpm_workspace,
    "Cargo.toml": _toml,
    "pyproject.toml": _toml,
    "Pipfile": _toml,
    "go.mod": _go_mod,
    "go.work": _go_work,
    "composer.json": _composer_json,
    "Gemfile": _gemfile,
    "pubspec.yaml": _pubspec,
}
MANIFESTS: Final = tuple(_READERS)
