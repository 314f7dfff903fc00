"""Plans, changesets and the audit trail."""

from collections.abc import Iterable, Iterator
from typing import Final

from jujucli.render.code import leftovers
from jujucli.render.plain import Data, Renderers, diff, table
from jujucli.terminal import word

_OP_COLOURS: Final = {"create": "green", "delete": "red", "modify": "yellow", "move": "cyan"}
_FILES_IN_LOG: Final = 8


def changed(data: Data) -> Iterator[str]:
    yield from _changed_files(data["files"])
    yield from leftovers(data) if "leftovers" in data else ()
    if data.get("planId"):
        apply = f"--plan-id {data['planId']} --plan-hash {data['planHash']}"
        yield f"Nothing has changed yet. To apply: juju call apply_changes {word(apply)}"
    elif data.get("changesetId"):
        yield f"Recorded as {word(data['changesetId'], fg='yellow')}."


def changesets(data: Data) -> Iterator[str]:
    for changeset in data["changesets"]:
        undoes = f" of {changeset['undoes']}" if "undoes" in changeset else ""
        facts = [changeset["createdAt"], changeset["principal"], changeset["source"] + undoes]
        status = word(changeset["status"], fg=None if changeset["status"] == "committed" else "red")
        status += "" if changeset.get("undoable", True) else "  (can no longer be undone)"
        yield "  ".join([word(changeset["changesetId"], fg="yellow"), *map(word, facts), status])
        files = changeset["files"]
        if any(file["diff"] is not None for file in files):
            yield from _changed_files(files)
            continue
        yield from (f"    {_file_line(file)}" for file in files[:_FILES_IN_LOG])
        if len(files) > _FILES_IN_LOG:
            yield f"    and {len(files) - _FILES_IN_LOG:,} more"


def events(data: Data) -> Iterable[str]:
    columns = ("at", "operationId", "principal", "tool", "phase", "code", "subject")
    headings = ("time", "operation", "by", "tool", "phase", "code", "subject")
    return table(
        headings, [[event.get(column, "") for column in columns] for event in data["events"]]
    )


def _changed_files(files: Iterable[Data]) -> Iterator[str]:
    for file in files:
        yield _file_line(file)
        yield from diff(file["diff"] or "")


def _file_line(file: Data) -> str:
    target = f" -> {word(file['destination'])}" if "destination" in file else ""
    kind = f" ({word(file['type'])})" if "type" in file else ""
    return f"{word(file['op'], fg=_OP_COLOURS.get(file['op']))} {word(file['path'])}{target}{kind}"


BY_RESULT: Final[Renderers] = {
    "Changed": changed,
    "Plan": changed,
    "RenamePlan": changed,
    "Changesets": changesets,
    "AuditEvents": events,
}
