"""What a crash in recording or pruning must leave, on either disk. A rewind is a `Trial`.

8. The point before a command is durable, and comes back exactly.
9. All that the newest point holds is stored, and the next look goes on from there.
10. The stored bytes are counted truly, and stay within the quota.
11. A database that a program can open is one whole version, even before the recovery.
"""

from fuzz.crashes.scenarios import DAMAGED, PROJECT, file
from fuzz.crashes.trees import replant, view
from jujucore import JujuError
from jujucore.fs import Kind


class Recording:
    """A command damages the folder. Before it comes the first point, or a later look."""

    def __init__(self, is_first, tree=PROJECT, damaged=DAMAGED):
        self.settings = {}
        self._is_first, self._tree, self._damaged = is_first, tree, damaged
        name = next((path for path, thing in tree.items() if thing.kind is Kind.FILE), "older")
        self._older = {**tree, name: file("an older version\n")}

    def set_up(self, machine):
        if not self._is_first:
            replant(machine, self._older)
            machine.ws.timeline.mark("older")
        replant(machine, self._tree)

    def act(self, machine):
        with machine.ws.timeline.turn("a command"):
            replant(machine, self._damaged)
            machine.watcher.after("commit")

    def check(self, machine):
        check_store(machine)
        if view(machine) == self._tree:
            return check_comes_back(machine, self._tree)
        try:
            machine.ws.timeline.rewind()
        except JujuError as error:
            raise AssertionError(f"invariant 8: {error}") from error
        assert view(machine) == self._tree, "invariant 8"
        return None


class Pruning:
    """A look has to make room, and finds a file back at the version that is next to go."""

    def __init__(self, quota=1400, back_to=1):
        self.settings = {"limits": {"history_bytes": quota}}
        self._back_to = back_to

    def set_up(self, machine):
        # A version takes 135 bytes, so 1,400 hold ten. Both of number 0 have to go for these.
        for number in range(6):
            replant(machine, self._tree(number, number))
            machine.ws.timeline.mark(str(number))
        assert len(machine.ws.timeline.rewind("0", dry_run=True).not_restored) == 2
        replant(
            machine,
            {**self._tree(self._back_to, 6), "new": file("one two three four five six seven\n")},
        )

    def act(self, machine):
        machine.ws.timeline.mark()
        machine.changes.sweep()

    def check(self, machine):
        check_store(machine)
        check_comes_back(machine, view(machine))

    def _tree(self, *versions):
        return {
            name: file("".join(f"{name}{version}-{n}....."[:8] for n in range(3)))
            for name, version in zip("ab", versions, strict=True)
        }


WORKS = {
    "first point": Recording(is_first=True),
    "later look": Recording(is_first=False),
    "pruning": Pruning(),
}


def check_store(machine):
    history = machine.changes.stored
    head = history.head()[0]
    assert all(history.has(head.node(path)) for path in head), "invariant 9"
    ((size,),) = history.store.rows(
        "SELECT (SELECT total(length(data)) FROM blob_data)"
        " + (SELECT total(length(data)) FROM chunks)"
    )
    assert size == history.blobs.size <= machine.ws.fs.limits.history_bytes, "invariant 10"


def check_comes_back(machine, tree):
    point = machine.ws.timeline.mark()
    check_store(machine)
    replant(machine, {})
    machine.ws.timeline.rewind(point.point_id)
    assert view(machine) == tree, "invariant 9"
