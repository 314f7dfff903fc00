"""The tasks that run all of a project's Python tests, and the environment that they need."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

import attrs

from jujucore.fs import Kind, paths
from jujucore.fs.git.repository import Repository
from jujucore.fs.paths import ROOT
from jujucore.process.environment import VIRTUAL_ENVIRONMENTS, virtual_environment
from jujucore.project.manifests import Dependencies, Found, ProjectFolder, Task, as_argument

_MAY_NAME_PYTEST: Final = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini")
_PYTEST_SETTINGS: Final = ("pytest.ini", "pytest.toml")
#: A folder with one of these has a task of its own.
PYTHON_PROJECT: Final = (*_MAY_NAME_PYTEST, *_PYTEST_SETTINGS)
_PYTEST_SIGNS: Final = (*_PYTEST_SETTINGS, "conftest.py", "tests/conftest.py")
#: A folder with one of these has a task too, though the project above it may also run its tests.
REQUIREMENTS: Final = ("requirements.txt", "requirements-dev.txt")
#: What shows that pytest has been set up to run Django's tests.
PYTEST_FOR_DJANGO: Final = re.compile(r"pytest.django|DJANGO_SETTINGS_MODULE|--ds\b|django\.setup")
_INSTALLERS: Final = {"uv.lock": "uv sync", "pdm.lock": "pdm install"}
_DEEPEST: Final = 4
_FROM_SRC: Final = 'PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"'
_TEST_FILE: Final = re.compile(r"test_.*\.py|.*_test\.py|tests\.py")
_FOR_PYTEST: Final = re.compile(
    rb"^(?:[ \t]*(?:import|from) pytest\b|(?:async )?def test|class Test\w*(?:\((?:object)?\))?:)",
    re.MULTILINE,
)
_FOR_UNITTEST: Final = re.compile(
    rb"^[ \t]*(?:import [^\n]*\bunittest\b(?!\.mock)|from unittest import [^.]{0,200}TestCase)",
    re.MULTILINE,
)


def is_python_project(place: ProjectFolder) -> bool:
    """Requirements in a folder of tests belong to the project above it."""
    has_requirements = any(map(place.has, REQUIREMENTS)) and not _is_among_tests(place.folder)
    return has_requirements or _is_django(place) or any(map(place.has, PYTHON_PROJECT))


def _is_among_tests(path: str) -> bool:
    return not {"test", "tests"}.isdisjoint(path.split("/"))


def python_tests(place: ProjectFolder, *, is_named: bool = False) -> Iterator[Task]:
    """Django's own runner takes the place of this task, unless a caller has named it."""
    settings = [place.read(name) for name in (*_MAY_NAME_PYTEST, *REQUIREMENTS)]
    if _is_django(place) and not (is_named or _needs_pytest(place, settings)):
        return
    if not (any(map(place.has, _PYTEST_SIGNS)) or any(b"pytest" in raw for raw in settings)):
        tests = _tests(place)
        if not tests:
            return
        # pytest runs both kinds, and unittest passes over the other without a word.
        texts = tests.values()
        if any(map(_FOR_UNITTEST.search, texts)) and not any(map(_FOR_PYTEST.search, texts)):
            yield place.task("python:unittest", _unittest(place, sorted(tests)))
            return
    yield place.task(
        "python:pytest", f"{_python(place)} -m pytest", *map(place.read, PYTHON_PROJECT)
    )


def _needs_pytest(place: ProjectFolder, settings: Sequence[bytes]) -> bool:
    """Whether a Django project has set pytest up, or has tests that only pytest finds."""
    said = b"".join([*settings, *map(place.read, _PYTEST_SIGNS)]).decode(errors="replace")
    is_set_up = bool(PYTEST_FOR_DJANGO.search(said)) and (
        "pytest" in said or any(map(place.has, _PYTEST_SIGNS))
    )
    return is_set_up or any(map(_FOR_PYTEST.search, _tests(place).values()))


