"""What a file is for, by the conventions of its path."""

import re
from enum import StrEnum
from typing import Final

from jujucore.project.languages import language_of


class Category(StrEnum):
    SOURCE = "source"
    TEST = "test"
    DOCS = "docs"
    CONFIG = "config"
    #: Examples, benchmarks, data, and what is generated or vendored.
    OTHER = "other"


_TEST_NAME: Final = re.compile(
    r"(?:^|/)(?:test[_-][^/]*|tests|test)\.\w+$|[._-](?:tests?|spec|cy)\.\w+$"
    r"|(?:[a-z\d]IT|Tests?)\.(?:java|kt|scala|cs|php|swift)$"
)
_TEST_AFFIX: Final = re.compile(r"^test[_-]|[._-](?:tests?|spec|cy)$|(?:IT|Tests?)$")
_FOLDER_MODULES: Final = ("__init__", "index", "mod", "tests")
# Deeper down, `test` and `testing` are often a library's support for its users' tests.
_TEST_FOLDER: Final = re.compile(
    r"(?:^|/)(?:\w+[_-]tests|tests|__tests__|__mocks__|testdata|e2e|src/test|[\w.]+\.Tests)/"
    r"|^(?:(?:packages|apps|crates|libs)/[^/]+/)?(?:test|testing|specs?)/"
)
_COLLECTED_FOLDER: Final = re.compile(
    r"(?:^|/)__tests__/.*\.[cm]?[jt]sx?$|(?:^|/)tests/(?:[^/]+|[^/]+/main)\.rs$"
    r"|(?:^|/)tests?/[^/]+\.(?:[cm]?[jt]sx?|c|cc|cpp)$"
)
_VENDORED_OR_GENERATED: Final = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]?party|dist|generated|benches|benchmarks?)/"
    r"|^(?:(?:packages|crates)/[^/]+/)?(?:examples?|samples?|demos?|bench|build)/"
    r"|(?:\.min\.\w+|\.pb\.go|_pb2\.pyi?|[.-]lock(?:\.json|\.yaml)?|\.sum|\.map)$"
)
_DOCS_FOLDER: Final = re.compile(r"^(?:docs?|documentation|changelog(?:\.d)?)/")
_DOCS_NAME: Final = re.compile(
    r"\.(?:mdx?|rst|adoc)$|(?:^|/)(?:README|CHANGE|LICEN[CS]E|AUTHORS|NEWS|PKG-INFO)[A-Z]*(?:\.txt)?$"
)
_CONFIG_NAME: Final = re.compile(
    r"\.(?:toml|ini|cfg|conf|ya?ml|jsonc?|properties|gradle|xml|mod|mk|cmake|tf|csproj)$"
    r"|(?:^|/)(?:\.[^/]+|[A-Z]\w*file|requirements[^/]*|CMakeLists\.txt)$"
)


def category_of(path: str) -> Category:
    if _DOCS_NAME.search(path) or _DOCS_FOLDER.search(path):
        return Category.DOCS
    if _TEST_FOLDER.search(path) or is_test(path) or path.endswith("conftest.py"):
        return Category.TEST
    if _VENDORED_OR_GENERATED.search(path):
        return Category.OTHER
    if language_of(path):
        return Category.SOURCE
    if _CONFIG_NAME.search(path):
        return Category.CONFIG
    return Category.DOCS if path.endswith(".txt") else Category.OTHER


def is_test(path: str) -> bool:
    """Whether a test runner would take it, and not merely use it as a helper or fixture."""
    return bool(language_of(path) and (_TEST_NAME.search(path) or _COLLECTED_FOLDER.search(path)))


def stem_of(path: str) -> str:
    """A file's name without its ending; for the file that stands for a folder, that folder's."""
    folders, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0] or name
    return folders.rpartition("/")[2] if stem in _FOLDER_MODULES else stem


def subject_of(test: str) -> str:
    """The stem of the file that a test is named for."""
    return _TEST_AFFIX.sub("", stem_of(test)) or stem_of(test)
