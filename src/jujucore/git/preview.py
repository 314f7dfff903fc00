"""What a commit would hold, for the owner to judge."""

import os
from typing import Final

from jujucore.errors import JujuError, os_errors
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.git.checkout import Checkout
from jujucore.git.diffs import patch
from jujucore.git.selection import Selection
from jujucore.messages import well_formed
from jujucore.text.diffs import quoted, unified
from jujucore.text.encodings import form_of

_NEW_FILES_BYTES: Final = 1 << 20


def preview(checkout: Checkout, selection: Selection) -> str:
    parts = [f"{change.letter} {quoted(change.path)}\n" for change in selection.changes]
    base = selection.head or checkout.empty_tree()
    parts.append(patch(checkout, ["diff", base], selection.wanted, of_disk=True).diff)
    room = _NEW_FILES_BYTES
    for path in (change.path for change in selection.changes if change.untracked):
        parts.append(_new_file(checkout.fs, path, room))
        room -= len(parts[-1])
    return well_formed("".join(parts))


def _new_file(fs: WorkspaceFS, path: str, room: int) -> str:
    """Git's own diff passes over what is not in the index."""
    try:
        stat = fs.peek(path)
        if stat and stat.kind is Kind.SYMLINK:
            parent, name = paths.split(path)
            with os_errors("read a link"), fs.folder(parent) as folder:
                target = os.fsdecode(fs.disk.read_link(folder.handle, name))
            return f"{quoted(path)} is a link to {quoted(target)}\n"
        if stat and stat.size > room:
            return f"{quoted(path)} is not shown: its {stat.size:,} bytes do not fit here.\n"
        raw = fs.read_bytes(path)
        return unified("", form_of(path, raw).decode(raw), None, path)
    except JujuError:
        return f"{quoted(path)} is not shown: it cannot be read as text.\n"
