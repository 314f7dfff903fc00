"""Every change is a set of steps: for each path, what was there and what is to be."""

import json
import os
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

import attrs

from jujucore.fs import Disk, Kind
from jujucore.fs.disk import Handle
from jujucore.ids import digest_of


class ChangeSource(StrEnum):
    DIRECT = "direct"
    PLAN = "plan"
    ROLLBACK = "rollback"
    COMMAND = "command"


@attrs.frozen
class Meta:
    """The metadata that a file loses when a new one is renamed over it, unless it is copied."""

    mode: int
    uid: int
    gid: int
    xattrs: tuple[tuple[str, bytes], ...] = ()

    @classmethod
    def of(cls, disk: Disk, handle: Handle) -> "Meta":
        stat = disk.fstat(handle)
        return cls(stat.mode, stat.uid, stat.gid, tuple(sorted(disk.xattrs(handle).items())))


@attrs.frozen
class Node:
    """A file, folder or link. A link's content is its target; no `meta` means the usual."""

    kind: Kind
    hash: str = ""
    size: int = 0
    meta: Meta | None = None
    #: For a new file, which has no `meta`.
    executable: bool = False

    @property
    def is_folder(self) -> bool:
        return self.kind is Kind.DIRECTORY

    @property
    def is_executable(self) -> bool:
        return bool(self.meta.mode & 0o100) if self.meta else self.executable

    def with_executable(self, executable: bool) -> "Node":
        if self.meta is None:
            return attrs.evolve(self, executable=executable)
        if executable == self.is_executable:
            return self
        # Whoever may read it may run it.
        bits = (self.meta.mode & 0o444) >> 2 if executable else 0
        return attrs.evolve(self, meta=attrs.evolve(self.meta, mode=self.meta.mode & ~0o111 | bits))


@attrs.frozen
class FileStep:
    path: str
    before: Node | None
    after: Node | None
    #: The path of the step that removes what arrives here.
    moved_from: str | None = None
    #: As the caller named it, for showing the diff.
    encoding: str | None = None
    #: Whether it only goes along with an installed folder, as `installed.py` describes.
    carried: bool = False

    @property
    def swaps_kind(self) -> bool:
        """Whether a folder takes a file's place or the reverse, which one rename cannot do."""
        return bool(self.before and self.after and self.before.is_folder != self.after.is_folder)

    @property
    def makes_link(self) -> bool:
        return self.after is not None and self.after.kind is Kind.SYMLINK

    @property
    def removes(self) -> bool:
        return self.after is None or self.swaps_kind

    @property
    def adds(self) -> bool:
        return self.before is None or self.swaps_kind


@attrs.frozen
class Draft:
    """A change that is worked out but not yet stored or applied."""

    steps: tuple[FileStep, ...]
    source: ChangeSource
    #: The new contents by hash, and those old ones that were read to make them.
    contents: Mapping[str, bytes] = attrs.Factory(dict)
    warnings: tuple[str, ...] = ()
    #: The files that were named but come out as they were, with their hashes.
    unchanged: Mapping[str, str] = attrs.Factory(dict)
    plan_id: str | None = None
    undoes: str | None = None
    #: The files whose whole content is replaced, each with the hash that the caller expected.
    overwritten: Mapping[str, str | None] = attrs.Factory(dict)

    @property
    def digest(self) -> str:
        return digest_of([step_to_json(step) for step in self.steps])


def digest_of_steps(steps: Iterable[FileStep]) -> str:
    """A digest that does not depend on the order of the steps."""
    return digest_of([step_to_json(s) for s in sorted(steps, key=lambda s: os.fsencode(s.path))])


def same_content(one: Node | None, other: Node | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.kind, one.hash) == (other.kind, other.hash)


def hashes_of(nodes: Iterable[Node | None]) -> set[str]:
    return {node.hash for node in nodes if node and node.hash}


def step_to_json(step: FileStep) -> str:
    nodes = [node_to_json(step.before), node_to_json(step.after)]
    fields = [step.path, *nodes, step.moved_from, step.encoding]
    return json.dumps([*fields, True] if step.carried else fields, separators=(",", ":"))


def step_from_json(text: str) -> FileStep:
    path, before, after, *rest = json.loads(text)
    return FileStep(path, node_from_json(before), node_from_json(after), *rest)


def node_to_json(node: Node | None) -> list[Any] | None:
    if node is None:
        return None
    fields: list[Any] = [node.kind.value, node.hash, node.size, node.executable]
    if meta := node.meta:
        fields += [meta.mode, meta.uid, meta.gid, {name: raw.hex() for name, raw in meta.xattrs}]
    return fields


def node_from_json(fields: list[Any] | None) -> Node | None:
    if fields is None:
        return None
    kind, content_hash, size, executable, *rest = fields
    meta = None
    if rest:
        mode, uid, gid, xattrs = rest
        pairs = tuple((name, bytes.fromhex(raw)) for name, raw in xattrs.items())
        meta = Meta(mode, uid, gid, pairs)
    return Node(Kind(kind), content_hash, size, meta, executable)
