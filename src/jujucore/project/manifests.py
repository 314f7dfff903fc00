"""The manifests at a project's root, and the tasks that they offer."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final, TypeAlias

import attrs

from jujucore.config.documents import parse_json, parse_toml
from jujucore.fs import Kind, Tree, WorkspaceFS
from jujucore.jobs.environment import virtual_environment
from jujucore.marks import digest_of, hash_of
from jujucore.spelling import clipped

_MAKE_TARGET: Final = re.compile(rb"^([A-Za-z][\w-]*) *:(?![:=])", re.MULTILINE)
_PACKAGE_MANAGERS: Final = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PYTEST_SIGNS: Final = ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
_MAY_NAME_PYTEST: Final = (
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "requirements.txt",
    "requirements-dev.txt",
)
_TEST_FILE: Final = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests)\.py")


@attrs.frozen
class Manifest:
    path: str
    name: str | None = None
    version: str | None = None


@attrs.frozen
class Task:
    task_id: str
    command: str
    #: Changes with the command, and with the text that defines what it does.
    recipe_digest: str


_Found: TypeAlias = Iterator[Manifest | Task]


def discover(fs: WorkspaceFS, tree: Tree) -> tuple[list[Manifest], list[Task], list[str]]:
    """The manifests, the tasks, and a warning for each manifest that cannot be understood."""
    own = fs.narrowing.hints.tasks
    found: list[Manifest | Task] = [_task(f"project:{name}", line) for name, line in own.items()]
    found += _python_tests(fs, tree)
    warnings = []
    for path, read in _READERS.items():
        if (raw := fs.read_optional(path)) is not None:
            try:
                found += list(read(fs, path, raw))
            except ValueError as error:
                warnings.append(f"{path} could not be understood: {error}.")
    manifests = [each for each in found if isinstance(each, Manifest)]
    return manifests, [each for each in found if isinstance(each, Task)], warnings


def _pyproject(fs: WorkspaceFS, path: str, raw: bytes) -> _Found:
    document = parse_toml(raw)
    yield _named(path, _table(document, "project") or _table(document, "tool", "poetry"))


def _package_json(fs: WorkspaceFS, path: str, raw: bytes) -> _Found:
    document = parse_json(raw)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    yield _named(path, document)
    manager = next((name for lock, name in _PACKAGE_MANAGERS.items() if fs.peek(lock)), "npm")
    scripts = _table(document, "scripts")
    for name, script in scripts.items():
        if isinstance(script, str) and not name.startswith("-"):
            steps = [scripts.get(f"pre{name}"), script, scripts.get(f"post{name}")]
            yield _task(f"npm:{name}", f"{manager} run {shlex.quote(name)}", steps)


def _cargo(fs: WorkspaceFS, path: str, raw: bytes) -> _Found:
    yield _named(path, _table(parse_toml(raw), "package"))
    yield from (_task(f"cargo:{verb}", f"cargo {verb}", hash_of(raw)) for verb in ("test", "build"))


def _go(fs: WorkspaceFS, path: str, raw: bytes) -> _Found:
    module = re.search(r"^\W*module\s+(\S+)", raw.decode(errors="replace"), re.MULTILINE)
    yield _named(path, {"name": module and module[1]})
    yield from (_task(f"go:{verb}", f"go {verb} ./...", hash_of(raw)) for verb in ("test", "build"))


def _makefile(fs: WorkspaceFS, path: str, raw: bytes) -> _Found:
    yield Manifest(path)
    for target in dict.fromkeys(name.decode() for name in _MAKE_TARGET.findall(raw)):
        yield _task(f"make:{target}", f"make {target}", hash_of(raw))


def _only_named(fs: WorkspaceFS, path: str, raw: bytes) -> _Found:
    yield Manifest(path)


_READERS: Final[Mapping[str, Callable[[WorkspaceFS, str, bytes], _Found]]] = {
    "pyproject.toml": _pyproject,
    "package.json": _package_json,
    "Cargo.toml": _cargo,
    "go.mod": _go,
    "Makefile": _makefile,
    **dict.fromkeys(
        ["setup.py", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "CMakeLists.txt"],
        _only_named,
    ),
}


def _python_tests(fs: WorkspaceFS, tree: Tree) -> Iterator[Task]:
    settings = [fs.read_optional(path) or b"" for path in _MAY_NAME_PYTEST]
    walk = tree.walk(enter=lambda folder: folder in ("test", "tests"))
    tests = [path for path, kind in walk if kind is Kind.FILE and _TEST_FILE.fullmatch(path)]
    wants_pytest = any(map(fs.peek, _PYTEST_SIGNS)) or any(b"pytest" in raw for raw in settings)
    if not (tests or wants_pytest):
        return
    python = "python" if virtual_environment(fs) else "python3"
    samples = [fs.read_optional(path) or b"" for path in tests[:5]]
    if wants_pytest or not all(b"unittest" in raw and b"pytest" not in raw for raw in samples):
        yield _task("python:pytest", f"{python} -m pytest", [hash_of(raw) for raw in settings])
        return
    folder = tests[0].rpartition("/")[0]
    # Discovery from the root passes over a folder that is not a package.
    start = f" -s {folder}" if folder and not fs.peek(f"{folder}/__init__.py") else ""
    yield _task("python:unittest", f"{python} -m unittest discover{start}")


def _task(task_id: str, command: str, definition: object = None) -> Task:
    return Task(clipped(task_id, 200), clipped(command, 1000), digest_of([command, definition]))


def _named(path: str, table: Mapping[str, Any]) -> Manifest:
    values = (table.get("name"), table.get("version"))
    return Manifest(path, *(clipped(v, 200) if isinstance(v, str) else None for v in values))


def _table(document: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}
