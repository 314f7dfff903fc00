"""The workspace as it would be after the changes so far. It reads the disk and never writes."""

from collections.abc import Iterator

import attrs

from jujucore.changes.steps import Draft, Node, Source, Step, names_in, read_content, snapshot
from jujucore.changes.text_edits import TextEditor
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, Located, WorkspaceFS, paths
from jujucore.fs.editorconfig import Charsets
from jujucore.fs.paths import ROOT
from jujucore.fs.workspace_fs import is_a_folder
from jujucore.marks import hash_of


@attrs.frozen
class Lifted:
    """Something taken from its path, to be put down at another."""

    node: Node
    #: Where it is on disk.
    origin: str


class Overlay:
    """Paths are as the disk spells them: `locate` gives one for a caller's."""

    def __init__(self, fs: WorkspaceFS, *, absolute_ok: bool) -> None:
        self.fs = fs
        self.warnings: list[str] = []
        self.editor = TextEditor(Charsets(fs), fs.limits, self.warnings)
        self._absolute_ok = absolute_ok
        self._before: dict[str, Node | None] = {}
        self._after: dict[str, Node | None] = {}
        self._children: dict[str, set[str]] = {}
        self._moved_from: dict[str, str] = {}
        self._encodings: dict[str, str | None] = {}
        self._contents: dict[str, bytes] = {}
        self._bytes_kept = 0
        self._bytes_new = 0

    def draft(self) -> Draft:
        steps, unchanged = [], {}
        for path, after in self._after.items():
            before = self._before[path]
            if before != after and not (before and after and before.is_folder and after.is_folder):
                steps.append(
                    Step(path, before, after, self._source(path), self._encodings.get(path))
                )
            elif after and not after.is_folder:
                unchanged[path] = after.hash
        needed = {step.after.hash for step in steps if step.after}
        contents = {key: content for key, content in self._contents.items() if key in needed}
        if not steps:
            self.warnings.append("Nothing changes: the workspace is already as asked.")
        warnings = tuple(dict.fromkeys(self.warnings))
        return Draft(tuple(steps), Source.DIRECT, contents, warnings, unchanged)

    def relative(self, typed: str) -> str:
        return self.fs.relative(typed) if self._absolute_ok else typed

    def locate(self, typed: str, *, write: bool = True) -> str:
        return self._noted(self.fs.locate(self.relative(typed), write=write))

    def locate_destination(self, typed: str, source: str) -> str:
        """Another letter case or Unicode form of the source's own name means that spelling."""
        located = self.fs.locate(self.relative(typed), write=True)
        if located.path != source:
            return self._noted(located)
        name = paths.split(paths.normalize(self.relative(typed), self.fs.limits))[1]
        respelled = paths.join(paths.split(source)[0], name)
        self.fs.rules.check(respelled, write=True)
        return respelled

    def node(self, path: str) -> Node | None:
        if path == ROOT:
            return Node(Kind.DIRECTORY)
        return self._after[path] if path in self._after else self.on_disk(path)

    def on_disk(self, path: str) -> Node | None:
        if path not in self._before:
            self._before[path] = snapshot(self.fs, path)
        return self._before[path]

    def existing(self, path: str) -> Node:
        if node := self.node(path):
            return node
        raise self.fs.not_found(path)

    def held_by(self, folder: str) -> list[str]:
        was = self.on_disk(folder)
        held = {*(names_in(self.fs, folder) if was and was.is_folder else ())}
        held |= self._children.get(folder, set())
        return sorted(path for path in held if self._after.get(path, True))

    def written_files(self) -> Iterator[str]:
        return (path for path, node in self._after.items() if node and node.kind is Kind.FILE)

    def existing_file(self, path: str) -> Node:
        node = self.existing(path)
        if node.is_folder:
            raise is_a_folder(path)
        if node.kind is Kind.SYMLINK:
            raise paths.denied(path, paths.Denial.SYMLINK)
        return node

    def read(self, path: str) -> bytes:
        node = self.existing_file(path)
        if node.hash in self._contents:
            return self._contents[node.hash]
        self.fs.limits.check(
            "file_bytes", node.size, f"The size of {path}", ErrorCode.FILE_TOO_LARGE
        )
        return read_content(self.fs, self._moved_from.get(path, path), node)

    def check_room(self, more_bytes: int) -> None:
        self.fs.limits.check("plan_bytes", self._bytes_new + more_bytes, "The new content's size")

    def write(self, path: str, content: bytes, encoding: str | None = None) -> None:
        old = self.node(path)
        new = attrs.evolve(old or Node(Kind.FILE), hash=hash_of(content), size=len(content))
        if old and old.meta and not old.meta.mode & 0o222 and new != old:
            self.warnings.append(f"{path} is marked read-only; it keeps that mode.")
        if new.hash not in self._contents:
            self.check_room(len(content))
            self._bytes_new += len(content)
            self._contents[new.hash] = content
        self._encodings[path] = encoding
        self.put(path, new)

    def put(self, path: str, node: Node | None) -> None:
        """Makes the folders above it, if need be."""
        parent = paths.split(path)[0]
        if node is not None:
            if (above := self.node(parent)) is None:
                self.put(parent, Node(Kind.DIRECTORY))
            elif not above.is_folder:
                message = f"{parent} is a file, so nothing can be made inside it."
                raise JujuError(ErrorCode.ALREADY_EXISTS, message)
        before = self.on_disk(path)
        if path not in self._after and before:
            self._bytes_kept += before.size
        self._after[path] = node
        self._children.setdefault(parent, set()).add(path)
        self.fs.limits.check("changeset_files", len(self._after), "The number of paths changed")
        self.fs.limits.check("changeset_bytes", self._bytes_kept, "The size to keep for undo")

    def lift(self, path: str) -> Lifted:
        """Take one thing away, without what it holds."""
        lifted = Lifted(self.existing(path), self._moved_from.pop(path, path))
        self.put(path, None)
        return lifted

    def put_down(self, path: str, lifted: Lifted) -> None:
        self.put(path, lifted.node)
        self._moved_from[path] = lifted.origin

    def check_free(self, path: str, recovery: str | None = None) -> None:
        if self.node(path):
            raise JujuError(ErrorCode.ALREADY_EXISTS, f"{path} exists already.", recovery=recovery)

    def _noted(self, located: Located) -> str:
        self.warnings += located.warnings
        return located.path

    def _source(self, path: str) -> str | None:
        """Where a new path's file comes from, if that makes a plain move."""
        origin = self._moved_from.get(path)
        is_move = origin and self._before[origin] and self._after[origin] is None
        return origin if is_move and self._before[path] is None else None
