"""Keeping tests from running an installed copy of the project, such as `pip install .` leaves.

Python is pointed at the source. Where that cannot work, a copy that is older than its source keeps
the run from passing.
"""

import posixpath
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Final, NamedTuple

import attrs

from jujucore.config.documents import table_at
from jujucore.errors import JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.paths import path_from
from jujucore.process.environment import virtual_environment
from jujucore.project import Task
from jujucore.project.languages import language_of
from jujucore.tree import TreeSnapshot
from jujucore.verify.layout import TEST_FILES, ProjectLayout, tool_of
from jujucore.verify.recipe_steps import Trace

_WITHOUT_OUR_PYTHON: Final = (
    "cargo",
    "go",
    "maven",
    "gradle",
    "tox",
    "dotnet",
    "composer",
    "php",
    "ruby",
    "rake",
    "rails",
)
_PACKAGING: Final = ("pyproject.toml", "setup.py", "setup.cfg")
# From a project's folder: the folder that imports start from, and a top-level name in it.
_TOP_LEVEL: Final = r"(?:({})/)?(\w+)(?:\.py$|/(?:\w+/)*\w+\.py$)"
_USUAL_TOPS: Final = ("src", "lib", "python")
# How setuptools, Poetry, PDM, uv and maturin name another such folder. Hatch names a package in it.
_DECLARED_TOP: Final = re.compile(
    r"""(?:\b(?:where|from|package-dir|module-root|python-source)\s*+=[\s\[]*+"""
    r"""|\bpackage_dir\s*+=\s*+=\s*+|(?:""|'')\s*+[:=]\s*+|\bfind_\w*?packages\()"""
    r"""["']?([\w./-]++)"""
    r"""|\bpackages\s*+=\s*+\[\s*+["']([\w./-]+)/\w++["']"""
)
_NO_PACKAGES: Final = (
    "setup",
    "conftest",
    "test",
    "tests",
    "docs",
    "examples",
    "scripts",
    "__init__",
)
_PROJECT_NAME: Final = re.compile(r"""\bname\s*+=\s*+["']?([\w.-]++)""")
# A name that is given a folder, as in `package_dir`. A script's value has a colon.
_MAPPED: Final = re.compile(r"""\b(\w++)["']?[ \t]*+[:=][ \t]*+["']?[\w./-]++(?!:)""")
# A line of a wheel's RECORD. An editable install's own helpers begin with an underscore.
_RECORDED: Final = re.compile(r"^([A-Za-z]\w*+(?:\.py(?=,)|(?=/[^,\n]*\.py,)))", re.MULTILINE)
_AMONG_TESTS: Final = re.compile(r"(?:^|/)tests?/|\.(?:test|spec)\.")
_COMPILED: Final = (".c", ".cc", ".cpp", ".cu", ".cxx", ".f90", ".pyx", ".rs")
# A recipe that sets the path anew, or tells Python to ignore it.
_OWN_PATH: Final = re.compile(r"PYTHONPATH=(?!\S*PYTHONPATH)(\S*)|python[\d.]* -[A-Za-z]*[IE]\b")


@attrs.frozen
class InstalledCopy:
    path: str
    #: The folder of the project that it was made from.
    project: str


class Imports(NamedTuple):
    #: What the task's script begins with.
    script: str
    #: The copies that its tests may still run.
    copies: tuple[InstalledCopy, ...]
    #: A sentence for each module that its tests can find only in a copy.
    doubts: tuple[str, ...] = ()


@attrs.define
class _Package:
    project: str
    #: The folder that its imports start from.
    top: str
    names: set[str]