def django(place: ProjectFolder, name: str, raw: bytes) -> Found:
    if _is_django(place):
        # It would ask before it drops a test database that an earlier run has left.
        yield place.task("django:test", f"{_python(place)} manage.py test --noinput", raw)


def python_environment(place: ProjectFolder) -> Iterator[Dependencies]:
    """The virtual environment that the project has, or that its lock file or main checkout has."""
    found = virtual_environment(place.fs, place.folder)
    locked = next((command for lock, command in _INSTALLERS.items() if place.has(lock)), None)
    path = found or (place.path(".venv") if locked else _in_main_checkout(place))
    if path and paths.split(path)[0] == place.folder:
        name = paths.split(path)[1]
        wanted = next((f"-r {each}" for each in REQUIREMENTS if place.has(each)), "-e .")
        install = locked or f"python3 -m venv {name} && {name}/bin/pip install {wanted}"
        if place.has("poetry.lock"):
            install = "poetry install"
        yield Dependencies(path, ("python", "django"), install, bool(found))


def _in_main_checkout(place: ProjectFolder) -> str | None:
    """In a linked worktree, the environment that the main checkout has at this place."""
    if not (repository := Repository.around(place.fs.root)):
        return None
    own, shared = repository.folders
    main = shared.parent / place.fs.root.relative_to(repository.top)
    places = map(place.path, VIRTUAL_ENVIRONMENTS if own != shared else ())
    return next((path for path in places if os.path.exists(main / path / "pyvenv.cfg")), None)


def _is_django(place: ProjectFolder) -> bool:
    return place.has("manage.py") and b"django" in place.read("manage.py").lower()


def _python(place: ProjectFolder) -> str:
    """The Python command. Without an environment it adds src/, or tests would miss the source."""
    if virtual_environment(place.fs, place.folder):
        return "python"
    has_src = not place.has("src/__init__.py") and place.matching("src/*/__init__.py")
    return f"{_FROM_SRC} python3" if has_src else "python3"


def _tests(place: ProjectFolder) -> Mapping[str, bytes]:
    """The test files' contents, by their paths from `place`."""

    def enter(folder: str) -> bool:
        inner = paths.below(folder, place.folder)
        if _is_among_tests(inner):
            return True
        if _is_django(attrs.evolve(place, folder=folder)):
            return False
        is_near = inner.count("/") < _DEEPEST
        return is_near and not any(place.has(f"{inner}/{name}") for name in PYTHON_PROJECT)

    found = {}
    for path, kind in place.tree.walk(place.folder, enter=enter):
        if kind is Kind.FILE and _TEST_FILE.fullmatch(paths.split(path)[1]):
            raw = place.read(inner := paths.below(path, place.folder))
            # Elsewhere, a name such as load_test.py may be a script's.
            is_placed = "/" not in inner or _is_among_tests(inner)
            if is_placed or _FOR_UNITTEST.search(raw) or _FOR_PYTEST.search(raw):
                found[inner] = raw
    return found


def _unittest(place: ProjectFolder, tests: Sequence[str]) -> str:
    """The command for unittest, whose discovery takes one pattern and enters only packages."""

    def discovery(test: str) -> str:
        folder = _import_root(place, test)
        start = "" if folder == ROOT else f" -s {as_argument(folder)}"
        pattern = "" if paths.split(test)[1].startswith("test") else " -p '*_test.py'"
        return f"{_python(place)} -m unittest discover{start}{pattern}"

    runs = list(dict.fromkeys(map(discovery, tests)))
    if len(runs) == 1:
        return runs[0]
    # A process each, as two folders may have modules of one name. All get the task's arguments.
    steps = "".join(f'{run} "$@" || failed=1; ' for run in runs)
    return f"all() {{ failed=0; {steps}return $failed; }}; all"


def _import_root(place: ProjectFolder, test: str) -> str:
    return next((up for up in paths.parents(test) if not place.has(f"{up}/__init__.py")), ROOT)
