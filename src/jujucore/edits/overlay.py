"""The workspace as it would be after the changes so far. It reads the disk and never writes."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Final

import attrs

from jujucore.edits.installed_folders import CARRIED_PER_FILE
from jujucore.edits.on_disk import names_in, node_at, read_content, read_file
from jujucore.edits.steps import ChangeSource, Draft, FileStep, Node, hashes_of
from jujucore.edits.text_edits import TextEditor
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import Kind, Located, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.paths import ROOT
from jujucore.fs.secret_names import is_doubtful
from jujucore.fs.workspace_fs import is_a_folder
from jujucore.ids import hash_of
from jujucore.messages import counted, some_of
from jujucore.secrets import MASK
from jujucore.text.splicing import Document

_LARGEST_HELD: Final = 1024 * 1024

#: Gives a warning, if it has one, about a path, a way to read its old bytes, and its new ones.
Inspector = Callable[[str, Callable[[], bytes], bytes], str | None]


@attrs.frozen
class Lifted:
    """An entry that was taken from its path, to be put down at another."""

    node: Node
    #: Where it is on disk, unless it is new.
    origin: str | None
    #: Its bytes, if they have been written anew.
    content: bytes | None
    carried: bool


class Overlay:
    """The planned state of the workspace. Its paths come from `locate`, in the disk's spelling."""

    def __init__(
        self, fs: WorkspaceFS, cursor: Cursor, inspect: Inspector, *, absolute_ok: bool
    ) -> None:
        self.fs = fs
        self.cursor = cursor
        self.warnings: list[str] = []
        self.editor = TextEditor(Charsets(fs), fs.limits, self.warnings)
        #: Planning holds the workspace's lock, so it must end.
        self.deadline = time.monotonic() + fs.limits.scan_ms / 1000
        self._inspect = inspect
        self._absolute_ok = absolute_ok
        self._before: dict[str, Node | None] = {}
        self._after: dict[str, Node | None] = {}
        self._children: dict[str, set[str]] = {}
        self._origins: dict[str, str | None] = {}
        self._by_looks: dict[str, str] = {}
        self._encodings: dict[str, str | None] = {}
        self._contents: dict[str, bytes] = {}
        #: The bytes on disk of the files that were opened for editing.
        self._originals: dict[str, bytes] = {}
        self._carried: set[str] = set()
        self._overwritten: dict[str, str | None] = {}
        #: For each path, the paths through links that led to it, and the names that it was given.
        self._aliases: dict[str, list[str]] = {}
        self._named: dict[str, set[str]] = {}
        self._bytes_kept = 0
        self._bytes_new = 0

    def draft(self) -> Draft:
        steps, unchanged = [], {}
        for path, after in self._after.items():
            before = self._before[path]
            if before and after and before.is_folder and after.is_folder:
                if before.meta and after.meta and before.meta.mode != after.meta.mode:
                    self.warnings.append(f"The folder {path} keeps its mode, {before.meta.mode:o}.")
            elif before != after:
                encoding, carried = self._encodings.get(path), path in self._carried
                if after and after.kind is Kind.FILE and not carried:
                    self._check_stays_in_sight(path)
                steps.append(FileStep(path, before, after, self._source(path), encoding, carried))
            elif after and path not in self._carried:
                unchanged[path] = after.hash
        needed = hashes_of(step.after for step in steps)
        written = ((self.existing(path).hash, raw) for path, raw in self._contents.items())
        contents = {key: raw for key, raw in written if key in needed}
        for step in steps:
            if step.before and step.path in self._originals:
                contents[step.before.hash] = self._originals[step.path]
        self.warnings += self._inspected()
        if unlisted := sum(step.carried and not step.moved_from for step in steps):
            count = counted(unlisted, "path")
            self.warnings.append(
                f"The list leaves out {count} in installed folders, which an undo also restores."
            )
        if not steps:
            self.warnings.append("Nothing changes: the workspace is already as asked.")
        warnings = tuple(dict.fromkeys(self.warnings))
        return Draft(
            tuple(steps),
            ChangeSource.DIRECT,
            contents,
            warnings,
            unchanged,
            overwritten=self._overwritten,
            aliases=self._aliases,
        )

    def relative(self, typed: str) -> str:
        return self.fs.relative(typed) if self._absolute_ok else typed

    def locate(self, typed: str, *, write: bool = True, follow: bool = True) -> str:
        """Without `follow`, a link at the path's end means itself."""
        at = self._spelled(typed, write, follow)
        self.warnings += at.warnings
        if at.aliases:
            self._aliases.setdefault(at.path, []).extend(at.aliases)
        self._named.setdefault(at.path, set()).add(at.aliases[0] if at.aliases else at.path)
        return at.path

    def check_keeps_edits(self, path: str, content: bytes | None = None) -> None:
        """Refuse to overwrite or delete a file that this change has edited by another name."""
        names = sorted(self._named.get(path, ()))
        if len(names) > 1 and self._contents.get(path, content) != content:
            message = f"{some_of(names)} are one file, so an earlier edit of it would be lost."
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                message,
                recovery="Use only one of those names for the file.",
            )

    def locate_destination(self, typed: str, source: str) -> str:
        """Locate a move's target, which may be the source's name in another case or form."""
        if self._spelled(typed, True, False).path != source:
            return self.locate(typed, follow=False)
        name = paths.split(paths.normalize(self.relative(typed), self.fs.limits))[1]
        respelled = paths.join(paths.split(source)[0], name)
        self.fs.rules.check(respelled, write=True)
        return respelled

    def node(self, path: str) -> Node | None:
        if path == ROOT:
            return Node(Kind.DIRECTORY)
        return self._after[path] if path in self._after else self.on_disk(path)

    def on_disk(self, path: str, *, linked_ok: bool = False) -> Node | None:
        if path not in self._before:
            self._before[path] = node_at(self.cursor, path, linked_ok=linked_ok)
        return self._before[path]

    def existing(self, path: str) -> Node:
        if node := self.node(path):
            return node
        raise self.fs.not_found(path)

    def held_by(self, folder: str) -> list[str]:
        was = self.on_disk(folder)
        held = {*(names_in(self.cursor, folder) if was and was.is_folder else ())}
        held |= self._children.get(folder, set())
        return sorted(path for path in held if self._after.get(path, True))

    def written_files(self) -> Iterator[str]:
        return (path for path, node in self._after.items() if node and node.kind is Kind.FILE)

    def rewrite_masks(self, unmasked: Callable[[Document, Document], bytes]) -> None:
        """Pass each new text that holds a mask through `unmasked`, with the file's old text."""
        for path, new in list(self._contents.items()):
            if MASK in new.replace(b"\0", b""):
                encoding = self._encodings.get(path)
                sides = (self._old_content(path), new)
                was, becomes = (self.editor.open_if_text(path, raw, encoding) for raw in sides)
                if was and becomes:
                    self.write(path, unmasked(was, becomes), encoding)

    def existing_file(self, path: str) -> Node:
        node = self.existing(path)
        if node.is_folder:
            raise is_a_folder(path)
        return node

    def open_for_editing(self, path: str) -> None:
        """Read a file that is about to be edited, so that nothing need read or hash it again."""
        stat = None if path in self._before else self.cursor.peek(path)
        if stat and stat.kind is Kind.FILE and stat.size <= _LARGEST_HELD:
            node, self._originals[path] = read_file(self.cursor, path)
            self._before[path] = node

    def read(self, path: str) -> bytes:
        node = self.existing_file(path)
        if (known := self._contents.get(path)) is not None:
            return known
        if path in self._originals and node == self._before[path]:
            return self._originals[path]
        what = f"The size of {path}"
        self.fs.limits.check("file_bytes", node.size, what, ErrorCode.FILE_TOO_LARGE)
        return read_content(self.fs, self._origins.get(path) or path, node)

    def check_room(self, path: str, size: int) -> None:
        total = self._bytes_new - len(self._contents.get(path, b"")) + size
        self.fs.limits.check("plan_bytes", total, "The new content's size")

    def mark_overwritten(self, path: str, expected_hash: str | None = None) -> None:
        origin = self._origins.get(path) or path
        self._overwritten[origin] = self._overwritten.get(origin) or expected_hash

    def write(self, path: str, content: bytes, encoding: str | None = None) -> None:
        # Models rewrite a file by deleting and adding it, and do not mean to reset its mode.
        if self.node(path) is None:
            self.mark_overwritten(path)
        old = self.node(path) or self.on_disk(path)
        old = old if old and old.kind is Kind.FILE else Node(Kind.FILE)
        new = attrs.evolve(old, hash=hash_of(content), size=len(content))
        if old.meta and not old.meta.mode & 0o222 and new != old:
            self.warnings.append(f"{path} is marked read-only; it keeps that mode.")
        self.check_room(path, len(content))
        self.put(path, new)
        self._hold(path, content)
        self._encodings[path] = encoding

    def put(self, path: str, node: Node | None, *, carried: bool = False) -> None:
        """Set what is at a path, and make the folders above it if need be."""
        parent = paths.split(path)[0]
        if node is not None:
            if (above := self.node(parent)) is None:
                self.put(parent, Node(Kind.DIRECTORY))
            elif not above.is_folder:
                message = f"{parent} is a file, so nothing can be made inside it."
                raise JujuError(ErrorCode.ALREADY_EXISTS, message)
            self._by_looks[paths.look_alike(path)] = path
        if not carried:
            self._carried.discard(path)
        elif path not in self._after:
            self._carried.add(path)
        if path not in self._after and (before := self.on_disk(path)):
            self._bytes_kept += before.size
            self._origins[path] = path
        self._after[path] = node
        self._children.setdefault(parent, set()).add(path)
        self.check_count(len(self._after), len(self._carried), "The number of paths changed")
        self.fs.limits.check("changeset_bytes", self._bytes_kept, "The size to keep for undo")

    def check_count(self, total: int, carried: int, what: str) -> None:
        if carried:
            what += f", with {CARRIED_PER_FILE} in an installed folder counted as one,"
        count = total - carried + carried // CARRIED_PER_FILE
        self.fs.limits.check("changeset_files", count, what)

    def lift(self, path: str, *, carried: bool = False) -> Lifted:
        """Take one thing away, without what it holds."""
        node, content = self.existing(path), self._contents.get(path)
        # What an earlier operation has written or moved here must stay in sight.
        carried = path in self._carried or (carried and path not in self._after)
        self.put(path, None, carried=carried)
        self._hold(path, None)
        return Lifted(node, self._origins.pop(path, None), content, carried)

    def put_down(self, path: str, lifted: Lifted) -> None:
        self.put(path, lifted.node, carried=lifted.carried)
        self._hold(path, lifted.content)
        self._origins[path] = lifted.origin

    def check_free(self, path: str, recovery: str | None = None) -> None:
        if self.node(path):
            raise JujuError(ErrorCode.ALREADY_EXISTS, f"{path} exists already.", recovery=recovery)

    def _check_stays_in_sight(self, path: str) -> None:
        """Refuse content that makes a file secret, as it could then not be read or undone."""
        names = self.fs.rules.names if is_doubtful(paths.split(path)[1]) else None
        if names and names.would_be_secret(path, self.read(path)):
            error = paths.denied(path, paths.Denial.SECRET)
            error.message = f"With this content {path} would be a secret file. Nothing was written."
            error.recovery = "Ask the owner to put the secret there."
            raise error

    def _inspected(self) -> Iterator[str]:
        deadline = time.monotonic() + self.fs.limits.parse_ms / 1000
        for path, new in self._contents.items():
            if time.monotonic() > deadline:
                yield (
                    "Not every file was checked for new syntax errors, as parsing took longer"
                    " than the limit parseMs."
                )
                return
            if warning := self._inspect(path, partial(self._old_content, path), new):
                yield warning

    def _old_content(self, path: str) -> bytes:
        origin = self._origins.get(path) or path
        node = self.on_disk(origin)
        return read_content(self.fs, origin, node) if node and node.kind is Kind.FILE else b""

    def _spelled(self, typed: str, write: bool, follow: bool) -> Located:
        """Locate a path. What earlier operations put there obeys the same rules as the disk."""
        at = self.fs.locate(self.relative(typed), write=write, follow=follow, gone=self._after)
        as_typed = paths.normalize(self.relative(typed), self.fs.limits)
        if self._after.get(as_typed):
            at = Located(as_typed, at.stat)
        elif not at.stat and self._after.get(twin := self._twin(at.path)):
            at = attrs.evolve(at, path=twin)
        path = at.path
        for each in (path, *paths.parents(path))[0 if follow else 1 :]:
            if (node := self._after.get(each)) and node.kind is Kind.SYMLINK:
                error = paths.denied(each, paths.Denial.SYMLINK)
                error.message = f"{each} is a symbolic link that has only just been moved there."
                raise error
        if path in self._carried and self._after[path]:
            message = f"{path} has only just been moved there, with an installed folder."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Apply that move first.")
        return at

    def _twin(self, path: str) -> str:
        return self._by_looks.get(paths.look_alike(path), path)

    def _hold(self, path: str, content: bytes | None) -> None:
        self._bytes_new += len(content or b"") - len(self._contents.pop(path, b""))
        if content is not None:
            self._contents[path] = content

    def _source(self, path: str) -> str | None:
        """The path that a new path's file comes from, if the change is a plain move."""
        origin = self._origins.get(path)
        is_move = origin and self._after[origin] is None and self._before[path] is None
        return origin if is_move else None
