"""The tasks of Maven's projects and modules."""

import posixpath
import re
import shlex
from typing import Final

from jujucore.fs import paths
from jujucore.project.manifests import Found, ProjectFolder

_ARTIFACT: Final = re.compile(r"<artifactId>\s*+([^<\s]++)")


def pom(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield place.manifest(name)
    program, top = place.wrapper("mvnw") or "mvn", place
    for up in place.above():
        listed = modules_in(up.read(name).decode(errors="replace"), up.folder)
        top = up if top.folder in listed else top
    scope = ""
    # A module finds its siblings only in a build that starts at the top.
    if top is not place:
        way_up = posixpath.relpath(f"/{top.path(name)}", f"/{place.folder}")
        modules = ",".join(paths.below(each, top.folder) for each in _with_modules(place))
        scope = f" -f {way_up} -pl {shlex.quote(modules)} -am"
    for phase in ("test", "package", "verify"):
        yield place.task(f"maven:{phase}", f"{program} --batch-mode{scope} {phase}", raw)


def modules_in(text: str, folder: str) -> list[str]:
    """The folders of a POM's modules. A profile's are left out, as it may not be active."""
    text = re.sub(r"(?s)<!--.*?-->|<profiles>.*?</profiles>", "", text)
    named = re.findall(r"<module>\s*+([^<\s]++)", text)
    return [paths.path_from(folder, each.removesuffix("/pom.xml")) for each in named]


def artifacts_in(text: str) -> tuple[str | None, set[str]]:
    """A POM's own artifact, and those that it is certain to depend on."""
    others = "profiles|dependencyManagement|exclusions|build|parent|reporting"
    text = re.sub(rf"(?s)<!--.*?-->|<({others})>.*?</\1>", "", text)
    needed = "".join(re.findall(r"(?s)<dependencies>.*?</dependencies>", text))
    own = _ARTIFACT.search(text.replace(needed, ""))
    return own[1] if own else None, set(_ARTIFACT.findall(needed))


def _with_modules(place: ProjectFolder) -> list[str]:
    """This module and those inside it, which Maven 3 does not select along with it."""
    found = [place.folder]
    for folder in found:
        text = ProjectFolder(place.fs, place.tree, folder).read("pom.xml").decode(errors="replace")
        inside = (each for each in modules_in(text, folder) if paths.is_within(each, folder))
        found += [each for each in dict.fromkeys(inside) if each not in found]
    return found
