"""Noting the values of secret files as they are recorded, and purging those that are forgotten."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Final

from jujucore.edits.steps import Node
from jujucore.fs import Kind
from jujucore.fs.by_path import read_plain
from jujucore.history.git_files import read
from jujucore.history.head import Head, HeadEntry
from jujucore.history.stored import History
from jujucore.secrets import Secrets
from jujucore.secrets.masking import values_among
from jujucore.secrets.values import as_utf8, bare_values, is_distinctive
from jujucore.tree.areas import Area

# A larger one is a dump, whose search would add seconds to each point that changes it.
_LARGEST_FILE: Final = 1024 * 1024


def note(history: History, root: Path, head: Head, updates: Mapping[str, HeadEntry | None]) -> None:
    """Store the values of the secret files that a look has found changed, before its point."""
    links = set(head.secret_links)
    for path, new in updates.items():
        if new is None or new.area is not Area.SECRET:
            if path in head.secrets:
                history.past_secrets.add(path, set())
            continue
        if new.node.kind is Kind.SYMLINK:
            links.add(path)
        if path not in head.secrets:
            history.past_secrets.add(path, _values_of(history, root, head.node(path)))
        if path not in head.secrets or head.node(path) != new.node:
            history.past_secrets.add(path, _values_of(history, root, new.node))
    for path in links:
        history.past_secrets.add(path, _values_behind_link(root, path))


def purge(history: History, root: Path, is_chosen: Callable[[str], bool]) -> list[str]:
    """Drop these files' old values unless a copy holds them, and name the files where one does."""
    head, past = history.head()[0], history.past_secrets
    stored = {path: values for path, values in past.by_path().items() if is_chosen(path)}
    now = {path: _values_of(history, root, head.node(path)) for path in stored}
    now |= {path: _values_behind_link(root, path) for path in head.secret_links & stored.keys()}
    old = {path: gone for path in stored if (gone := set(stored[path]) - now[path])}
    if not old:
        return []
    held = values_among(_stored_texts(history), Secrets.printed(chain(*old.values())).values)
    with history.store.erasing():
        for path in old:
            # A copy may hold a value only in part, or encoded.
            traces = held & Secrets.printed(old[path] - held).values
            kept = [*traces, *old[path] & held, *now[path]]
            past.replace(path, kept, filter(is_distinctive, now[path]))
    return [path for path in old if old[path] & held]


def _values_of(history: History, root: Path, node: Node | None) -> set[bytes]:
    is_searched = node and node.kind is Kind.FILE and node.size <= _LARGEST_FILE
    return bare_values(read(history, node), root.name) if is_searched else set()


def _values_behind_link(root: Path, path: str) -> set[bytes]:
    """The file may lie outside, where it has no copy and changes with no step."""
    return bare_values(read_plain(root / path, _LARGEST_FILE), root.name)


def _stored_texts(history: History) -> Iterator[bytes]:
    marks = (name for names in history.marks.names().values() for name in names)
    yield "\n".join([*history.journal.labels(), *marks]).encode(errors="replace")
    for piece in history.blobs.everything():
        # A later chunk does not tell its encoding, but ASCII in UTF-16 only has zeros added.
        yield from {piece.replace(b"\0", b""), as_utf8(piece)[0]}
