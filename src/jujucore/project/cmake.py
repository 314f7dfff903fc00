"""The tasks of a CMake project."""

import re
from typing import Final

from jujucore.project.manifests import Found, ProjectFolder

_HAS_TESTS: Final = re.compile(
    rb"^[^#\n]*?\b(?:(?:enable_testing|add_test|(?:gtest|catch|doctest)_discover_tests)\s*+\(|include\s*+\(\s*+CTest)",
    re.IGNORECASE | re.MULTILINE,
)


def lists(place: ProjectFolder, name: str, raw: bytes) -> Found:
    # One further down is a part of the project, and cannot be configured alone.
    if any(up.has(name) for up in place.above()):
        return
    yield place.manifest(name)
    is_ours = place.has("build/CMakeCache.txt") or place.read("build/.gitignore") == b"*\n"
    folder = "build" if is_ours or not place.has("build") else "cmake-build"
    # Unless it is ignored, what is built would count as changed source.
    build = (
        f"mkdir -p {folder} && (test -e {folder}/.gitignore || echo '*' >{folder}/.gitignore)"
        f" && cmake -S . -B {folder} && cmake --build {folder} --parallel 4"
    )
    yield place.task("cmake:build", build, raw)
    below = (place.read(f"{each}/{name}") for each in ("test", "tests"))
    if any(map(_HAS_TESTS.search, (raw, *below))):
        yield place.task(
            "cmake:test", f"{build} && ctest --test-dir {folder} --output-on-failure", raw
        )
