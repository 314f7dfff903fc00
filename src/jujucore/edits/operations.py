"""What a caller can ask for. With `expected_hash`, the file must still be as it was read."""

import os
from typing import Annotated, ClassVar, TypeAlias

import attrs

from jujucore.config import chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.text.lines import LineEnding
from jujucore.text.splicing import Edit
from jujucore.wire import OFF_WIRE, Between, fields_of


class _Checked:
    """Checks its fields' types, so that a script's mistake is a typed error too."""

    __slots__ = ()

    def __attrs_post_init__(self) -> None:
        for field in fields_of(type(self)):
            value = getattr(self, field.name)
            if isinstance(value, os.PathLike) and field.name in ("path", "destination"):
                object.__setattr__(self, field.name, os.fspath(value))
            elif isinstance(value, str) and field.name == "eol":
                object.__setattr__(self, field.name, chosen(LineEnding, value))
            elif not isinstance(value, field.type):
                message = f"`{field.name}` of {type(self).__name__} cannot be {value!r:.40}."
                raise JujuError(ErrorCode.INVALID_INPUT, message)


@attrs.frozen
class OnPath(_Checked):
    path: str
    expected_hash: str | None = attrs.field(default=None, kw_only=True)


@attrs.frozen
class Write(OnPath):
    """Make a file, or overwrite one and keep its encoding, BOM and line endings."""

    content: str
    encoding: str | None = attrs.field(default=None, kw_only=True)
    #: The ending for all of its lines.
    eol: LineEnding | None = attrs.field(default=None, kw_only=True)


@attrs.frozen
class Create(Write):
    """Make a file that does not exist yet."""

    op: ClassVar[str] = "create"


@attrs.frozen
class ReplaceFile(Write):
    """Overwrite a file that exists."""

    op: ClassVar[str] = "replace_file"


@attrs.frozen
class ReplaceExact(OnPath):
    """Replace text that occurs exactly `expected_count` times."""

    op: ClassVar[str] = "replace_exact"
    find: str
    replace: str
    expected_count: Annotated[int, Between(1)] = attrs.field(default=1, kw_only=True)
    encoding: str | None = attrs.field(default=None, kw_only=True)
    #: The id or number of the notebook cell in whose source the text is.
    cell: str | int | None = attrs.field(default=None, kw_only=True)


@attrs.frozen
class Splice(OnPath):
    """Make edits by offset, in the text as a read gives it. JUJU's refactorings use this."""

    edits: Annotated[tuple[Edit, ...], OFF_WIRE]


@attrs.frozen
class Delete(OnPath):
    """Delete a file, an empty folder, or with `recursive` any folder."""

    op: ClassVar[str] = "delete"
    recursive: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen
class Move(OnPath):
    """Give a file or folder a new path, at which there is nothing yet."""

    op: ClassVar[str] = "move"
    destination: str


@attrs.frozen
class MakeDirectory(_Checked):
    path: str


@attrs.frozen
class Patch(_Checked):
    """Apply a unified diff, a git diff, or a patch in the `*** Begin Patch` format."""

    text: str


@attrs.frozen
class ReplaceInFiles(_Checked):
    """Replace every occurrence in the visible text files below `path` that match `glob`."""

    find: str
    replace: str
    regex: bool = attrs.field(default=False, kw_only=True)
    path: str = attrs.field(default=".", kw_only=True)
    glob: str | None = attrs.field(default=None, kw_only=True)
    #: In all files together.
    expected_count: int | None = attrs.field(default=None, kw_only=True)
    include_ignored: bool = attrs.field(default=False, kw_only=True)
    #: Of the files that are not UTF-8 and name no encoding.
    encoding: str | None = attrs.field(default=None, kw_only=True)


FileOperation: TypeAlias = (
    Write | ReplaceExact | Splice | Delete | Move | MakeDirectory | Patch | ReplaceInFiles
)
