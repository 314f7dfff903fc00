"""The tasks that each kind of manifest offers. They are found by reading, and never by running."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from itertools import islice, product
from typing import Final

from jujucore.config.documents import check_keys, parse_json, parse_toml, table_at
from jujucore.project import cmake, dotnet, go, justfiles, maven, php, ruby
from jujucore.project.makefiles import makefile
from jujucore.project.manifests import Dependencies, Found, ProjectFolder, Task
from jujucore.project.python_tests import django

MAKEFILES: Final = ("GNUmakefile", "makefile", "Makefile")
_TOX_SECTION: Final = re.compile(rb"^\[(?:testenv:|(?:tool\.tox\.)?env\.)([\w-]+)\]", re.MULTILINE)
_TOX_LIST: Final = re.compile(
    rb"^env_?list[ \t]*=[ \t]*(\[[^\]]*\]|[^\n]*(?:\n[ \t][^\n]*)*)", re.MULTILINE
)
_MOST_TOX_ENVIRONMENTS: Final = 100
_INSTALLED: Final = ("node_modules", ".pnp.cjs")
_LOCK_FILES: Final = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


def _pyproject(place: ProjectFolder, name: str, raw: bytes) -> Found:
    document = parse_toml(raw)
    check_keys(document, "project", "tool")
    check_keys(table_at(document, "project"), "name", "version")
    yield place.manifest(
        name, table_at(document, "project") or table_at(document, "tool", "poetry")
    )
    if table_at(document, "tool", "tox") and not (place.has("tox.ini") or place.has("tox.toml")):
        yield from _tox_tasks(place, raw)


def _tox(place: ProjectFolder, name: str, raw: bytes) -> Found:
    # Many a tox.ini holds nothing but other tools' settings.
    if name.endswith(".toml") or re.search(rb"^\W*\[(?:tox|testenv)\b", raw, re.MULTILINE):
        yield place.manifest(name)
        yield from _tox_tasks(place, raw)


def _tox_tasks(place: ProjectFolder, raw: bytes) -> Iterator[Task]:
    yield place.task("tox:all", "tox", raw, joint=" --")
    listed = re.sub(r"#.*", "", b"\n".join(_TOX_LIST.findall(raw)).decode(errors="replace"))
    words = re.findall(r"(?:[\w.-]|\{[\w.,\s-]*\})+", listed)
    named = islice((env for word in words for env in _expand_factors(word)), _MOST_TOX_ENVIRONMENTS)
    for env in dict.fromkeys([*named, *map(bytes.decode, _TOX_SECTION.findall(raw))]):
        if env[:1].isalnum():
            yield place.task(f"tox:{env}", f"tox -e {env}", raw, joint=" --")


def _expand_factors(word: str) -> Iterator[str]:
    """`py{311,312}` is py311 and py312."""
    choices = (re.sub(r"\s", "", part).split(",") for part in re.split(r"[{}]", word))
    return map("".join, product(*choices))


def _setup_cfg(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    if re.search(rb"^\[tox:tox\]", raw, re.MULTILINE) and not place.has("tox.ini"):
        yield from _tox_tasks(place, raw)


def _package_json(place: ProjectFolder, name: str, raw: bytes) -> Found:
    document = parse_json(raw)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    check_keys(document, "name", "version", "scripts", "packageManager")
    yield place.manifest(name, document)
    manager, scripts = _package_manager(place), table_at(document, "scripts")
    needs_packages = table_at(document, "dependencies") or table_at(document, "devDependencies")
    if scripts and needs_packages:
        top = next((up for up in place.and_above() if any(map(up.has, _LOCK_FILES))), place)
        is_installed = any(up.has(each) for up in place.and_above() for each in _INSTALLED)
        yield Dependencies(top.path("node_modules"), ("npm",), f"{manager} install", is_installed)
    # One script may call any other, so each task's digest covers them all.
    source, joint = repr(scripts).encode(), " --" if manager == "npm" else ""
    for script in scripts:
        if isinstance(scripts[script], str) and script[:1] not in "-":
            names = [each for each in (f"pre{script}", script, f"post{script}") if each in scripts]
            shown = "".join(f"{each}: {scripts[each]}\n" for each in names)
            steps = tuple(str(scripts[each]) for each in names)
            command = f"{manager} run {shlex.quote(script)}"
            yield place.task(
                f"npm:{script}",
                command,
                source,
                shown=shown,
                joint=joint,
                steps=steps,
                main_step=names.index(script),
            )


def _package_manager(place: ProjectFolder) -> str:
    for each in place.and_above():
        named = re.search(
            rb'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)\b', each.read("package.json")
        )
        locks = (manager for lock, manager in _LOCK_FILES.items() if each.has(lock))
        if manager := named[1].decode() if named else next(locks, None):
            return manager
    return "npm"


def _cargo(place: ProjectFolder, name: str, raw: bytes) -> Found:
    document = parse_toml(raw)
    yield place.manifest(name, table_at(document, "package"))
    scope = " --workspace" if "workspace" in document else ""
    for verb in ("test", "build", "check"):
        yield place.task(f"cargo:{verb}", f"cargo {verb}{scope}", raw)


def _gradle(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    program = place.wrapper("gradlew") or "gradle"
    for verb in ("test", "build", "check"):
        # Its daemon would be ended with the job anyway.
        yield place.task(f"gradle:{verb}", f"{program} --no-daemon {verb}", raw)


def _makefile(place: ProjectFolder, name: str, raw: bytes) -> Found:
    """Make reads only the first that is there."""
    if name == next(filter(place.has, MAKEFILES), None):
        yield from makefile(place, name, raw)


def _only_named(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield place.manifest(name)


#: Of two that offer the same task, the first counts, as it does for their program.
READERS: Final[Mapping[str, Callable[[ProjectFolder, str, bytes], Found]]] = {
    "pyproject.toml": _pyproject,
    **dict.fromkeys(["tox.ini", "tox.toml"], _tox),
    "setup.cfg": _setup_cfg,
    "package.json": _package_json,
    "Cargo.toml": _cargo,
    "go.work": go.workspace,
    "go.mod": go.module,
    "pom.xml": maven.pom,
    "manage.py": django,
    "CMakeLists.txt": cmake.lists,
    "composer.json": php.composer,
    **dict.fromkeys(php.PHPUNIT_SETTINGS, php.phpunit_settings),
    **dict.fromkeys(["Gemfile", ".rspec", "spec/spec_helper.rb"], ruby.project),
    **dict.fromkeys(ruby.RAKEFILES, ruby.rakefile),
    **dict.fromkeys(
        ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"], _gradle
    ),
    **dict.fromkeys(MAKEFILES, _makefile),
    **dict.fromkeys(justfiles.NAMES, justfiles.justfile),
    "setup.py": _only_named,
}
#: The manifests that are known by the end of their names.
READERS_BY_SUFFIX: Final[Mapping[str, Callable[[ProjectFolder, str, bytes], Found]]] = {
    **dict.fromkeys(dotnet.SOLUTIONS, dotnet.solution),
    **dict.fromkeys(dotnet.PROJECTS, dotnet.project),
}
