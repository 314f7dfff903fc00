"""From operations to steps. The planner reads the workspace and changes nothing."""

from collections.abc import Sequence

from jujucore.changes.operations import (
    Create,
    Delete,
    FileOperation,
    MakeDirectory,
    Move,
    ReplaceExact,
    ReplaceFile,
    Write,
)
from jujucore.changes.steps import Draft, Node, Source, Step, names_in, read_content, snapshot
from jujucore.changes.text_edits import TextEditor
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.editorconfig import Charsets
from jujucore.fs.paths import ROOT
from jujucore.fs.workspace_fs import is_a_folder
from jujucore.marks import hash_of


def plan(fs: WorkspaceFS, operations: Sequence[FileOperation]) -> Draft:
    if not operations:
        raise JujuError(ErrorCode.INVALID_INPUT, "There are no operations.")
    fs.limits.check("changeset_files", len(operations), "The number of operations")
    planner = Planner(fs)
    for index, operation in enumerate(operations):
        try:
            planner.add(operation)
        except JujuError as error:
            if len(operations) > 1:
                error.message = f"operations[{index}]: {error.message}"
                error.detail["operation"] = index
            raise
    return planner.draft()


class Planner:
    """The workspace as it would be after the operations so far."""

    def __init__(self, fs: WorkspaceFS) -> None:
        self.warnings: list[str] = []
        self.editor = TextEditor(Charsets(fs), fs.limits, self.warnings)
        self._fs = fs
        self._rules = fs.rules
        self._before: dict[str, Node | None] = {}
        self._after: dict[str, Node | None] = {}
        self._children: dict[str, set[str]] = {}
        self._moved_from: dict[str, str] = {}
        self._encodings: dict[str, str | None] = {}
        self._contents: dict[str, bytes] = {}
        self._bytes_kept = 0

    def add(self, operation: FileOperation) -> None:
        if not isinstance(operation, FileOperation):
            message = f"A {type(operation).__name__} is not an operation."
            raise JujuError(
                ErrorCode.INVALID_INPUT, message, recovery="Use Create, Move and so on."
            )
        path = self.locate(operation.path)
        if isinstance(operation, MakeDirectory):
            return self._make_folder(path)
        self._check_hash(path, operation.expected_hash)
        match operation:
            case Write():
                self._write(path, operation)
            case ReplaceExact():
                edited = self.editor.replace(path, self.read(path), operation)
                self.write(path, edited, operation.encoding)
            case Delete():
                self._delete(path, operation.recursive)
            case Move():
                self._move(path, operation.destination)
        return None

    def draft(self) -> Draft:
        steps, unchanged = [], {}
        for path, after in self._after.items():
            before = self._before[path]
            if before != after and not (before and after and before.is_folder and after.is_folder):
                steps.append(
                    Step(path, before, after, self._origin(path), self._encodings.get(path))
                )
            elif after and not after.is_folder:
                unchanged[path] = after.hash
        needed = {step.after.hash for step in steps if step.after}
        contents = {key: content for key, content in self._contents.items() if key in needed}
        if not steps:
            self.warnings.append("Nothing changes: the workspace is already as asked.")
        warnings = tuple(dict.fromkeys(self.warnings))
        return Draft(tuple(steps), Source.DIRECT, contents, warnings, unchanged)

    def locate(self, typed: str) -> str:
        located = self._fs.locate(typed, write=True)
        self.warnings += located.warnings
        return located.path

    def node(self, path: str) -> Node | None:
        if path == ROOT:
            return Node(Kind.DIRECTORY)
        return self._after[path] if path in self._after else self._on_disk(path)

    def read(self, path: str) -> bytes:
        node = self._existing(path)
        if node.is_folder:
            raise is_a_folder(path)
        if node.kind is Kind.SYMLINK:
            raise paths.denied(path, paths.Denial.SYMLINK)
        if node.hash in self._contents:
            return self._contents[node.hash]
        what = f"The size of {path}"
        self._fs.limits.check("file_bytes", node.size, what, ErrorCode.FILE_TOO_LARGE)
        return read_content(self._fs, self._moved_from.get(path, path), node)

    def write(self, path: str, content: bytes, encoding: str | None = None) -> None:
        old = self.node(path)
        new = Node(Kind.FILE, hash_of(content), len(content), old.meta if old else None)
        if old and old.meta and not old.meta.mode & 0o222 and new != old:
            self.warnings.append(f"{path} is marked read-only; it keeps that mode.")
        self._contents[new.hash] = content
        self._encodings[path] = encoding
        self._put(path, new)

    def _write(self, path: str, operation: Write) -> None:
        exists = self.node(path) is not None
        if exists and isinstance(operation, Create):
            raise _already_exists(path, "Read it, then use replace_file or replace_exact.")
        if exists or isinstance(operation, ReplaceFile):
            content = self.editor.overwrite(path, self.read(path), operation)
        else:
            content = self.editor.create(path, operation)
        self.write(path, content, operation.encoding)

    def _make_folder(self, path: str) -> None:
        node = self.node(path)
        if node is None:
            self._put(path, Node(Kind.DIRECTORY))
        elif not node.is_folder:
            raise _already_exists(path, "It is a file: choose another path.")

    def _delete(self, path: str, recursive: bool) -> None:
        if self._existing(_not_root(path)).is_folder and not recursive and self._held_by(path):
            message = f"{path} is a folder that is not empty."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Set `recursive` to true.")
        for each in self._subtree(path):
            self._put(each, None)
            self._moved_from.pop(each, None)

    def _move(self, path: str, typed: str) -> None:
        self._existing(_not_root(path))
        located = self._fs.locate(typed, write=True)
        destination = located.path
        if destination == path:
            # Another letter case or Unicode form of its own name: the caller means that spelling.
            name = paths.split(paths.normalize(typed, self._fs.limits))[1]
            destination = paths.join(paths.split(path)[0], name)
        else:
            self.warnings += located.warnings
        if taken := self.node(destination):
            inside = paths.join(destination, paths.split(path)[1])
            hint = f"To move it into that folder, give the whole new path, {inside}."
            raise _already_exists(destination, hint if taken.is_folder else None)
        if paths.is_within(destination, path):
            raise JujuError(ErrorCode.INVALID_INPUT, f"{path} cannot be moved into itself.")
        for each in self._subtree(path):
            new = destination + each[len(path) :]
            self._rules.check(new, write=True)
            self._put(new, self.node(each))
            self._put(each, None)
            self._moved_from[new] = self._moved_from.pop(each, each)

    def _subtree(self, top: str) -> list[str]:
        """A path and all below it, folders first. One that may not be written refuses them all."""
        found = [top]
        for path in found:
            try:
                self._rules.check(path, write=True)
            except JujuError as error:
                reason = error.detail["reason"]
                error.message = f"{top} holds something {reason}, so it cannot be moved or deleted."
                raise
            if self._existing(path).is_folder:
                found += self._held_by(path)
                self._fs.limits.check(
                    "changeset_files", len(found), f"The number of paths in {top}"
                )
        return found

    def _held_by(self, folder: str) -> list[str]:
        was = self._on_disk(folder)
        held = {*(names_in(self._fs, folder) if was and was.is_folder else ())}
        held |= self._children.get(folder, set())
        return sorted(path for path in held if self._after.get(path, True))

    def _put(self, path: str, node: Node | None) -> None:
        parent = paths.split(path)[0]
        if node is not None:
            if (above := self.node(parent)) is None:
                self._put(parent, Node(Kind.DIRECTORY))
            elif not above.is_folder:
                message = f"{parent} is a file, so nothing can be made inside it."
                raise JujuError(ErrorCode.ALREADY_EXISTS, message)
        before = self._on_disk(path)
        if path not in self._after and before:
            self._bytes_kept += before.size
        self._after[path] = node
        self._children.setdefault(parent, set()).add(path)
        self._fs.limits.check("changeset_files", len(self._after), "The number of paths changed")
        self._fs.limits.check("changeset_bytes", self._bytes_kept, "The size to keep for undo")

    def _on_disk(self, path: str) -> Node | None:
        if path not in self._before:
            self._before[path] = snapshot(self._fs, path)
        return self._before[path]

    def _existing(self, path: str) -> Node:
        if node := self.node(path):
            return node
        raise self._fs.not_found(path)

    def _origin(self, path: str) -> str | None:
        origin = self._moved_from.get(path)
        is_move = origin and self._before[origin] and self._after[origin] is None
        return origin if is_move and self._before[path] is None else None

    def _check_hash(self, path: str, expected: str | None) -> None:
        """Either hash will do: the file's as it was read, or as earlier operations leave it."""
        if expected is None:
            return
        now = [self.node(path), self._before.get(path)]
        if not any(node and node.hash and node.hash == expected for node in now):
            state = "has another hash than" if now[0] else "is gone, though there is an"
            message = f"{path} {state} `expectedHash`. Nothing was written."
            raise JujuError(ErrorCode.FILE_CHANGED, message, detail={"paths": [path]})


def _not_root(path: str) -> str:
    if path == ROOT:
        error = paths.denied("The workspace's root", paths.Denial.PROTECTED)
        error.recovery = "Name a file or folder inside it."
        raise error
    return path


def _already_exists(path: str, recovery: str | None) -> JujuError:
    return JujuError(ErrorCode.ALREADY_EXISTS, f"{path} exists already.", recovery=recovery)
