"""The tasks that each kind of manifest offers. They are found by reading, and never by running."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final, TypeAlias

from jujucore.config.documents import parse_json, parse_toml
from jujucore.fs import Kind, paths
from jujucore.jobs.environment import virtual_environment
from jujucore.project.manifests import Manifest, Place, Task

Found: TypeAlias = Iterator[Manifest | Task]

_MAKE_RULE: Final = re.compile(rb"^([A-Za-z][\w. /-]*+)::?(?![:=])(?![^\n;]*=)", re.MULTILINE)
_JUST_RECIPE: Final = re.compile(rb"^@?([A-Za-z][\w-]*+)(?: [^\n:]*+)?:(?!=)", re.MULTILINE)
_MAKE_INCLUDE: Final = re.compile(rb"^[-s]?include +([^\n]+)", re.MULTILINE)
_TOX_SECTION: Final = re.compile(rb"^\[(?:testenv:|(?:tool\.tox\.)?env\.)([\w-]+)\]", re.MULTILINE)
_LOCK_FILES: Final = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_PYTEST_SIGNS: Final = ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
_MAY_NAME_PYTEST: Final = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini")
_REQUIREMENTS: Final = ("requirements.txt", "requirements-dev.txt")
_TEST_FILE: Final = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests)\.py")


def python_tests(place: Place) -> Iterator[Task]:
    settings = [place.read(name) for name in (*_MAY_NAME_PYTEST, *_REQUIREMENTS)]
    holders = {place.path("test"), place.path("tests")}
    walk = place.tree.walk(
        place.folder, enter=lambda f: any(paths.is_within(f, h) for h in holders)
    )
    found = (paths.below(path, place.folder) for path, kind in walk if kind is Kind.FILE)
    tests = sorted(filter(_TEST_FILE.fullmatch, found), key=lambda path: path.count("/"))
    wants_pytest = any(map(place.has, _PYTEST_SIGNS)) or any(b"pytest" in raw for raw in settings)
    if not (tests or wants_pytest):
        return
    python = "python" if virtual_environment(place.fs, place.folder) else "python3"
    samples = [place.read(path) for path in tests[:5]]
    if wants_pytest or not all(b"unittest" in raw and b"pytest" not in raw for raw in samples):
        options = [*settings[: len(_MAY_NAME_PYTEST)], *map(place.read, _PYTEST_SIGNS[:2])]
        yield place.task("python:pytest", f"{python} -m pytest", *options)
        return
    folder = tests[0].rpartition("/")[0]
    # Discovery from the top passes over a folder that is not a package.
    is_apart = folder and not place.has(f"{folder}/__init__.py")
    start = f" -s {shlex.quote(folder)}" if is_apart else ""
    yield place.task("python:unittest", f"{python} -m unittest discover{start}")


def _pyproject(place: Place, name: str, raw: bytes) -> Found:
    document = parse_toml(raw)
    yield place.manifest(name, _table(document, "project") or _table(document, "tool", "poetry"))
    if _table(document, "tool", "tox") and not (place.has("tox.ini") or place.has("tox.toml")):
        yield from _tox_tasks(place, raw)


def _tox(place: Place, name: str, raw: bytes) -> Found:
    # Many a tox.ini holds nothing but other tools' settings.
    if name.endswith(".toml") or re.search(rb"^\W*\[(?:tox|testenv)\b", raw, re.MULTILINE):
        yield place.manifest(name)
        yield from _tox_tasks(place, raw)


def _tox_tasks(place: Place, raw: bytes) -> Iterator[Task]:
    yield place.task("tox:all", "tox", raw, joint=" --")
    for env in dict.fromkeys(map(bytes.decode, _TOX_SECTION.findall(raw))):
        yield place.task(f"tox:{env}", f"tox -e {env}", raw, joint=" --")


def _package_json(place: Place, name: str, raw: bytes) -> Found:
    document = parse_json(raw)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    yield place.manifest(name, document)
    manager, scripts = _package_manager(place), _table(document, "scripts")
    for script in scripts:
        if isinstance(scripts[script], str) and script[:1] not in "-":
            steps = (step for step in (f"pre{script}", script, f"post{script}") if step in scripts)
            shown = "".join(f"{step}: {scripts[step]}\n" for step in steps)
            command, joint = f"{manager} run {shlex.quote(script)}", " --" * (manager == "npm")
            # One script may call any other.
            yield place.task(
                f"npm:{script}", command, repr(scripts).encode(), shown=shown, joint=joint
            )


def _package_manager(place: Place) -> str:
    for each in place.and_above():
        named = re.search(
            rb'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)\b', each.read("package.json")
        )
        locks = (manager for lock, manager in _LOCK_FILES.items() if each.has(lock))
        if manager := named[1].decode() if named else next(locks, None):
            return manager
    return "npm"


def _cargo(place: Place, name: str, raw: bytes) -> Found:
    document = parse_toml(raw)
    yield place.manifest(name, _table(document, "package"))
    scope = " --workspace" * ("workspace" in document)
    for verb in ("test", "build", "check"):
        yield place.task(f"cargo:{verb}", f"cargo {verb}{scope}", raw)


def _go(place: Place, name: str, raw: bytes) -> Found:
    module = re.search(r"^\W*module\s+(\S+)", raw.decode(errors="replace"), re.MULTILINE)
    yield place.manifest(name, {"name": module and module[1]})
    yield from (
        place.task(f"go:{verb}", f"go {verb} ./...", raw) for verb in ("test", "build", "vet")
    )


def _maven(place: Place, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    program = place.wrapper("mvnw") or "mvn"
    for phase in ("test", "package", "verify"):
        yield place.task(f"maven:{phase}", f"{program} --batch-mode {phase}", raw)


def _gradle(place: Place, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    program = place.wrapper("gradlew") or "gradle"
    for verb in ("test", "build", "check"):
        # Its daemon would be ended with the job anyway.
        yield place.task(f"gradle:{verb}", f"{program} --no-daemon {verb}", raw)


def _makefile(place: Place, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    named = b" ".join(_MAKE_INCLUDE.findall(raw)).decode(errors="replace").split()
    sources = [raw, *map(place.read, named[:20])]
    words = (word for text in sources for rule in _MAKE_RULE.findall(text) for word in rule.split())
    for target in dict.fromkeys(word for word in words if re.fullmatch(rb"[A-Za-z][\w-]*", word)):
        shown = _block(b"\n".join(sources), rb"(?:[\w-]+ )*%b[ :]" % target)
        yield place.task(
            f"make:{target.decode()}", f"make {target.decode()}", *sources, shown=shown
        )


def _justfile(place: Place, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    for recipe in dict.fromkeys(_JUST_RECIPE.findall(raw)):
        shown = _block(raw, rb"@?%b[ :]" % recipe)
        yield place.task(f"just:{recipe.decode()}", f"just {recipe.decode()}", raw, shown=shown)


def _only_named(place: Place, name: str, raw: bytes) -> Found:
    yield place.manifest(name)


def _block(text: bytes, start: bytes) -> str:
    """A line that begins so, and the indented ones after it."""
    found = re.search(rb"^%b[^\n]*(?:\n[ \t][^\n]*)*" % start, text, re.MULTILINE)
    return found[0].decode(errors="replace") + "\n" if found else ""


def _table(document: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


#: Of two that offer the same task, the first counts, as it does for their program.
READERS: Final[Mapping[str, Callable[[Place, str, bytes], Found]]] = {
    "pyproject.toml": _pyproject,
    **dict.fromkeys(["tox.ini", "tox.toml"], _tox),
    "package.json": _package_json,
    "Cargo.toml": _cargo,
    "go.mod": _go,
    "pom.xml": _maven,
    **dict.fromkeys(
        ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"], _gradle
    ),
    **dict.fromkeys(["GNUmakefile", "makefile", "Makefile"], _makefile),
    **dict.fromkeys(["justfile", "Justfile", ".justfile"], _justfile),
    **dict.fromkeys(["setup.py", "Gemfile", "CMakeLists.txt"], _only_named),
}
