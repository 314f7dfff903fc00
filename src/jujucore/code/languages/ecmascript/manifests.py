"""tsconfig.json, package.json and workspaces, read as data."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Any, Final, NamedTuple

import attrs

from jujucore.code.languages.imports import ImportLayout, strings
from jujucore.config.documents import check_keys, plain_json, table_at
from jujucore.fs import paths
from jujucore.fs.globs import matching_below
from jujucore.fs.paths import folder_of, path_from

_PNPM_PACKAGES: Final = re.compile(r"^packages:(.*?)(?=^\w|\Z)", re.MULTILINE | re.DOTALL)
_PNPM_PATTERN: Final = re.compile(r"""#.*|([^\s"',\[\]-][^\s"',\[\]]*)""")
_DEPENDENCIES: Final = ("dependencies", "devDependencies", "peerDependencies")
_FOLDERS: Final = {"baseUrl": "base_url", "outDir": "out_dir", "rootDir": "root_dir"}
_MOST_CONFIGS: Final = 32


@attrs.frozen
class CompilerOptions:
    """The options of a tsconfig.json. Its folders are paths in the workspace."""

    paths: Mapping[str, Any] = attrs.Factory(dict)
    paths_home: str = ""
    base_url: str = ""
    out_dir: str = ""
    root_dir: str = ""

    @property
    def paths_base(self) -> str:
        return self.base_url or self.paths_home


class Package(NamedTuple):
    folder: str
    fields: Mapping[str, Any]

    def entries(self, subpath: str) -> list[str]:
        if exports := self.fields.get("exports"):
            has_subpaths = any(key.startswith(".") for key in table_at(exports))
            return mapped(exports if has_subpaths else {".": exports}, subpath)
        if subpath != ".":
            return [subpath]
        named = strings([self.fields.get(key) for key in ("source", "types", "module", "main")])
        return named or ["index"]


def mapped(patterns: object, name: str) -> list[str]:
    """A name's targets in `paths`, `exports` or `imports`, by exact key or longest prefix."""
    patterns = table_at(patterns)
    if name in patterns:
        return list(_leaves(patterns[name]))
    for key in sorted(patterns, key=lambda key: (-key.find("*"), -len(key))):
        before, star, after = key.partition("*")
        if star and name.startswith(before) and name[len(before) :].endswith(after):
            middle = name[len(before) : len(name) - len(after)]
            return [each.replace("*", middle) for each in _leaves(patterns[key])]
    return []


def _leaves(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(value := waiting.pop(), str):
            yield value
        else:
            waiting += reversed(value if isinstance(value, list) else [*table_at(value).values()])


class Manifests:
    def __init__(self, layout: ImportLayout) -> None:
        #: Why each of the files that could not be understood was passed over.
        self.problems: dict[str, str] = {}
        self._layout = layout
        self._json = cache(self._parsed)
        self._options = cache(self._with_references)

    def options_for(self, folder: str) -> list[CompilerOptions]:
        """The options of the nearest configuration, then of those to which it refers."""
        for above in (folder, *paths.parents(folder)):
            for name in ("tsconfig.json", "jsconfig.json"):
                if (path := paths.join(above, name)) in self._layout.files:
                    return self._options(path)
        return []

    def package_at(self, folder: str) -> Package:
        path = paths.join(folder, "package.json")
        return Package(folder, self._json(path) if path in self._layout.files else {})

    def package_around(self, folder: str) -> Package | None:
        found = map(self.package_at, (folder, *paths.parents(folder)))
        return next((each for each in found if each.fields), None)

    def package_named(self, name: str, asker: Package | None) -> Package | None:
        if asker:
            if asker.fields.get("name") == name:
                return asker
            for version in strings(
                [table_at(asker.fields, key).get(name) for key in _DEPENDENCIES]
            ):
                if version.startswith(("file:", "link:")):
                    return self.package_at(path_from(asker.folder, version[5:]))
        return self._members.get(name)

    @cached_property
    def _members(self) -> Mapping[str, Package]:
        packages = {
            f: self.package_at(f) for f in map(folder_of, self._layout.named("package.json"))
        }
        declared = [
            (
                folder,
                strings(table_at(fields, "workspaces").get("packages", fields.get("workspaces"))),
            )
            for folder, fields in packages.values()
        ]
        for path in self._layout.named("pnpm-workspace.yaml"):
            listed = "".join(_PNPM_PACKAGES.findall(self._layout.read(path)))
            declared.append((folder_of(path), [*filter(None, _PNPM_PATTERN.findall(listed))]))
        return {
            name: packages[member]
            for folder, patterns in declared
            for member in matching_below(packages, folder, patterns)
            for name in strings(packages[member].fields.get("name"))
        }

    def _parsed(self, path: str) -> Mapping[str, Any]:
        text = plain_json(self._layout.read(path))
        try:
            fields = table_at(json.loads(text.rstrip() or "{}"))
            check_keys(fields, "compilerOptions", "extends", "references")
            check_keys(table_at(fields, "compilerOptions"), "paths", *_FOLDERS)
        except (ValueError, RecursionError) as error:
            self.problems[path] = f"{path} could not be understood: {error}."
            return {}
        return fields

    def _with_references(self, path: str) -> list[CompilerOptions]:
        references = self._json(path).get("references")
        named = (
            [table_at(each).get("path") for each in references] if type(references) is list else []
        )
        places = (path_from(folder_of(path), each) for each in strings(named))
        # One in another folder is another project, whose aliases do not hold here.
        beside = [p for p in places if p.endswith(".json") and folder_of(p) == folder_of(path)]
        return [self._merged(each) for each in (path, *beside)]

    def _merged(self, path: str) -> CompilerOptions:
        # From the one that overrides all others to the one that all override.
        chain, waiting = list[str](), [path]
        while waiting and len(chain) < _MOST_CONFIGS:
            chain.append(last := waiting.pop())
            bases = (self._base(last, each) for each in strings(self._json(last).get("extends")))
            waiting += [each for each in bases if each and each not in chain]
        found: dict[str, Any] = {}
        for config in reversed(chain):
            options = table_at(self._json(config), "compilerOptions")
            for key, field in _FOLDERS.items():
                for value in strings(options.get(key)):
                    own = value.removeprefix("${configDir}")
                    place = (config, value) if own == value else (path, f".{own}")
                    found[field] = path_from(folder_of(place[0]), place[1])
            if "paths" in options:
                found.update(paths=table_at(options, "paths"), paths_home=folder_of(config))
        return CompilerOptions(**found)

    def _base(self, path: str, name: str) -> str | None:
        if name.startswith("."):
            places = [path_from(folder_of(path), name)]
        else:
            places = [path_from(above, "node_modules", name) for above in paths.parents(path)]
            for known, package in self._members.items():
                if paths.is_within(name, known):
                    rest = "." + name[len(known) :]
                    places[:0] = [
                        path_from(package.folder, e) for e in (*package.entries(rest), rest)
                    ]
        files = (place + end for place in places for end in ("", ".json", "/tsconfig.json"))
        return next((each for each in files if each.endswith(".json") and self._json(each)), None)
