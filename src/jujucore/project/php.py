"""Composer's scripts, and the task that runs a project's PHPUnit or Pest."""

import re
import shlex
from typing import Final

from jujucore.config.documents import parse_json, table_at
from jujucore.project.manifests import Dependencies, Found, ProjectFolder, Task

PHPUNIT_SETTINGS: Final = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")

# The packages that bring a runner, and its program.
_RUNNERS: Final = {"pestphp/pest": "pest", "phpunit/phpunit": "phpunit"}
_EVENT: Final = re.compile(r"(?:pre|post)-|-|$")


def composer(place: ProjectFolder, name: str, raw: bytes) -> Found:
    document = parse_json(raw)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    yield place.manifest(name, document)
    packages = {*table_at(document, "require"), *table_at(document, "require-dev")}
    settings, scripts = table_at(document, "config"), table_at(document, "scripts")
    vendor = str(settings.get("vendor-dir", "vendor"))
    # A name with no slash is PHP itself or one of its extensions.
    if vendor == "vendor" and any("/" in package for package in packages):
        is_installed = place.has("vendor/autoload.php")
        yield Dependencies(
            place.path(vendor), ("composer", "php"), "composer install", is_installed
        )
    source = repr(scripts).encode()
    for script, value in scripts.items():
        if not _EVENT.match(script):
            yield _script(place, script, value if isinstance(value, list) else [value], source)
    folder = str(settings.get("bin-dir", f"{vendor}/bin"))
    runner = next((program for package, program in _RUNNERS.items() if package in packages), None)
    has_settings = any(map(place.has, PHPUNIT_SETTINGS))
    if runner and (has_settings or place.has("tests")):
        program = shlex.quote(f"{folder}/{runner}")
        command = program if has_settings else f"{program} tests"
        yield place.task("php:phpunit", command, *map(place.read, PHPUNIT_SETTINGS))


def phpunit_settings(place: ProjectFolder, name: str, raw: bytes) -> Found:
    """A project that does not require PHPUnit itself uses the nearest one."""
    yield place.task("php:phpunit", place.wrapper("vendor/bin/phpunit") or "phpunit", raw)


def _script(place: ProjectFolder, name: str, lines: list[object], source: bytes) -> Task:
    # Another name may be one of Composer's own commands.
    command = "composer test" if name == "test" else f"composer run-script {shlex.quote(name)}"
    steps = tuple(_as_shell(str(line)) for line in lines)
    return place.task(
        f"composer:{name}",
        command,
        source,
        shown="".join(f"{name}: {line}\n" for line in lines),
        joint=" --",
        steps=steps,
        main_step=0 if len(steps) == 1 else None,
    )


def _as_shell(line: str) -> str:
    """`@php` and `@composer` are those programs, and any other `@name` is a script."""
    return re.sub(r"^@", "composer ", re.sub(r"^@(?=(?:php|composer) )", "", line))
