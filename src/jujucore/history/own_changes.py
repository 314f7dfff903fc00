"""What a series of steps changed, without what others did to the same files between them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import attrs

from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.fs import WorkspaceFS, paths
from jujucore.history.merging import merged_file
from jujucore.history.reversals import is_idle, net_steps
from jujucore.history.stored import History
from jujucore.ids import hash_of
from jujucore.tree.areas import Area


class OwnChanges:
    """Each path goes from how it was before its first step to how the steps alone would leave it.

    A patch of these therefore applies to the folder as it was at the start.
    """

    def __init__(
        self,
        fs: WorkspaceFS,
        history: History,
        steps: Iterable[FileStep],
        *,
        chosen: Collection[str] = (),
        most_merged: int | None = None,
    ) -> None:
        """The steps are oldest first. An ignored file is merged only if `chosen` names it."""
        self._fs = fs
        self._blobs = history.blobs
        self._merged: dict[str, bytes] = {}
        #: One step for each path that differs.
        self.steps: list[FileStep] = []
        #: The paths whose step also holds somebody else's change, which could not be taken out.
        self.mixed: set[str] = set()

        by_path = defaultdict[str, list[FileStep]](list)
        for step in steps:
            by_path[step.path].append(step)
        room = len(by_path) if most_merged is None else most_merged
        for path, own in sorted(by_path.items()):
            runs, areas = _unbroken_runs(own), {step.area for step in own}
            is_asked = any(paths.is_within(path, each) for each in chosen)
            is_shown = areas <= ({Area.FILE, Area.IGNORED} if is_asked else {Area.FILE})
            if len(runs) > 1 and room and is_shown and fs.rules.allows(path):
                room -= 1
                own = [attrs.evolve(own[-1], before=own[0].before, after=self._replayed(runs))]
            self.steps += net_steps(own)

    def read(self, content_hash: str) -> bytes:
        """Return a version's contents, which may be a merge that was never on disk."""
        merged = self._merged.get(content_hash)
        return self._blobs.read(content_hash) if merged is None else merged

    def _replayed(self, runs: Sequence[FileStep]) -> Node | None:
        node = runs[0].after
        for run in runs[1:]:
            node = self._after(run, node)
        return node

    def _after(self, run: FileStep, node: Node | None) -> Node | None:
        """Return what the run would have made of `node`, in place of the version that it found."""
        found, left = run.before, run.after
        if left is None:
            self.mixed.discard(run.path)
            return None
        if node and found and node.kind is left.kind and _mode(found) == _mode(left):
            left = attrs.evolve(left, meta=node.meta, executable=node.executable)
        if same_content(found, node):
            return left
        if same_content(found, left):
            return node and attrs.evolve(left, kind=node.kind, hash=node.hash, size=node.size)
        if (raw := merged_file(self._fs, run.path, (found, node, left), self.read)) is None:
            self.mixed.add(run.path)
            return run.after
        self._merged[content_hash := hash_of(raw)] = raw
        return attrs.evolve(left, hash=content_hash, size=len(raw))


def _unbroken_runs(steps: Sequence[FileStep]) -> list[FileStep]:
    """Join the steps of one path between which nobody else changed it."""
    runs = [steps[0]]
    for step in steps[1:]:
        if is_idle(FileStep(step.path, runs[-1].after, step.before)):
            runs[-1] = attrs.evolve(runs[-1], after=step.after)
        else:
            runs.append(step)
    return runs


def _mode(node: Node) -> int | None:
    return node.meta.mode if node.meta else None
