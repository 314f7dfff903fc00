"""Merging two versions of a file, byte for byte."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from jujucore.edits.steps import Node
from jujucore.errors import JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import Kind, WorkspaceFS
from jujucore.text.encodings import form_of
from jujucore.text.merge import merged


def merged_file(
    fs: WorkspaceFS, path: str, nodes: Sequence[Node | None], read: Callable[[str], bytes]
) -> bytes | None:
    """Merge a base and two versions of it. `read` gives the contents that have a hash.

    The result is None if they change the same lines, or if one is no stored text.
    """
    limit, texts, forms = fs.limits.file_bytes, [], []
    with suppress(JujuError):
        for node in nodes:
            if not (node and node.kind is Kind.FILE and node.is_hashed and node.size <= limit):
                return None
            raw = read(node.hash)
            forms.append(form_of(path, raw, configured=Charsets(fs).of(path)))
            # Lines end at the same byte in all narrow encodings, so these need no decoding.
            texts.append(forms[-1].decode(raw) if forms[-1].is_wide else raw.decode("latin-1"))
        wide = any(form.is_wide for form in forms)
        if (not wide or len(set(forms)) == 1) and (text := merged(*texts)) is not None:
            return forms[0].bom + text.encode(forms[0].encoding) if wide else text.encode("latin-1")
    return None
