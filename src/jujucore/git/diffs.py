"""Diffs without the files that may not be shown, and with those in UTF-16 that git calls binary."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.edits.patches import names
from jujucore.errors import JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.files.text_file import TextFile
from jujucore.fs.secret_names import is_doubtful
from jujucore.git.checkout import Checkout
from jujucore.git.status import filtered_note, linked_note, withheld_note
from jujucore.messages import some_of
from jujucore.text.diffs import unified
from jujucore.text.encodings import TextForm, form_of
from jujucore.wire import Warnings

# Each of them overrides a setting that would run a program, or change what is parsed below.
_COMPARING: Final = (
    *("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"),
    *("--relative", "--find-renames"),
)
_OPTIONS: Final = (
    *(*_COMPARING, "--patch", "--no-color", "--submodule=short"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)
# No line of a file can pass for one of these, as each has a mark in front.
_SECTION: Final = re.compile(rb"^(?=diff --|\* Unmerged path )", re.MULTILINE)
_MARKS: Final = re.compile(rb"\n[-+ ]")
_MOVED: Final = re.compile(r"^(?:rename|copy) (?:from|to) (.*)", re.MULTILINE)

# Each costs up to two more runs of git.
_MOST_FILES: Final = 50
_BINARY: Final = re.compile(r"^index ([0-9a-f]+)\.\.([0-9a-f]+).*\n(Binary files .*\n)\Z", re.M)


@attrs.frozen
class Diff:
    diff: str
    warnings: Warnings = ()


def patch(
    checkout: Checkout, command: Sequence[str], wanted: Sequence[str], *, of_disk: bool = False
) -> Diff:
    """Run a diff `command` of git's, with its revisions last. `of_disk` shows working files."""
    # Inside a submodule, names still begin at the workspace's root.
    prefixes = [
        f"--{side}-prefix={c}/{checkout.folder}/" for side, c in (("src", "a"), ("dst", "b"))
    ]
    options = [*_OPTIONS, *(prefixes if checkout.folder != "." else ())]
    argv = [command[0], *options, *command[1:], "--", *checkout.pathspecs(wanted)]
    sections = list(filter(bytes.strip, _SECTION.split(checkout.run(argv, reads_files=True))))
    headers = [os.fsdecode(section.partition(b"\n@@")[0]) for section in sections]
    # Git pairs the two ends of a rename only if it is asked about both.
    is_partial = bool(wanted) and checkout.folder not in wanted
    may_be_renamed = is_partial and any("\nnew file mode " in header for header in headers)
    renamed = renamed_secrets(checkout, command) if may_be_renamed else set()
    wide, kept, withheld, linked = WideDiffs(checkout, of_disk=of_disk), [], set(), set()
    from_disk = []
    for section, header in zip(sections, headers, strict=True):
        found = _paths(checkout, header)
        shown = [path for path in found if path and path not in renamed]
        if not found or shown != found or _was_secret(checkout, shown, section):
            withheld.add(header.partition("\n")[0])
        elif of_disk and (links := set(filter(checkout.is_hard_link, shown))):
            linked |= links
        else:
            kept.append(wide.as_text(_text(section), shown[0], shown[-1]))
            if of_disk and "\ndeleted file mode " not in header and "\nnew file " not in header:
                from_disk.append(shown[-1])
    warnings = (*withheld_note(len(withheld)), *linked_note(sorted(linked)), *wide.warnings())
    return Diff("".join(kept), (*warnings, *filtered_note(checkout, from_disk)))


def renamed_secrets(checkout: Checkout, command: Sequence[str]) -> set[str]:
    """The new paths of the secret files that git takes for renamed, in the diff of `command`."""
    options = [*_COMPARING, "--diff-filter=R", "--name-status", "-z"]
    argv = [command[0], *options, *command[1:], "--", *checkout.pathspecs([])]
    listed = checkout.names(argv, reads_files=True)
    moves = zip(listed[1::3], listed[2::3], strict=True)
    return {path for old, new in moves if not checkout.shown(old) and (path := checkout.shown(new))}


def _was_secret(checkout: Checkout, shown: Sequence[str], section: bytes) -> bool:
    """An `.npmrc` that has no token now may have had one, and a `.pem` that is gone, a key."""
    names, hunks = checkout.rules.names, section.partition(b"\n@@")[2]
    doubtful = [path for path in shown if hunks and is_doubtful(path.rpartition("/")[2])]
    return any(names.would_be_secret(path, _MARKS.sub(b"\n", hunks)) for path in doubtful)


def _text(section: bytes) -> str:
    """Decode line by line, as a change may be one of encoding, in UTF-8 or else Windows-1252."""
    try:
        return section.decode()
    except UnicodeDecodeError:
        first, *rest = lines = section.split(b"\n")
        return "\n".join(map(_text, lines)) if rest else TextForm("cp1252").decoder()(first, True)


def _paths(checkout: Checkout, header: str) -> list[str | None]:
    first = header.partition("\n")[0]
    if first.startswith("* Unmerged path "):
        return [checkout.shown(first.removeprefix("* Unmerged path "))]
    if moved := _MOVED.findall(header):
        return [checkout.shown(names.unquoted(name)) for name in moved]
    if not first.startswith("diff --git "):
        return []
    both = [name[2:] for name in names.git_paths(first.removeprefix("diff --git "))]
    return [name if both[0] == both[1] and checkout.rules.allows(name) else None for name in both]


class WideDiffs:
    """Shows what git takes for binary as text. With `of_disk`, the new side is on the disk."""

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
        note = (
            "These files are shown as text, though git takes them for binary:"
            f" {some_of(self._shown)}."
        )
        return (note,) if self._shown else ()

    def _hunks(self, old_path: str, old_id: str, new_path: str, new_id: str) -> str:
        """Return the hunks, or raise if a side is binary or too large."""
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
