"""A Makefile's targets. Functions and conditions are not evaluated."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from jujucore.project.languages import language_of
from jujucore.project.manifests import (
    MOST_SOURCES,
    UNKNOWN,
    ProjectFolder,
    ProjectManifest,
    Task,
    fingerprint,
)

_LINE: Final = re.compile(r"(?:\\\n|[^\n])+")
_COMMENT: Final = re.compile(r"(?<!\\)#.*")
_DEFINE: Final = re.compile(r"(?:(?:export|override|private)\s+)*define\s+[^\s:=]")
_CONDITION: Final = re.compile(r"(?:ifn?eq|ifn?def|else|endif)(?:[\s(]|$)")
_INCLUDE: Final = re.compile(r"[-s]?include\s+([^:=\s].*)")
_ASSIGNMENT: Final = re.compile(r"(?:(?:export|override)\s+)*([^\s:=?+!]+)\s*(:*|[?+!])=\s*(.*)")
_RULE: Final = re.compile(r"([^:=]+?)&?::?([^;]*)")
_REFERENCE: Final = re.compile(r"\$[({](wildcard )?([^(){}]*)[)}]")
_TARGET: Final = re.compile(r"[^\W_][\w./+-]*")
_RUNNER_VARIABLES: Final = ("PYTEST_ADDOPTS", "PYTHONPATH", "GOFLAGS")
_LONGEST_VALUE: Final = 10_000
_DEEPEST_REFERENCE: Final = 8
# fmt: off
_FILE_SUFFIXES: Final = frozenset({
    "a", "bin", "class", "d", "dll", "dylib", "elf", "exe", "gz", "jar", "json", "lock", "md", "mk",
    "o", "obj", "out", "pdf", "png", "so", "stamp", "svg", "tar", "txt", "xml", "yaml", "yml",
    "zip",
})
# fmt: on


def makefile(place: ProjectFolder, name: str, raw: bytes) -> Iterator[ProjectManifest | Task]:
    yield place.manifest(name)
    parser = _MakefileParser(place)
    parser.parse(name, raw)
    whole = fingerprint(parser.sources)
    for target in parser.targets:
        is_file = language_of(target) or posixpath.splitext(target)[1][1:] in _FILE_SUFFIXES
        if _TARGET.fullmatch(target) and (target in parser.phony or not is_file):
            shown = "".join(parser.definitions[target])
            steps = parser.steps(target)
            yield place.task(f"make:{target}", f"make {target}", whole, shown=shown, steps=steps)


class _MakefileParser:
    def __init__(self, place: ProjectFolder) -> None:
        self.sources: dict[str, bytes] = {}
        self.targets: dict[str, None] = {}
        self.phony: set[str] = set()
        self.definitions: defaultdict[str, list[str]] = defaultdict(list)
        self._place = place
        self._variables = {"CURDIR": ".", "MAKE": "make"}
        #: For each target, its lines, and whether each stands inside a condition.
        self._recipes: defaultdict[str, list[tuple[str, bool]]] = defaultdict(list)
        self._conditions = 0

    def parse(self, name: str, raw: bytes) -> None:
        self.sources[name] = raw
        current: list[str] = []
        for line, plain in _lines(raw):
            if line.startswith("\t"):
                self._add_step(current, plain)
            elif _CONDITION.match(plain):
                self._conditions += plain.startswith("if") - plain.startswith("endif")
            else:
                current = self._statement(plain)
            for target in current:
                self.definitions[target].append(f"{line}\n")

    def steps(self, target: str) -> tuple[str, ...]:
        # Make runs nothing for a target that is also a file or a folder, and is up to date.
        may_be_skipped = target not in self.phony and self._place.has(target)
        steps = []
        for line, is_conditional in self._recipes[target]:
            command = self._expanded(line, unset="").lstrip("@+- ")
            steps.append(f"if {command}" if is_conditional or may_be_skipped else command)
        # Make passes on its own value of any variable that it has inherited.
        changed = (name for name in _RUNNER_VARIABLES if name in self._variables)
        exports = (f"export {name}={shlex.quote(self._variables[name])}" for name in changed)
        return (*exports, *steps) if steps else ()

    def _add_step(self, targets: list[str], line: str) -> None:
        for target in targets if line.strip() else ():
            self._recipes[target].append((line, self._conditions > 0))

    def _statement(self, plain: str) -> list[str]:
        """Parse a line that is not part of a recipe, and return the targets that it names."""
        if assignment := _ASSIGNMENT.match(plain):
            name, operator, value = assignment.groups()
            old = self._variables.get(name, "")
            values = {"+": f"{old} {value}", "?": old or value, "!": UNKNOWN}
            self._variables[name] = values.get(operator, value)[:_LONGEST_VALUE]
        elif include := _INCLUDE.match(plain):
            for pattern in self._expanded(include[1]).split():
                for name in self._place.matching(pattern):
                    if name not in self.sources and len(self.sources) < MOST_SOURCES:
                        self.parse(name, self._place.read(name))
        elif (rule := _RULE.match(self._expanded(plain))) and not plain.startswith("vpath "):
            names = rule[1].split()
            if "=" not in rule[2]:
                self.targets |= dict.fromkeys(names)
                self.phony.update(rule[2].split() if ".PHONY" in names else ())
                self._add_step(names, rule[2].strip() and f"make {rule[2].replace('|', '')}")
                self._add_step(names, plain.partition(";")[2])
            return names
        return []

    def _expanded(self, text: str, unset: str = UNKNOWN) -> str:
        def value(found: re.Match[str]) -> str:
            missing = unset if found[2].isidentifier() else UNKNOWN
            return found[2] if found[1] else self._variables.get(found[2], missing)

        for _ in range(_DEEPEST_REFERENCE):
            text = _REFERENCE.sub(value, text[:_LONGEST_VALUE])
        # What is left of a reference may hold any words.
        return re.sub(r"\$[({].*[)}]", UNKNOWN, text[:_LONGEST_VALUE])


def _lines(raw: bytes) -> Iterator[tuple[str, str]]:
    """Each line as written, and joined without its comment. Lines in a `define` are skipped."""
    depth = 0
    for line in _LINE.findall(raw.decode(errors="replace").replace("\r\n", "\n")):
        plain = _COMMENT.sub("", line.replace("\\\n", " ")).strip()
        is_recipe = line.startswith("\t")
        if _DEFINE.match(plain) and not is_recipe:
            depth += 1
        elif depth:
            depth -= plain == "endef" and not is_recipe
        elif plain or (is_recipe and line.strip()):
            yield line, plain
