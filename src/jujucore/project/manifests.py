"""Manifests and tasks, and the folder that they are read from."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Final, TypeAlias

import attrs

from jujucore.config.documents import text_of
from jujucore.errors import JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.globs import Glob
from jujucore.fs.paths import ROOT
from jujucore.ids import digest_of, hash_of
from jujucore.messages import clipped, well_formed
from jujucore.tree import Tree
from jujucore.wire import OFF_WIRE

#: The most files that one manifest may include.
MOST_SOURCES: Final = 200
#: In a task's steps, it stands for text that only running the task would give.
UNKNOWN: Final = "\0"


@attrs.frozen
class ProjectManifest:
    path: str
    name: str | None = None
    version: str | None = None


@attrs.frozen
class Task:
    #: Such as `npm:test`, or `npm:test@packages/web` in a sub-project.
    task_id: str
    command: str
    #: Changes with the command, and with the text that defines what it does.
    recipe_digest: str
    cwd: str = ROOT
    #: The part of that text which a person would want to see.
    definition: Annotated[str, OFF_WIRE] = ""
    #: What the program needs before arguments that it is to pass on.
    joint: Annotated[str, OFF_WIRE] = ""
    #: The shell commands that its recipe runs, as far as reading tells. None if it has no recipe.
    steps: Annotated[tuple[str, ...] | None, OFF_WIRE] = None
    #: Which of the steps gets the arguments, if its program passes them on to one.
    main_step: Annotated[int | None, OFF_WIRE] = None
    #: The arguments that a caller has added.
    args: Annotated[tuple[str, ...], OFF_WIRE] = ()

    def command_with(self, args: Sequence[str] = ()) -> str:
        words = [*self.args, *args]
        return f"{self.command}{self.joint} {shlex.join(words)}" if words else self.command

    def steps_with_args(self) -> tuple[str, ...]:
        if self.steps is None:
            return (self.command_with(),)
        added = f" {shlex.join(self.args)}" if self.args else ""
        return tuple(s + added if n == self.main_step else s for n, s in enumerate(self.steps))


@attrs.frozen
class Dependencies:
    """A folder of installed packages, which git does not bring along."""

    path: str
    #: The kinds of task that need it, such as `npm`.
    tools: tuple[str, ...]
    #: The command that installs it, in the folder that holds it.
    install: str
    is_installed: bool

    @property
    def advice(self) -> str:
        """What to tell someone whose folder lacks it."""
        folder = paths.split(self.path)[0]
        where = "" if folder == ROOT else f" in {folder}"
        return f"There is no {self.path}, so tasks may need `{self.install}`{where} first."


#: What a manifest's reader gives. A text is a warning.
Found: TypeAlias = Iterator[ProjectManifest | Task | Dependencies | str]


def fingerprint(sources: Mapping[str, bytes]) -> bytes:
    """One hash of all the sources, so that each of many tasks need not hash them again."""
    return digest_of([hash_of(source) for source in sources.values()]).encode()


@attrs.frozen
class ProjectFolder:
    """The root, or a sub-project."""

    fs: WorkspaceFS
    tree: Tree
    folder: str

    def path(self, name: str) -> str:
        return paths.join(self.folder, name)

    def has(self, name: str) -> bool:
        return self.fs.peek(self.path(name)) is not None

    def read(self, name: str) -> bytes:
        """A file as UTF-8, going by its BOM. It is empty if no such file may be read."""
        raw = b""
        with suppress(JujuError, OSError, ValueError):
            at = self.fs.locate(posixpath.normpath(self.path(name)))
            raw = self.fs.read_optional(at.path) or b""
            return text_of(raw).encode()
        return raw

    def matching(self, pattern: str) -> list[str]:
        """The names that a pattern stands for. One without wildcards stands for itself."""
        pattern = posixpath.normpath(pattern)
        wildcard = next((at for at, character in enumerate(pattern) if character in "*?["), None)
        if wildcard is None:
            return [pattern]
        lead = pattern[: pattern.rfind("/", 0, wildcard) + 1]
        with suppress(JujuError):
            folder = self.fs.existing(posixpath.normpath(self.path(lead))).path
            glob, depth = Glob(pattern[len(lead) :]), pattern.count("/", len(lead))
            walk = self.tree.walk(
                folder,
                include_ignored=True,
                enter=lambda inner: paths.below(inner, folder).count("/") < depth,
            )
            names = (paths.below(path, folder) for path, _ in walk)
            return [lead + name for name in names if glob.matches(name)]
        return []

    def and_above(self) -> Iterator["ProjectFolder"]:
        return (attrs.evolve(self, folder=up) for up in (self.folder, *paths.parents(self.folder)))

    def above(self) -> Iterator["ProjectFolder"]:
        return islice(self.and_above(), 1, None)

    def wrapper(self, name: str) -> str | None:
        """The nearest such script, as a path from here."""
        steps = (n for n, place in enumerate(self.and_above()) if place.has(name))
        return next((("../" * n or "./") + name for n in steps), None)

    def manifest(self, name: str, table: Mapping[str, Any] | None = None) -> ProjectManifest:
        values = ((table or {}).get(key) for key in ("name", "version"))
        texts = (clipped(value, 200) if isinstance(value, str) else None for value in values)
        return ProjectManifest(self.path(name), *texts)

    def task(
        self,
        name: str,
        command: str,
        *sources: bytes,
        shown: str = "",
        joint: str = "",
        steps: tuple[str, ...] | None = None,
        main_step: int | None = None,
    ) -> Task:
        task_id = well_formed(name if self.folder == ROOT else f"{name}@{self.folder}")
        digest = digest_of([command, self.folder, [hash_of(source) for source in sources]])
        return Task(task_id, command, digest, self.folder, shown, joint, steps, main_step)


def as_argument(path: str) -> str:
    """A path for a command line, where it must not pass for an option or a file of options."""
    return shlex.quote(f"./{path}" if path.startswith(("-", "@")) else path)
