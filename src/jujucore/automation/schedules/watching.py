"""What a watching trigger sees now, as a mark. A mark that differs from the last makes a slot."""

from contextlib import suppress
from functools import lru_cache

import attrs

from jujucore.automation.access import UnattendedAccess
from jujucore.automation.schedules.records import ScheduleRecords, Terms
from jujucore.automation.schedules.spec import VERIFICATION
from jujucore.errors import JujuError
from jujucore.fs.git.repository import Repository
from jujucore.fs.globs import Glob
from jujucore.verify import Fingerprint
from jujucore.workspace import Workspace


@attrs.frozen
class TriggerWatcher:
    records: ScheduleRecords
    reach: UnattendedAccess

    def mark(self, ws: Workspace, terms: Terms, last: str = "") -> str:
        """Return what the trigger sees now, or `last` if there is nothing to see."""
        spec = terms.spec
        if spec.watch:
            files = ws.verify.fingerprint()
            return _digest(files, spec.watch) if files.is_whole else last
        if spec.on_commit:
            repository = Repository.around(ws.root)
            return (repository and repository.head()[1]) or ws.git.head()[1] or last
        if spec.after == VERIFICATION:
            return ws.verify.newly_passed_digest(last, by=terms.principal) or last
        if spec.after and (found := self._milestone(ws, spec.after)):
            return found[1]
        return last

    def is_stale(self, ws: Workspace, terms: Terms) -> bool:
        """Whether the files have changed since the milestone that it follows."""
        after = terms.spec.after
        if after is None or after == VERIFICATION or not (found := self._milestone(ws, after)):
            return False
        source_id, _, digest = found
        return self.reach.tree_digest(source_id) != digest

    def _milestone(self, ws: Workspace, schedule_id: str) -> tuple[str, str, str] | None:
        """Find a milestone's workspace, run and tree digest, here or else in its first one."""
        with suppress(JujuError):  # That schedule may have been swept.
            places = self.records.get(schedule_id).terms.places
            source_id = ws.workspace_id if ws.workspace_id in places else next(iter(places))
            if milestone := self.records.progress(schedule_id, source_id)[0].milestone:
                return source_id, *milestone
        return None


# A fingerprint stays the same object until a file changes.
@lru_cache(maxsize=16)
def _digest(files: Fingerprint, globs: tuple[str, ...]) -> str:
    watched = Glob(*globs, *(f"{glob}/**" for glob in globs), any_depth=True).select(files.files)
    return Fingerprint({path: files.files[path] for path in watched}).digest
