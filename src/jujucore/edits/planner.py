"""From operations to a draft."""

from collections.abc import Sequence
from functools import partial

from jujucore.edits import operations as ops
from jujucore.edits.installed_folders import InstalledFolders
from jujucore.edits.masks import check_new_masks, unmasked
from jujucore.edits.overlay import Overlay
from jujucore.edits.patches import apply_patch
from jujucore.edits.replacing import replace_in_files
from jujucore.edits.steps import Draft, Node
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.fs import Kind, paths
from jujucore.fs.dependencies import FileOpener, is_in_a_package, is_more_private
from jujucore.fs.handles import check_ordinary
from jujucore.fs.paths import ROOT
from jujucore.fs.secret_names import is_doubtful
from jujucore.secrets.masking import has_mask
from jujucore.text.splicing import Document


def plan(
    overlay: Overlay, files: Files, operations: Sequence[ops.FileOperation], *, for_client: bool
) -> Draft:
    if not operations:
        raise JujuError(ErrorCode.INVALID_INPUT, "There are no operations.")
    overlay.fs.limits.check("changeset_files", len(operations), "The number of operations")
    for index, operation in enumerate(operations):
        try:
            with files.suggesting():
                _add(overlay, files, operation)
        except JujuError as error:
            if error.code is ErrorCode.PATCH_FAILED and has_mask(getattr(operation, "text", "")):
                error.recovery += (
                    " A line with [secret] cannot be used as context. Change such a line with"
                    " edit_file."
                )
            if len(operations) > 1:
                error.message = f"operations[{index}]: {error.message}"
                error.detail["operation"] = index
            raise
    overlay.rewrite_masks(partial(_unmasked, overlay, files, for_client))
    return overlay.draft()


def _unmasked(
    overlay: Overlay, files: Files, for_client: bool, old: Document, new: Document
) -> bytes:
    result = unmasked(files.masked_view(), old, new, overlay.warnings)
    check_new_masks(files, old, Document(new.path, result, new.form), for_client=for_client)
    return result


def _add(overlay: Overlay, files: Files, operation: ops.FileOperation) -> None:
    match operation:
        case ops.Write():
            _write(overlay, _as_expected(overlay, operation), operation)
        case ops.ReplaceExact():
            path = _as_expected(overlay, operation)
            edited = overlay.editor.replace(path, overlay.read(path), operation, files.masked_view)
            overlay.write(path, edited, operation.encoding)
        case ops.Splice():
            path = _as_expected(overlay, operation)
            document = overlay.editor.open(path, overlay.read(path))
            overlay.write(path, overlay.editor.splice(document, list(operation.edits)))
        case ops.Delete():
            _delete(overlay, _as_expected(overlay, operation), operation.recursive)
        case ops.Move():
            _move(overlay, _as_expected(overlay, operation), operation.destination)
        case ops.MakeDirectory():
            _make_folder(overlay, overlay.locate(operation.path))
        case ops.Patch():
            apply_patch(overlay, operation.text)
        case ops.ReplaceInFiles():
            replace_in_files(overlay, files, operation)
        case _:
            message = f"A {type(operation).__name__} is not an operation."
            raise JujuError(
                ErrorCode.INVALID_INPUT, message, recovery="Use Create, Move and so on."
            )


def _as_expected(overlay: Overlay, operation: ops.OnPath) -> str:
    """Locate the path, and check its hash as on disk or as earlier operations leave it."""
    follow = not isinstance(operation, ops.Delete | ops.Move)
    path, expected = overlay.locate(operation.path, follow=follow), operation.expected_hash
    if isinstance(operation, ops.Write | ops.ReplaceExact | ops.Splice):
        overlay.open_for_editing(path)
    if expected is None:
        return path
    now, read = overlay.node(path), path
    if now and now.kind is Kind.SYMLINK and now.hash != expected:
        read = overlay.locate(path, write=False)  # Reading a link gives its target's hash.
    known = (overlay.node(read), overlay.on_disk(read))
    if not any(node and node.hash == expected != "" for node in known):
        state = "has another hash than" if now else "is gone, though there is an"
        message = f"{path} {state} `expectedHash`. Nothing was written."
        raise JujuError(ErrorCode.FILE_CHANGED, message, detail={"paths": [path]})
    return path


def _write(overlay: Overlay, path: str, operation: ops.Write) -> None:
    if operation.path.endswith("/") and not overlay.node(path):
        message = f"{path}/ names a folder, not a file."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Add the file's name.")
    if isinstance(operation, ops.Create):
        overlay.check_free(path, "Read it, then use replace_file or replace_exact.")
    if overlay.node(path) or isinstance(operation, ops.ReplaceFile):
        content = overlay.editor.overwrite(path, overlay.read(path), operation)
    else:
        content = overlay.editor.create(path, operation)
    if operation.eol:
        content = overlay.editor.with_ending(path, content, operation.eol, operation.encoding)
    overlay.check_keeps_edits(path, content)
    overlay.mark_overwritten(path, operation.expected_hash)
    overlay.write(path, content, operation.encoding)


