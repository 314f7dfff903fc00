"""`History`: all that is stored of a workspace's past. Writing needs the workspace's lock."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from jujucore.edits import ChangeSource, Draft
from jujucore.edits.steps import FileStep, Node, hashes_of
from jujucore.fs import paths
from jujucore.history.accepted_risks import AcceptedRisks
from jujucore.history.activities import Activities, Origin
from jujucore.history.blobs import Blobs
from jujucore.history.chats import Chats
from jujucore.history.format_1_blobs import Format1Blobs
from jujucore.history.head import Head, HeadEntry
from jujucore.history.journal import AFTER_ALL, ChangesetRecord, ChangesetStatus, Journal
from jujucore.history.large_files import LargeFiles
from jujucore.history.marks import Marks
from jujucore.history.plans import Plans
from jujucore.history.progress import Progress
from jujucore.history.retention import Retention, ranks_of
from jujucore.ids import new_id
from jujucore.installation import DAY, Installation
from jujucore.policy import Principal
from jujucore.tree.full_tree import INSTALLED_STAMP, is_never_recorded
from jujucore.tree.past_secrets import PastSecrets


class History:
    def __init__(self, installation: Installation, workspace_id: str) -> None:
        store, clock, folder = installation.store, installation.clock, installation.folder
        self.store, self.clock, self.workspace_id = store, clock, workspace_id
        self._settings = installation.settings
        cipher, old = installation.cipher, Format1Blobs(store, folder / "contents", workspace_id)
        self.cipher = cipher
        self.journal = Journal(store, cipher, workspace_id, clock)
        self.blobs = Blobs(store, cipher, old, workspace_id)
        self.past_secrets = PastSecrets(store, cipher, workspace_id)
        self.large_files = LargeFiles(folder / "large")
        self.plans = Plans(store, workspace_id, self._settings.limits, clock)
        self.marks = Marks(store, workspace_id)
        self.accepted_risks = AcceptedRisks(store, workspace_id)
        self.folder = folder
        self.chats = Chats(store, workspace_id, clock)
        self.activities = Activities(store, folder / "locks", workspace_id, clock)
        self.retention = Retention(installation, self.journal, self.blobs, workspace_id)
        #: Of the look or the restore that is under way in this process.
        self.progress: Progress | None = None
        self._head = Head(store, cipher, workspace_id)
        #: The point that `_head` is loaded for.
        self._newest: ChangesetRecord | None = None
        self._is_loaded = False

    def head(self) -> tuple[Head, ChangesetRecord | None]:
        """The folder as last recorded, by any process, and the newest point if there is one."""
        newest, loaded = self.journal.point_before(), self._newest
        if not self._is_loaded or _id_of(newest) != _id_of(loaded):
            is_older = self._is_loaded and loaded and self.journal.find(loaded.changeset_id)
            self._head.load(
                self.journal.paths_changed_after(loaded.seq) if loaded and is_older else None
            )
        self._newest, self._is_loaded = newest, True
        return self._head, newest

    def node_at(self, seq: int, path: str) -> Node | None:
        """What the path held at a point. This needs no lock."""
        step = self.journal.next_step(seq, path)
        return step.before if step else self._head.stored_node(path)

    def has(self, node: Node) -> bool:
        """Whether the node's content could be written back. This reads all of it."""
        if node.is_known_by_stat:
            return self.large_files.path_of(node) is not None
        return not node.is_hashed or self.blobs.is_sound(node.hash)

    def chunks(self, node: Node) -> Iterator[bytes]:
        if node.is_known_by_stat:
            return self.large_files.chunks(node)
        return self.blobs.chunks(node.hash)

    def add_point(
        self,
        origin: Origin,
        source: ChangeSource,
        steps: Sequence[FileStep],
        updates: Mapping[str, HeadEntry | None],
    ) -> ChangesetRecord | None:
        """Record what a look has found. Without steps, only the first look makes a point."""
        record = None
        with self._changing_head(durable=False):
            if steps or source is ChangeSource.FIRST:
                status = ChangesetStatus.COMMITTED
                record = self.journal.add(new_id("cs"), origin, source, status, steps)
                self._keep_contents(record, steps)
            self._head.write(updates)
        self._newest = record or self._newest
        return record

    def begin(
        self,
        draft: Draft,
        origin: Origin,
        changeset_id: str,
        targets: Sequence[ChangesetRecord],
        rewinds_to: int | None,
    ) -> ChangesetRecord:
        """Record a changeset's intent, once its contents are stored."""
        with self.store.transaction(durable=True):
            status = ChangesetStatus.COMMITTING
            record = self.journal.add(
                changeset_id,
                origin,
                draft.source,
                status,
                draft.steps,
                targets,
                rewinds_to,
                is_point=self._newest is not None,
            )
            self._keep_contents(record, draft.steps)
            self.plans.mark_used(draft, changeset_id)
        return record

    @contextmanager
    def concluding(
        self,
        record: ChangesetRecord,
        status: ChangesetStatus,
        steps: Sequence[FileStep] = (),
        *,
        is_partial: bool = False,
    ) -> Iterator[ChangesetRecord]:
        """Record a verdict with the `steps` that hold. The block shares its transaction."""
        is_point = status is ChangesetStatus.COMMITTED and record.origin is not None
        if is_point:
            self.head()
        with self._changing_head(durable=True):
            concluded = self.journal.conclude(record, status, steps if is_partial else None)
            if is_point:
                self._head.write(self._head_after(steps))
            yield concluded
        self._newest = concluded if is_point else self._newest

    def conclude(
        self,
        record: ChangesetRecord,
        status: ChangesetStatus,
        steps: Sequence[FileStep] = (),
        *,
        is_partial: bool = False,
    ) -> ChangesetRecord:
        with self.concluding(record, status, steps, is_partial=is_partial) as concluded:
            return concluded

    def save_plan(self, draft: Draft, by: Principal) -> tuple[str, float]:
        """Store a plan with its contents, and return its id and expiry."""
        after = hashes_of(step.after for step in draft.steps)
        new = {key: content for key, content in draft.contents.items() if key in after}
        size = sum(len(new[key]) for key in self.blobs.missing(new))
        total = self.retention.size_in_plans_alone() + size
        self._settings.limits.check("plan_bytes", total, "The new content of all open plans")
        self.blobs.put_all(new)
        with self.store.transaction(durable=False):
            plan_id, expires_at = self.plans.save(draft, by)
            self.blobs.keep_for_plan(new, expires_at)
        return plan_id, expires_at

    def sweep(self, *, is_abandoned: bool = False) -> None:
        """Drop what has expired. Where the folder is gone, a short disk takes the rest in time."""
        free, kept_free = self.retention.disk_space()
        if is_abandoned and free < kept_free:
            head, newest = self.head()
            if (
                newest
                and newest.created_at < self.clock() - self._settings.limits.history_days * DAY
            ):
                head.distrust(head)
                self.blobs.drop_all()
                self.past_secrets.drop_all()
        # An expired plan stays for a day, so that its caller is told why it no longer applies.
        self.plans.sweep(self.clock() - DAY)
        self.chats.sweep(self.clock() - self._settings.limits.history_days * DAY)
        turns = (self.journal.of_turn(turn_id) for turn_id in self.activities.open_turns())
        open_since = min((points[-1].seq for points in turns if points), default=AFTER_ALL)
        self.retention.sweep(min(self.marks.oldest(), open_since))

    @contextmanager
    def _changing_head(self, *, durable: bool) -> Iterator[None]:
        try:
            with self.store.transaction(durable=durable):
                yield
        except BaseException:
            self._is_loaded = False
            raise

    def _keep_contents(self, record: ChangesetRecord, steps: Iterable[FileStep]) -> None:
        if ranks := ranks_of(steps):
            self.blobs.keep_for_changeset(record.seq, ranks)

    def _head_after(self, steps: Sequence[FileStep]) -> dict[str, HeadEntry | None]:
        """The rows that JUJU's own steps change. An edit may also reach what is never recorded."""
        updates: dict[str, HeadEntry | None] = {}
        for step in sorted(steps, key=lambda step: step.path):
            parent, node = paths.split(step.path)[0], step.after
            above = updates[parent] if parent in updates else self._head.get(parent)
            is_covered = parent == paths.ROOT or (above and above.stamp != INSTALLED_STAMP)
            if node is None:
                updates[step.path] = None
            elif is_covered and not step.carried:
                globs = self._settings.never_record_globs
                if not is_never_recorded(step.path, node.is_folder, globs):
                    updates[step.path] = HeadEntry(node, step.area)
        return updates


def _id_of(record: ChangesetRecord | None) -> str | None:
    return record.changeset_id if record else None