class InstalledCopies:
    def __init__(self, fs: WorkspaceFS, layout: ProjectLayout) -> None:
        self._fs = fs
        self._layout = layout
        self._installed = cache(self._list_installed)
        self._left_over = cache(self._find_left_over)

    def imports_for(self, task: Task, trace: Trace, only_runner: str | None) -> Imports:
        copies, first = list(self._node_copies(task)), list[str]()
        is_python = only_runner in (None, "pytest", "unittest")
        if not is_python or tool_of(task) in _WITHOUT_OUR_PYTHON:
            return Imports("", tuple(copies))
        folders = sorted({task.cwd, *(step.cwd for step in trace.leaves)})
        venvs = {virtual_environment(self._fs, f) for f in folders if f in self._folders} - {None}
        venvs |= self._named_environments(folders, trace)
        installed = {n: path for v in venvs if v for n, path in self._installed(v).items()}
        own_paths = _OWN_PATH.findall(trace.text)
        for package in sorted(self._packages, key=lambda each: each.project not in folders):
            if tool_of(task) == "python" and package.top == task.cwd:
                continue  # `python -m` looks there first.
            found = [installed[name] for name in sorted(package.names) if name in installed]
            copied = [
                InstalledCopy(path, package.project) for path in found if not path.endswith(".pth")
            ]
            from_here = posixpath.relpath(f"/{package.top}", f"/{task.cwd}")
            is_hidden = any(from_here not in re.split("[:/]", each) for each in own_paths)
            # An extension's source cannot be imported until it is built, and no module of the
            # project may take the place of a standard one.
            needs_build = package.project in self._compiled and bool(copied or not venvs)
            can_go_first = not needs_build and package.names.isdisjoint(sys.stdlib_module_names)
            if is_hidden or not can_go_first:
                copies += copied
            is_own = package.project in folders and package.top != package.project
            if can_go_first and (found or is_own):
                first.append(f'"$PWD"/{shlex.quote(from_here)}')
        script = f'export PYTHONPATH={":".join(first)}"${{PYTHONPATH:+:$PYTHONPATH}}"\n'
        doubts = (doubt for venv in sorted(filter(None, venvs)) for doubt in self._left_over(venv))
        return Imports(script if first else "", tuple(copies), tuple(doubts))

    def _find_left_over(self, venv: str) -> list[str]:
        """The modules of a copy that are still imported, though their source has gone."""
        layout, found = self._layout, []
        for project in sorted(each for each in self._projects if not layout.is_aside(each)):
            manifests = layout.text(project, *_PACKAGING)
            for module, path in self._recorded_modules(venv, manifests):
                is_mapped = module in _MAPPED.findall(manifests)
                is_gone = not (is_mapped or self._has_source(project, module))
                if is_gone and (importer := self._importer_of(module)):
                    found.append(
                        f"{importer} imports {module}, which is now only in the installed copy"
                        f" {path}. Correct the import, or install the project again."
                    )
        return found

    def _recorded_modules(self, venv: str, manifests: str) -> Iterator[tuple[str, str]]:
        """The top-level modules that were installed under the name in these manifests."""
        name = _PROJECT_NAME.search(manifests)
        if not name:
            return
        start = re.sub(r"[-_.]+", "_", name[1]).lower() + "-"
        for version in self._names_in(f"{venv}/lib"):
            for entry in self._names_in(site := f"{venv}/lib/{version}/site-packages"):
                if entry.lower().startswith(start) and entry.endswith(".dist-info"):
                    record = self._layout.text(f"{site}/{entry}", "RECORD")
                    for top in sorted(set(_RECORDED.findall(record))):
                        yield top.removesuffix(".py"), f"{site}/{top}"

    def _importer_of(self, module: str) -> str | None:
        statement = re.compile(
            rf"(?:^|[:;])[ \t]*+(?:from|import) ++{module}\b".encode(), re.MULTILINE
        )
        sources = sorted(path for path in self._layout.files if path.endswith(".py"))
        return next((p for p in sources if statement.search(self._layout.read(p) or b"")), None)

    def _has_source(self, project: str, module: str) -> bool:
        """Whether it is among the visible files, or in a usual place where it may be ignored."""
        visible = re.compile(rf"(?:^|/){module}(?:/.*)?\.py$")
        if any(visible.search(p) for p in self._layout.files if not TEST_FILES["python"].search(p)):
            return True
        places = (path_from(project, f"{top}/{module}") for top in (".", *_USUAL_TOPS))
        return any(
            self._layout.read(f"{place}.py") is not None
            or any(name.endswith(".py") for name in self._names_in(place))
            for place in places
        )

    def _named_environments(self, folders: Sequence[str], trace: Trace) -> set[str]:
        """The environments that a recipe names, as in `.venv311/bin/pytest`."""
        words = (word for step in trace.steps for word in step.words if "/bin/" in word)
        names = {word.rpartition("/bin/")[0] for word in words}
        places = {path_from(folder, name) for folder in folders for name in names}
        return {place for place in places if "pyvenv.cfg" in self._names_in(place)}

    @cached_property
    def _folders(self) -> set[str]:
        return paths.all_parents(self._layout.files)

    @cached_property
    def _projects(self) -> set[str]:
        return {folder for name in _PACKAGING for folder in self._layout.folders_with(name)}

    @cached_property
    def _packages(self) -> list[_Package]:
        found: dict[str, _Package] = {}
        top_level = cache(self._top_level)
        for project, inner in self._by_project((".py",)):
            if (match := top_level(project).match(inner)) and match[2] not in _NO_PACKAGES:
                top, name = paths.join(project, match[1]) if match[1] else project, match[2]
                if match[1] and f"{top}/__init__.py" in self._layout.files:
                    top, name = project, match[1]
                found.setdefault(top, _Package(project, top, set())).names.add(name.lower())
        return [found[top] for top in sorted(found)]

    def _top_level(self, project: str) -> re.Pattern[str]:
        declared = _DECLARED_TOP.findall(self._layout.text(project, *_PACKAGING))
        tops = {posixpath.normpath("".join(groups)) for groups in declared}.difference(_NO_PACKAGES)
        tops -= {t for t in tops if path_from(project, f"{t}/__init__.py") in self._layout.files}
        longest_first = sorted({*tops, *_USUAL_TOPS}, key=len, reverse=True)
        return re.compile(_TOP_LEVEL.format("|".join(map(re.escape, longest_first))))

    @cached_property
    def _compiled(self) -> set[str]:
        return {project for project, _ in self._by_project(_COMPILED)}

    def _by_project(self, suffixes: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """Each such file's nearest Python project, and its path from there."""
        for path in self._layout.files if self._projects else ():
            if path.endswith(suffixes):
                project = next(filter(self._projects.__contains__, paths.parents(path)), None)
                if project and not self._layout.is_aside(project):
                    yield project, paths.below(path, project)

    def _list_installed(self, venv: str) -> dict[str, str]:
        """By name, each package's folder or file; or its `.pth` file, which may lead anywhere."""
        found: dict[str, str] = {}
        for version in self._names_in(f"{venv}/lib"):
            for name in self._names_in(folder := f"{venv}/lib/{version}/site-packages"):
                if match := re.fullmatch(
                    r"(?:__editable__\.|_editable_impl_|_)?(\w+).*\.pth", name
                ):
                    found.setdefault(match[1].lower(), f"{folder}/{name}")
                elif match := re.fullmatch(r"(\w+)(?:\.py)?", name):
                    found[match[1].lower()] = f"{folder}/{name}"
        return found

    def _names_in(self, folder: str) -> list[str]:
        with suppress(OSError, JujuError), self._fs.folder(folder) as opened:
            return sorted(opened.entries())
        return []

    def _node_copies(self, task: Task) -> Iterator[InstalledCopy]:
        """The `file:` dependencies, which Yarn 1 and npm's `install-links` copy and do not link."""
        manifest = self._layout.document(task.cwd, "package.json") if tool_of(task) == "npm" else {}
        needed = {**table_at(manifest, "dependencies"), **table_at(manifest, "devDependencies")}
        for name, version in needed.items():
            if isinstance(version, str) and version.startswith("file:"):
                copy = paths.join(task.cwd, f"node_modules/{name}")
                yield InstalledCopy(copy, path_from(task.cwd, version.removeprefix("file:")))


def outdated(
    fs: WorkspaceFS, snapshot: TreeSnapshot, copies: Sequence[InstalledCopy]
) -> Iterator[str]:
    """A sentence for each copy whose source has been written since it was installed."""
    for copy in copies:
        with suppress(JujuError):
            if not (made := fs.peek(copy.path)) or made.kind is Kind.SYMLINK:
                continue
            for path in filter(_is_source, snapshot.files_in(copy.project)):
                if snapshot.stats[path].ctime_ns > made.ctime_ns:
                    yield (
                        f"Its tests may have run the installed copy {copy.path}, which is older"
                        f" than {path}. Install the project again, or as editable."
                    )
                    break


def _is_source(path: str) -> bool:
    is_test = TEST_FILES["python"].search(path) or _AMONG_TESTS.search(path)
    return not is_test and bool(language_of(path) or path.endswith(_COMPILED))
