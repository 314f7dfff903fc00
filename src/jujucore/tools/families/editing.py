"""Changing files, and undoing it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import Annotated, ClassVar, TypeVar

import attrs

from jujucore.edits import (
    Create,
    Delete,
    Draft,
    FileOperation,
    MakeDirectory,
    Move,
    Patch,
    ReplaceExact,
    ReplaceFile,
    ReplaceInFiles,
    Write,
)
from jujucore.edits.effects import Effect, effect_of
from jujucore.fs.paths import ROOT
from jujucore.history import FileChange, Plan
from jujucore.policy import Action
from jujucore.policy.standing_approvals import ANY_EDIT
from jujucore.text.lines import LineEnding
from jujucore.tools.call import Call
from jujucore.tools.change_pages import fit_files, saved_plan
from jujucore.tools.declaration import Bounded, Effectful, Gateway, Prepared, tool
from jujucore.wire import Between

R = TypeVar("R")

ExpectedHash = Annotated[str | None, "From read_files; refuses a changed file."]
Encoding = Annotated[str | None, "Only if detection gets it wrong."]


@attrs.frozen(kw_only=True)
class Editing(Effectful):
    milder_action: ClassVar[Action | None] = Action.PLAN

    dry_run: Annotated[bool, "Only give a plan for apply_changes."] = False

    def is_milder(self) -> bool:
        return self.dry_run


@attrs.frozen
class Changed:
    """The result of an edit. After a dry run it has a plan in place of a changeset."""

    changeset_id: str | None
    plan_id: str | None = attrs.field(default=None, kw_only=True)
    plan_hash: str | None = attrs.field(default=None, kw_only=True)
    expires_at: datetime | None = attrs.field(default=None, kw_only=True)
    files: tuple[FileChange, ...]


@attrs.frozen(kw_only=True)
class WriteFile(Editing):
    path: str
    content: Annotated[str, "The whole file, never a part with placeholders."]
    expected_hash: ExpectedHash = None
    encoding: Annotated[str | None, "To write in, if not the file's own or UTF-8."] = None
    eol: Annotated[LineEnding | None, "To change its line endings."] = None


@tool(Gateway.EDIT, Action.MUTATE)
def write_file(call: Call, args: WriteFile) -> Prepared[Changed]:
    """Create or overwrite a file. Makes parent folders, and keeps an existing file's encoding and
    line endings. To change part of a file, use edit_file."""
    write = Write(
        args.path,
        args.content,
        expected_hash=args.expected_hash,
        encoding=args.encoding,
        eol=args.eol,
    )
    return _edit(call, args, write)


@attrs.frozen(kw_only=True)
class EditFile(Editing):
    path: str
    find: Annotated[str, "Exact text, white space included. Not a regex."]
    replace: Annotated[str, "Written literally."]
    expected_count: Annotated[int, "How often `find` occurs; default 1.", Between(1)] = 1
    expected_hash: ExpectedHash = None
    encoding: Encoding = None
    cell: Annotated[str | int | None, "A notebook cell's id or number."] = None


@tool(Gateway.EDIT, Action.MUTATE)
def edit_file(call: Call, args: EditFile) -> Prepared[Changed]:
    """Replace exact text in a file. It never guesses: unless `find` occurs exactly expectedCount
    times, nothing changes."""
    replacement = ReplaceExact(
        args.path,
        args.find,
        args.replace,
        expected_count=args.expected_count,
        expected_hash=args.expected_hash,
        encoding=args.encoding,
        cell=args.cell,
    )
    return _edit(call, args, replacement)


@attrs.frozen(kw_only=True)
class DeletePath(Editing):
    path: str
    recursive: Annotated[bool, "Needed for a folder that is not empty."] = False


@tool(Gateway.EDIT, Action.MUTATE)
def delete_path(call: Call, args: DeletePath) -> Prepared[Changed]:
    """Delete a file or folder. It can be undone."""
    return _edit(call, args, Delete(args.path, recursive=args.recursive))


@attrs.frozen(kw_only=True)
class MovePath(Editing):
    path: str
    destination: Annotated[str, "The whole new path, which must not exist."]
    update_imports: Annotated[bool, "Fix imports too, in Python, JS and TS."] = False


@tool(Gateway.EDIT, Action.MUTATE)
def move_path(call: Call, args: MovePath) -> Prepared[Changed]:
    """Move or rename a file or folder. Makes parent folders, and never overwrites."""
    ends = call.path(args.path), call.path(args.destination)
    return _drafted(call, args, call.ws.code.draft_move(*ends, update_imports=args.update_imports))


@attrs.frozen(kw_only=True)
class MakeFolder(Editing):
    path: str


@tool(Gateway.EDIT, Action.MUTATE)
def make_directory(call: Call, args: MakeFolder) -> Prepared[Changed]:
    """Make a folder and its parents."""
    return _edit(call, args, MakeDirectory(args.path))


@attrs.frozen(kw_only=True)
class ApplyPatch(Editing):
    patch: Annotated[str, "A unified or git diff, or the `*** Begin Patch` format."]


@tool(Gateway.EDIT, Action.MUTATE)
def apply_patch(call: Call, args: ApplyPatch) -> Prepared[Changed]:
    """Apply a patch to one or many files, all or nothing. It can create, delete and rename. Hunk
    counts may be off. Context must be exact, and unique or placed by a line number or anchor."""
    return _edit(call, args, Patch(args.patch))


@attrs.frozen(kw_only=True)
class ReplaceEverywhere(Editing):
    find: Annotated[str, "Literal, unless `regex`."]
    replace: Annotated[str, "Literal; with `regex`, \\1 and \\g<name> are groups."]
    regex: Annotated[bool, "Python syntax, on whole files; ^ and $ match at each line."] = False
    path: Annotated[str, "A folder or file; default the root."] = ROOT
    glob: Annotated[str | None, "Only these files, such as *.py or src/**."] = None
    expected_count: Annotated[int | None, "Refuses any other total.", Between(1)] = None
    include_ignored: Annotated[bool, "Also git-ignored files and node_modules."] = False
    encoding: Annotated[str | None, "For files that are not UTF-8."] = None


@tool(Gateway.EDIT, Action.MUTATE)
def replace_in_files(call: Call, args: ReplaceEverywhere) -> Prepared[Changed]:
    """Replace every occurrence across files, as one changeset. Binary files are left alone. Use
    dryRun to see the diffs first."""
    replacement = ReplaceInFiles(
        args.find,
        args.replace,
        regex=args.regex,
        path=args.path,
        glob=args.glob,
        expected_count=args.expected_count,
        include_ignored=args.include_ignored,
        encoding=args.encoding,
    )
    return _edit(call, args, replacement)


@attrs.frozen(kw_only=True)
class PreviewChanges(Bounded):
    operations: Annotated[
        tuple[Create | ReplaceFile | ReplaceExact | Delete | Move, ...],
        "In order; several may touch one file. create never overwrites.",
        Between(1),
    ]


@tool(Gateway.EDIT, Action.PLAN)
def preview_changes(call: Call, args: PreviewChanges) -> Prepared[Plan]:
    """Plan changes to several files as one, and see their diffs. Nothing changes until
    apply_changes is given the planId and planHash."""
    draft = call.ws.changes.draft(args.operations, absolute_ok=True, by=call.principal)
    return _prepared(call, draft, lambda: saved_plan(call, draft))


@attrs.frozen(kw_only=True)
class ApplyChanges(Effectful):
    plan_id: str
    plan_hash: str


@tool(Gateway.EDIT, Action.MUTATE)
def apply_changes(call: Call, args: ApplyChanges) -> Prepared[Changed]:
    """Apply a whole plan once. If any of its files has changed, nothing is written."""
    draft = call.ws.changes.draft_of_plan(args.plan_id, args.plan_hash, by=call.principal)
    return _to_apply(call, draft, was_shown=True)


@attrs.frozen(kw_only=True)
class RollbackChanges(Effectful):
    changeset_id: Annotated[str, "From the edit's result or change_history, or a turnId."]
    merge: Annotated[bool, "Keep later changes to other lines."] = False
    paths: tuple[str, ...] = ()


@tool(Gateway.EDIT, Action.MUTATE)
def rollback_changes(call: Call, args: RollbackChanges) -> Prepared[Changed]:
    """Undo a changeset. It is refused if any of its files has changed since, so undo the newest
    first, or pass `merge`."""
    call.mask_past_secrets()
    draft = call.ws.changes.draft_undo(args.changeset_id, merge=args.merge, paths=args.paths)
    return _to_apply(call, draft)


def _edit(call: Call, args: Editing, operation: FileOperation) -> Prepared[Changed]:
    draft = call.ws.changes.draft([operation], absolute_ok=True, by=call.principal)
    return _drafted(call, args, draft)


def _drafted(call: Call, args: Editing, draft: Draft) -> Prepared[Changed]:
    if not args.dry_run:
        return _to_apply(call, draft)

    def planned() -> Changed:
        plan = saved_plan(call, draft)
        return Changed(
            None,
            plan.files,
            plan_id=plan.plan_id,
            plan_hash=plan.plan_hash,
            expires_at=plan.expires_at,
        )

    return _prepared(call, draft, planned)


def _to_apply(call: Call, draft: Draft, *, was_shown: bool = False) -> Prepared[Changed]:
    @contextmanager
    def commit() -> Iterator[Changed]:
        with call.ws.changes.commit(draft, by=call.principal) as changeset:
            call.seen_files.note_written(draft)
            call.warnings += changeset.warnings
            files = [attrs.evolve(f, diff=None) if was_shown else f for f in changeset.files]
            yield Changed(changeset.changeset_id, fit_files(call, files))

    return _prepared(call, draft, commit)


def _prepared(
    call: Call, draft: Draft, commit: Callable[[], R | AbstractContextManager[R]]
) -> Prepared[R]:
    changes = call.ws.changes
    call.seen_files.check(draft)
    call.warnings += draft.warnings
    must_ask = changes.must_ask(draft, call.principal)
    prepared = Prepared(draft.digest, lambda: changes.review(draft), commit, must_ask)

    def effect() -> Effect:
        # What a file that starts programs will do depends on all of it.
        found = effect_of(draft)
        return found._replace(digest=draft.digest) if must_ask else found

    return attrs.evolve(prepared, effect=effect, standing=None if must_ask else ANY_EDIT)
