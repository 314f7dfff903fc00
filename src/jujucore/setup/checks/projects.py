"""The workspace, and what is known of the others."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from jujucore.config import HINTS_FILE
from jujucore.fs.git.repository import Repository
from jujucore.installation import Installation
from jujucore.messages import some_of
from jujucore.registry.remotes import PUSH, remotes_at
from jujucore.setup.findings import Health, Result
from jujucore.workspace import Workspace


def workspace(ws: Workspace) -> Iterator[Result]:
    yield Result(Health.OK, f"{ws.root}, trust {ws.policy.trust}")
    if problem := ws.fs.narrowing.problem:
        mend = f"Correct {HINTS_FILE}, or put it back. To allow more, run: juju trust --accept"
        yield Result(Health.FAULT if ws.fs.narrowing.error else Health.WARNING, problem, mend)
    if notice := ws.installation.adoptions.notice(ws.root):
        yield Result(Health.OFF, notice, "Only if it is the same project, run: juju adopt")
    if not os.access(ws.root, os.W_OK):
        yield Result(
            Health.WARNING,
            "You cannot write there.",
            "Fix the folder's permissions so that JUJU can edit it.",
        )


def recovery(installation: Installation, ws: Workspace | None) -> Iterator[Result]:
    waiting = []
    for workspace_id, root in installation.roots().items():
        if not installation.has_work_under_way(workspace_id):
            continue
        with Workspace.open(root, settings=installation.settings, allow_unsafe_root=True) as other:
            waiting += [(root, found)] if (found := other.changes.interrupted()) else []
    for root, found in waiting:
        where = "" if ws and root == ws.root else f" --root {shlex.quote(str(root))}"
        detail = (
            f"{found.changeset_id} was interrupted in {root}, so nothing can be changed there"
            " until it is recovered."
        )
        yield Result(Health.FAULT, detail, f"Run: juju recover{where}")
    if not waiting:
        yield Result(Health.OK, "no change was cut off")


def remotes(ws: Workspace) -> Iterator[Result]:
    now, known = remotes_at(ws.root), ws.installation.remotes.known(ws.workspace_id)
    fetched = {name: place for name, place in now.items() if not name.endswith(PUSH)}
    troubles = [*_changed(known, now), *_duplicates(ws, fetched)]
    yield from troubles
    if fetched and not troubles:
        yield Result(Health.OK, ", ".join(f"{name} is {place}" for name, place in fetched.items()))


def _changed(known: dict[str, str], now: dict[str, str]) -> Iterator[Result]:
    for name, was in known.items():
        plain = name.removesuffix(PUSH)
        is_said_already = name != plain and (was, now.get(name)) == (
            known.get(plain),
            now.get(plain),
        )
        if now.get(name) != was and not is_said_already:
            detail = f"{name} was {was}, and is now {now.get(name, 'gone')}."
            yield Result(
                Health.WARNING, detail, "If that is right, run: juju doctor --accept-remotes"
            )


def _duplicates(ws: Workspace, fetched: dict[str, str]) -> Iterator[Result]:
    ours = _repository_of(ws.root)
    clones = {
        root: set(remotes_at(root).values())
        for root in ws.installation.roots().values()
        if _repository_of(root) != ours
    }
    for place in dict.fromkeys(fetched.values()):
        if len(names := [name for name in fetched if fetched[name] == place]) > 1:
            detail = f"{' and '.join(names)} are the same: {place}."
            yield Result(Health.WARNING, detail, "Drop one with `git remote remove`.")
        if others := [root for root, places in clones.items() if place in places]:
            detail = f"{place} is also cloned in {some_of(others)}."
            mend = "Clones do not share a release freeze. Where that matters, use a git worktree."
            yield Result(Health.WARNING, detail, mend)


def _repository_of(root: Path) -> Path | None:
    repository = Repository.around(root)
    return repository.folders[-1] if repository else None
