"""`ws.notes`."""

from functools import partial

from jujucore.fs import WorkspaceFS
from jujucore.installation import Installation
from jujucore.notes.handoffs import Handoffs
from jujucore.notes.memory import Memories
from jujucore.notes.redaction import Redactor
from jujucore.notes.storage import NoteGuard
from jujucore.notes.todos import Todos
from jujucore.tree import Tree


class Notes:
    """The notes that a workspace's principals share. JUJU decides nothing by what they say."""

    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        installation: Installation,
        workspace_id: str,
        guard: NoteGuard | None = None,
    ) -> None:
        parts = (installation, workspace_id, partial(Redactor, fs, tree), guard)
        self.todos = Todos(*parts)
        self.handoffs = Handoffs(*parts)
        self.memory = Memories(*parts)
        self._with_guard = partial(Notes, fs, tree, installation, workspace_id)

    def guarded(self, guard: NoteGuard) -> "Notes":
        """The same notes, where a change that a client must ask for raises `NeedsApproval`."""
        return self._with_guard(guard)
