"""The record of changes."""

from collections.abc import Iterator
from typing import Annotated, Any, Final

import attrs

from jujucore.history import Changeset
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.change_pages import fit_diff
from jujucore.tools.declaration import Gateway, Paged, tool
from jujucore.tools.paging import fill_page, page_of_list

_BATCH: Final = 25
_FILES_LISTED: Final = 50


@attrs.frozen(kw_only=True)
class ChangeHistory(Paged):
    changeset_id: Annotated[str | None, "Only this one, with all its files and diffs."] = None
    path: Annotated[str | None, "Only those that touched this file or folder."] = None


@attrs.frozen
class Changesets:
    changesets: tuple[Changeset, ...]


@tool(Gateway.HISTORY, Action.READ)
def change_history(call: Call, args: ChangeHistory) -> Changesets:
    """List the changesets made here by any client, newest first."""
    if args.changeset_id is None:
        return Changesets(fill_page(call, _newest(call, args.path and call.path(args.path))))
    call.mask_past_secrets()
    changeset = call.ws.changes.get(args.changeset_id)
    room = call.room - 400
    files = page_of_list(call, changeset.files)
    if len(files) == 1:
        if (fitted := fit_diff(call, files[0], room)) != files[0]:
            call.warnings.append("A diff is cut to fit the page; a larger maxBytes shows more.")
        files = (fitted,)
    return Changesets((attrs.evolve(changeset, files=files),))


def _newest(call: Call, path: str | None) -> Iterator[tuple[Any, Changeset]]:
    before = call.resume_at
    while batch := call.ws.changes.history(path, limit=_BATCH, before=before):
        for changeset in batch:
            yield before, attrs.evolve(changeset, files=changeset.files[:_FILES_LISTED])
            before = changeset.changeset_id
            if len(changeset.files) > _FILES_LISTED:
                call.truncated = True
                call.warnings.append(
                    f"{before} has {len(changeset.files):,} files; ask for it by id."
                )
