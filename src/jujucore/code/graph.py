"""Which files import which, at one time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jujucore.code.index import Catalogue
from jujucore.code.languages import Import, Language, language_of
from jujucore.code.languages.imports import ImportLayout, Miss, Resolver
from jujucore.code.sources import SourceFile
from jujucore.fs import WorkspaceFS


class ImportSite(NamedTuple):
    path: str
    line: int


class Graph:
    """The import graph. An edge leads to a set of files, so a package costs n edges, not n²."""

    def __init__(self, fs: WorkspaceFS, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        #: The imports that lead to no file, by language family and reason.
        self.misses: dict[tuple[str, Miss], list[tuple[str, Import]]] = defaultdict(list)
        self._fs = fs
        self._visible = frozenset(catalogue.snapshot.files)
        self._resolvers: dict[str, Resolver] = {}
        self._sites: dict[frozenset[str], list[ImportSite]] = defaultdict(list)
        self._imported: dict[str, list[frozenset[str]]] = defaultdict(list)
        self._holding: dict[str, list[frozenset[str]]] = defaultdict(list)
        for path, indexed in sorted(catalogue.files.items()):
            if resolver := self.resolver(indexed.language):
                for each in indexed.outline.imports:
                    target = each.target
                    found = Miss.DYNAMIC if target is None else resolver.resolve(path, target, each)
                    if isinstance(found, Miss):
                        self.misses[indexed.language.family, found].append((path, each))
                    elif found:
                        self._sites[found].append(ImportSite(path, each.line))
                        self._imported[path].append(found)
        for files in self._sites:
            for path in files:
                self._holding[path].append(files)

    def importers(
        self, path: str, followed: set[frozenset[str]] | None = None
    ) -> Iterator[ImportSite]:
        """The places that import a file. Edges in `followed` are skipped, and new ones added."""
        followed = set() if followed is None else followed
        for files in self._holding.get(path, ()):
            if files not in followed:
                followed.add(files)
                yield from (site for site in self._sites[files] if site.path != path)

    def imported(self, path: str) -> frozenset[str]:
        return frozenset().union(*self._imported.get(path, ())) - {path}

    def caveat(self, path: str) -> str | None:
        if (language := language_of(path)) is None:
            return f"{path} is not source code; a program may read it without an import."
        if resolver := self.resolver(language):
            return resolver.caveat(path)
        return f"Imports in {language.name} are not followed; use references."

    def resolver(self, language: Language) -> Resolver | None:
        files, family = self.catalogue.files, language.family
        if language.resolver and family not in self._resolvers:
            own = (path for path, each in files.items() if each.language.family == family)
            layout = ImportLayout(
                self._fs.root.name,
                self._visible,
                {path: files[path].outline.imports for path in own},
                lambda path: [each.qualified_name for each in files[path].outline.headings],
                self._read,
            )
            self._resolvers[family] = language.resolver(layout)
        return self._resolvers.get(family)

    def _read(self, path: str) -> str:
        source = SourceFile.read_optional(self._fs, path, limit="manifest_bytes")
        return source.text if source else ""
