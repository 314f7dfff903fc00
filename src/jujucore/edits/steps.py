"""Every change is a set of steps: for each path, what was there and what is to be."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Any, Final

import attrs

from jujucore.fs import Disk, Kind, Stat
from jujucore.fs.disk import Handle
from jujucore.ids import digest_of
from jujucore.tree.areas import Area


class ChangeSource(StrEnum):
    DIRECT = "direct"
    PLAN = "plan"
    ROLLBACK = "rollback"
    COMMAND = "command"
    #: JUJU has taken back what a command did to a file that starts programs.
    PUT_BACK = "put_back"
    # The timeline's other points, which are not JUJU's doing, and which `history` does not list.
    FIRST = "first"
    OUTSIDE = "outside"
    GAP = "gap"


@attrs.frozen(cache_hash=True)
class Meta:
    """The metadata that a file loses when a new one is renamed over it, unless it is copied."""

    mode: int
    uid: int
    gid: int
    xattrs: tuple[tuple[str, bytes], ...] = ()

    @classmethod
    def of(cls, disk: Disk, handle: Handle, stat: Stat | None = None) -> "Meta":
        stat, xattrs = stat or disk.fstat(handle), disk.xattrs(handle)
        return _shared_meta(stat.mode, stat.uid, stat.gid, tuple(sorted(xattrs.items())))


# Nearly all files of a project have one of a few.
_shared_meta: Final = lru_cache(maxsize=256)(Meta)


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
    def is_unread_folder(self) -> bool:
        """Whether this is a folder whose contents are not known. No other folder has a size."""
        return self.is_folder and self.size > 0

    @property
    def is_known_by_stat(self) -> bool:
        """Whether this is a file that was not read, whose `hash` holds its inode, size and time."""
        return self.hash.startswith("stat:")

    @property
    def is_hashed(self) -> bool:
        """Whether it has a content that the history stores by its hash."""
        return bool(self.hash) and not (self.is_folder or self.is_known_by_stat)

    @property
    def mtime_ns(self) -> int:
        return int(self.hash.split("-", 2)[2])

    def matches(self, stat: Stat) -> bool:
        """Whether this is known by its stat, and that is the given one but for the inode."""
        is_file = self.is_known_by_stat and stat.kind is Kind.FILE
        return is_file and (stat.size, stat.mtime_ns) == (self.size, self.mtime_ns)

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


#: A folder such as `node_modules`, of which the timeline knows only that it is there.
INSTALLED_FOLDER: Final = Node(Kind.DIRECTORY, "installed")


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
    area: Area = attrs.field(default=Area.FILE, eq=False)

    @property
    def swaps_kind(self) -> bool:
        """Whether a folder takes a file's place or the reverse, which one rename cannot do."""
        return bool(self.before and self.after and self.before.is_folder != self.after.is_folder)

    @property
    def makes_link(self) -> bool:
        return self.after is not None and self.after.kind is Kind.SYMLINK

    @property
    def has_link(self) -> bool:
        return self.makes_link or (self.before is not None and self.before.kind is Kind.SYMLINK)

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
    #: For each file that was named through links, the paths by which it was reached.
    aliases: Mapping[str, Sequence[str]] = attrs.Factory(dict)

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


def step_to_json(step: FileStep, seal: Callable[[str], str] = str) -> str:
    """`seal` turns a hash into the form in which it is stored."""
    nodes = [node_to_json(step.before, seal), node_to_json(step.after, seal)]
    fields = [step.path, *nodes, step.moved_from, step.encoding]
    return json.dumps([*fields, True] if step.carried else fields, separators=(",", ":"))


def step_from_json(
    text: str, unseal: Callable[[str], str] = str, area: Area = Area.FILE
) -> FileStep:
    path, before, after, *rest = json.loads(text)
    step = FileStep(path, node_from_json(before, unseal), node_from_json(after, unseal), *rest)
    return step if area is Area.FILE else attrs.evolve(step, area=area)


def node_to_json(node: Node | None, seal: Callable[[str], str] = str) -> list[Any] | None:
    if node is None:
        return None
    fields: list[Any] = [
        node.kind.value,
        seal(node.hash) if node.is_hashed else node.hash,
        node.size,
        node.executable,
    ]
    if meta := node.meta:
        fields += [meta.mode, meta.uid, meta.gid, {name: raw.hex() for name, raw in meta.xattrs}]
    return fields


def node_to_text(node: Node, seal: Callable[[str], str] = str) -> str:
    """The text of `node_to_json`, made several times as fast, as the first point has many."""
    content_hash = seal(node.hash) if node.is_hashed else node.hash
    return (
        f'["{node.kind.value}","{content_hash}",{node.size},{_ending(node.executable, node.meta)}'
    )


@lru_cache(maxsize=256)
def _ending(executable: bool, meta: Meta | None) -> str:
    fields = node_to_json(Node(Kind.FILE, meta=meta, executable=executable)) or []
    return json.dumps(fields[3:], separators=(",", ":"))[1:]


def node_from_json(fields: list[Any] | None, unseal: Callable[[str], str] = str) -> Node | None:
    if fields is None:
        return None
    kind, content_hash, size, executable, *rest = fields
    meta = None
    if rest:
        mode, uid, gid, xattrs = rest
        pairs = tuple((name, bytes.fromhex(raw)) for name, raw in xattrs.items())
        meta = Meta(mode, uid, gid, pairs)
    return Node(Kind(kind), unseal(content_hash), size, meta, executable)
