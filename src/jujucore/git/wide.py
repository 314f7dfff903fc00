"""Diffs of UTF-16 and UTF-32 files, which git takes for binary."""

import re
from contextlib import suppress
from typing import Final

from jujucore.errors import JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.files.text_file import TextFile
from jujucore.git.checkout import Checkout
from jujucore.messages import some_of
from jujucore.text.diffs import unified
from jujucore.text.encodings import form_of

# Each costs up to two more runs of git.
_MOST_FILES: Final = 50
_BINARY: Final = re.compile(r"^index ([0-9a-f]+)\.\.([0-9a-f]+).*\n(Binary files .*\n)\Z", re.M)


class WideDiffs:
    """For one diff. With `of_disk`, its new side is the working files."""

    def __init__(self, checkout: Checkout, *, of_disk: bool) -> None:
        self._checkout = checkout
        self._fs = checkout.fs
        self._of_disk = of_disk
        self._charsets = Charsets(checkout.fs)
        self._left = _MOST_FILES
        self._shown: list[str] = []

    def as_text(self, section: str, old_path: str, new_path: str) -> str:
        """One file's part of the diff, with hunks in place of "Binary files differ" if it can."""
        binary = _BINARY.search(section) if section.endswith(" differ\n") else None
        if binary and self._left:
            with suppress(JujuError):
                if hunks := self._hunks(old_path, binary[1], new_path, binary[2]):
                    self._shown.append(new_path)
                    return section[: binary.start(3)] + hunks
        return section

    def warnings(self) -> tuple[str, ...]:
        note = f"Shown as text, though git takes them for binary: {some_of(self._shown)}."
        return (note,) if self._shown else ()

    def _hunks(self, old_path: str, old_id: str, new_path: str, new_id: str) -> str:
        """Raises if a side is binary, or too large."""
        if self._fs.peek(new_path):
            # The working file rules out a picture or an archive, with no run of git.
            with self._fs.open(new_path) as file:
                TextFile(file, self._charsets)
        self._left -= 1
        old, new = self._content(old_id), self._content(new_id, new_path if self._of_disk else None)
        sides = ((old_path, old or b""), (new_path, new or b""))
        was, becomes = (form_of(p, raw, configured=self._charsets.of(p)) for p, raw in sides)
        if not (was.is_wide or becomes.is_wide):
            return ""  # It is binary because .gitattributes says so.
        labels = (None if old is None else old_path, None if new is None else new_path)
        return unified(was.decode(old or b""), becomes.decode(new or b""), *labels)

    def _content(self, blob_id: str, working_path: str | None = None) -> bytes | None:
        """An id of zeros stands for no file."""
        if not blob_id.strip("0"):
            return None
        if working_path:
            return self._fs.read_bytes(working_path)
        return self._checkout.run(["cat-file", "blob", blob_id])
