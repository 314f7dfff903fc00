"""The tasks of Rake, RSpec and Rails."""

import re
from typing import Final

from jujucore.project.manifests import Found, ProjectFolder

RAKEFILES: Final = ("Rakefile", "rakefile", "Rakefile.rb")

# Tasks are read only where they stand at the top level, since a namespace changes their names.
_TASK: Final = re.compile(r"""^task[ (]++[:"']?(\w[\w:-]*?)["']?(?::?\s|[,)]|$)""", re.MULTILINE)
_TEST_TASK: Final = re.compile(
    r"""^[ ]{0,2}(?:\w++::)*(TestTask|RakeTask)\.(?:new|create)\b[ (]*+"""
    r"""(?:[:"'](\w++)|(\w++):)?(.*)""",
    re.MULTILINE,
)
_NAMESPACE: Final = re.compile(r"^namespace\b.*+(?:\n(?!end\b).*+)*+", re.MULTILINE)


def project(place: ProjectFolder, name: str, raw: bytes) -> Found:
    if name in ("Gemfile", *RAKEFILES):
        yield place.manifest(name)
    if place.has(".rspec") or (place.has("spec") and _has_rspec(place)):
        yield place.task("ruby:rspec", f"{_bundler(place)}rspec", place.read(".rspec"))
    if place.has("bin/rails") and place.has("test/test_helper.rb"):
        yield place.task("rails:test", "bin/rails test")


def rakefile(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield from project(place, name, raw)
    text = _NAMESPACE.sub("", raw.decode(errors="replace").replace("\r\n", "\n"))
    steps: dict[str, tuple[str, ...] | None] = dict.fromkeys(_TASK.findall(text))
    if "Hoe.spec" in text and place.has("test"):
        steps["test"] = None
    for found in _TEST_TASK.finditer(text):
        if found[1] == "TestTask":
            steps[found[2] or found[3] or "test"] = None
        elif "RSpec::" in found[0]:
            has_settings = re.search(r"\bdo\b|\{", found[4])
            steps[found[2] or found[3] or "spec"] = None if has_settings else ("rspec",)
    for task, recipe in steps.items():
        yield place.task(f"rake:{task}", f"{_bundler(place)}rake {task}", raw, steps=recipe)


def _has_rspec(place: ProjectFolder) -> bool:
    """Minitest's specs have the same names, and RSpec would find nothing in them."""
    texts = map(place.read, ("Gemfile", "spec/spec_helper.rb", *RAKEFILES))
    said = b"".join(texts).lower()
    return b"rspec" in said or (
        b"minitest" not in said and bool(place.matching("spec/**/*_spec.rb"))
    )


def _bundler(place: ProjectFolder) -> str:
    return "bundle exec " if any(up.has("Gemfile") for up in place.and_above()) else ""
