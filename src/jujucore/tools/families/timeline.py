"""Seeing whatever happened to the project, and going back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, Final

import attrs

from jujucore.history import Point, Rewound, TimelineDiff
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Effectful, Gateway, Paged, Prepared, tool
from jujucore.tools.paging import fill_page, fitting, fitting_length

_BATCH: Final = 100
_TARGET: Final = "A pointId, mark, turnId, or time such as 20m."


@attrs.frozen(kw_only=True)
class TimelineList(Paged):
    path: Annotated[str | None, "Only those that touched this file or folder."] = None


@attrs.frozen
class Points:
    points: tuple[Point, ...]


@tool(Gateway.HISTORY, Action.READ)
def timeline_list(call: Call, args: TimelineList) -> Points:
    """List the project's points in time, newest first, whoever changed it."""
    path = args.path and call.path(args.path)
    call.mask_past_secrets()  # A label may hold what was no secret yet when it was written.

    def newest() -> Iterator[tuple[Any, Point]]:
        before = call.resume_at
        while batch := call.ws.timeline.points(path, limit=_BATCH, before=before):
            for point in batch:
                yield before, point
                before = point.point_id

    return Points(fill_page(call, newest()))


@attrs.frozen(kw_only=True)
class TimelineMark(Arguments):
    name: str


@tool(Gateway.EDIT, Action.PLAN, waits=True)
def timeline_mark(call: Call, args: TimelineMark) -> Prepared[Point]:
    """Name the project as it is now, to compare with or rewind to later."""
    return Prepared("", str, lambda: call.ws.timeline.mark(args.name, by=call.principal))


@attrs.frozen(kw_only=True)
class DiffPoints(Paged):
    from_point: Annotated[str | None, f"{_TARGET} Default: the newest turn."] = None
    to_point: Annotated[str | None, "Default now."] = None
    paths: tuple[str, ...] = ()


@tool(Gateway.HISTORY, Action.READ, waits=True)
def timeline_diff(call: Call, args: DiffPoints) -> TimelineDiff:
    """Show what changed between two points, as one patch. Ignored files, secrets and git are only
    named."""
    found = call.ws.timeline.diff(
        args.from_point, args.to_point, paths=args.paths, by=call.principal
    )
    call.mask_past_secrets()
    # A secret must be masked whole, before a page's end can cut it in two.
    patch = call.view.text(found.patch) if call.view else found.patch
    start = call.resume_at or 0
    files = () if start else fitting(call, found.files, call.room // 2)
    if not start and len(files) < len(found.files):
        call.warnings.append(f"{len(found.files) - len(files):,} more files are not listed.")
    end = start + max(fitting_length(patch[start:], call.room), 1)
    if end < len(patch):
        call.continue_at = end = patch.rfind("\n", start, end) + 1 or end
    return attrs.evolve(found, files=files, patch=patch[start:end])


@attrs.frozen(kw_only=True)
class Rewind(Effectful):
    milder_action: ClassVar[Action | None] = Action.PLAN

    point: Annotated[str, _TARGET]
    paths: tuple[str, ...] = ()
    dry_run: bool = False

    def is_milder(self) -> bool:
        return self.dry_run


@tool(Gateway.EDIT, Action.MUTATE, waits=True)
def rewind(call: Call, args: Rewind) -> Prepared[Rewound]:
    """Restore the project to a point, with ignored files and git. Rewinding to undoPointId
    takes that back. Taking back others' work asks the owner."""
    changes, rewinding = call.ws.changes, call.ws.timeline.rewinding
    with changes.exclusive(for_reading=args.dry_run):
        plan = rewinding.plan(args.point, args.paths)
    if args.dry_run:
        return Prepared("", str, lambda: _fitted(call, plan.preview))

    @contextmanager
    def commit() -> Iterator[Rewound]:
        with rewinding.commit(plan, call.principal) as (written, rewound):
            call.seen_files.note_written(written)
            yield _fitted(call, rewound)

    must_ask = changes.must_ask(plan.reversal, call.principal)
    return Prepared(plan.digest, lambda: changes.review(plan.reversal), commit, must_ask)


def _fitted(call: Call, rewound: Rewound) -> Rewound:
    return attrs.evolve(
        rewound,
        not_restored=fitting(call, rewound.not_restored, call.room // 2),
        files=fitting(call, rewound.files, call.room),
    )