def _make_folder(overlay: Overlay, path: str) -> None:
    node = overlay.node(path)
    if node is None or not node.is_folder:
        overlay.check_free(path, "It is a file: choose another path.")
        overlay.put(path, Node(Kind.DIRECTORY))


def _delete(overlay: Overlay, path: str, recursive: bool) -> None:
    if overlay.existing(_not_root(path)).is_folder and not recursive and overlay.held_by(path):
        message = f"{path} is a folder that is not empty."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Set `recursive` to true.")
    for each, carried in _subtree(overlay, path):
        overlay.check_keeps_edits(each)
        overlay.lift(each, carried=carried)


def _move(overlay: Overlay, path: str, typed: str) -> None:
    is_folder = overlay.existing(_not_root(path)).is_folder
    destination = overlay.locate_destination(typed, path)
    taken, inside = overlay.node(destination), paths.join(destination, paths.split(path)[1])
    hint = f"To move it into that folder, give the whole new path, {inside}."
    overlay.check_free(destination, hint if taken and taken.is_folder else None)
    if typed.endswith("/") and not is_folder:
        raise JujuError(ErrorCode.INVALID_INPUT, f"{destination}/ names a folder.", recovery=hint)
    if paths.is_within(destination, path):
        raise JujuError(ErrorCode.INVALID_INPUT, f"{path} cannot be moved into itself.")
    is_link = overlay.existing(path).kind is Kind.SYMLINK
    if is_link and paths.folder_of(destination) != paths.folder_of(path):
        note = "It keeps its target as written, so a relative one now starts from another folder."
        overlay.warnings.append(f"{path} is a link. {note}")
    rules = overlay.fs.rules
    for each, carried in _subtree(overlay, path):
        new, lifted = destination + each[len(path) :], overlay.lift(each, carried=carried)
        rules.check_entry(new, carried=lifted.carried)
        stays_hidden = rules.hides(new) or is_doubtful(paths.split(new)[1])
        if lifted.carried and rules.hides(each) and not stays_hidden:
            raise _holds(path, paths.denied(each, paths.Denial.SECRET))
        becomes_readable = lifted.carried and is_in_a_package(new) and not is_in_a_package(each)
        if becomes_readable and (stat := overlay.cursor.peek(each)) and stat.kind is Kind.FILE:
            check_ordinary(each, stat)
        paths.check_size(new, overlay.fs.limits)
        overlay.put_down(new, lifted)


def _subtree(overlay: Overlay, top: str) -> list[tuple[str, bool]]:
    """List a path and all below it, parents first, each with whether it is carried.

    One that may not be written refuses them all.
    """
    rules, installed = overlay.fs.rules, InstalledFolders(overlay.cursor)
    opener = overlay.fs.opener()
    found, waiting, carried_count = [], [(top, False)], 0
    while waiting:
        path, carried = waiting.pop()
        try:
            paths.check_size(path, overlay.fs.limits)
            rules.check_entry(path, carried=carried)
        except JujuError as error:
            raise _holds(top, error) from None
        if carried:
            _read_carried(overlay, opener, path)
        found.append((path, carried))
        if overlay.existing(path).is_folder and (held := overlay.held_by(path)):
            carries = installed.carries(path)
            waiting += ((each, carries) for each in reversed(held))
            carried_count += len(held) if carries else 0
            total = len(found) + len(waiting)
            overlay.check_count(total, carried_count, f"The number of paths in {top}")
    return found


def _read_carried(overlay: Overlay, opener: FileOpener, path: str) -> None:
    """Read a carried file. It may be hard-linked, unless it is private or a secret's other name.

    An undo brings a hard link back as a copy, which can then be read.
    """
    node, folder = overlay.on_disk(path, linked_ok=True), overlay.on_disk(paths.split(path)[0])
    modes = [each.meta.mode for each in (node, folder) if each and each.meta]
    stat = overlay.cursor.peek(path) if len(modes) == 2 else None
    if stat and stat.links > 1 and (is_more_private(*modes) or opener.is_hidden(stat)):
        check_ordinary(path, stat)


def _holds(top: str, error: JujuError) -> JujuError:
    if reason := error.detail.get("reason"):
        error.message = f"{top} holds something {reason}, so it cannot be moved or deleted."
    else:
        error.message = f"{top} holds a path that is too deep or too long. {error.message}"
        error.recovery = "Move or delete it with a command."
    return error


def _not_root(path: str) -> str:
    if path == ROOT:
        error = paths.denied("The workspace's root", paths.Denial.PROTECTED)
        error.recovery = "Name a file or folder inside it."
        raise error
    return path
