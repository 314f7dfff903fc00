"""The tasks of .NET's solutions and test projects."""

import re
from typing import Final

from jujucore.project.manifests import Found, ProjectFolder, Task, as_argument

SOLUTIONS: Final = (".sln", ".slnx")
PROJECTS: Final = (".csproj", ".fsproj", ".vbproj")
#: In global.json, this chooses a `dotnet test` that has other options.
TESTING_PLATFORM: Final = b"Microsoft.Testing.Platform"

_FOR_TESTS: Final = re.compile(
    rb'<IsTestProject>\s*+true|"(?:Microsoft\.NET\.Test\.Sdk|xunit(?:\.v3)?"|nunit"|MSTest|TUnit")',
    re.IGNORECASE,
)


def solution(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    yield _test(place, name, raw, "--solution")
    yield place.task("dotnet:build", f"dotnet build {as_argument(name)}", raw)


def project(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    # Directory.Build.props may hold the references that mark it as a test project.
    if _FOR_TESTS.search(raw) or re.search(r"Tests?\.\w++$", name):
        yield _test(place, name, raw, "--project")


def _test(place: ProjectFolder, name: str, raw: bytes, option: str) -> Task:
    has_platform = any(TESTING_PLATFORM in up.read("global.json") for up in place.and_above())
    program = f"dotnet test {option}" if has_platform else "dotnet test"
    return place.task("dotnet:test", f"{program} {as_argument(name)}", raw)
