"""Lists of changed files, cut to fit a page."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from jujucore.edits import Draft
from jujucore.fs.rules import PathRules
from jujucore.history import FileChange, Plan
from jujucore.history.describing import WITHHELD
from jujucore.render.changes import DIFF_CUT
from jujucore.tools.call import Call
from jujucore.tools.paging import fitting_length
from jujucore.wire import size_of

_CUT = f"{DIFF_CUT}\n"


def saved_plan(call: Call, draft: Draft) -> Plan:
    plan = call.ws.changes.save(draft, by=call.principal)
    return attrs.evolve(plan, files=fit_files(call, plan.files))


def fit_files(call: Call, files: Sequence[FileChange]) -> tuple[FileChange, ...]:
    """Cut the list to fit a page. Names are kept before diffs, and short diffs before long."""
    kept: list[FileChange] = []
    for file in files:
        call.room -= size_of(attrs.evolve(file, diff=_CUT))
        if call.room < 0 and kept:
            call.truncated = True
            call.warnings.append(f"{len(files) - len(kept):,} more files are not listed.")
            break
        kept.append(file)
    shortest_first = sorted(range(len(kept)), key=lambda index: len(kept[index].diff or ""))
    for done, index in enumerate(shortest_first):
        kept[index] = fit_diff(call, kept[index], call.room // (len(kept) - done) + len(_CUT))
        call.room -= size_of(kept[index].diff) - len(_CUT)
    return tuple(kept)


def without_secrets(rules: PathRules, data: Mapping[str, Any]) -> Mapping[str, Any]:
    """Remove from a stored result what it says of files that have become secret since."""

    def shown(file: dict[str, Any]) -> dict[str, Any]:
        is_open = all(rules.allows(file[key]) for key in ("path", "destination") if key in file)
        return file if is_open else {**file, "hash": None, "diff": WITHHELD}

    return {**data, "files": list(map(shown, data["files"]))} if "files" in data else data


def fit_diff(call: Call, file: FileChange, room: int) -> FileChange:
    diff = file.diff or ""
    if len(diff) <= len(_CUT) or fitting_length(diff, room) == len(diff):
        return file
    call.truncated = True
    kept = diff[: fitting_length(diff, room - len(_CUT))]
    return attrs.evolve(file, diff=kept[: kept.rfind("\n") + 1] + _CUT)
