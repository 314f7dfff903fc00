"""The overview, and the list of tools."""

from collections.abc import Iterable, Iterator
from typing import Final

from jujucore.messages import counted
from jujucore.render.forms import Data, Form, Forms, outline
from jujucore.render.style import Style
from jujucore.wire import compact_json

TASK_FIELDS: Final = "tasks taskId command recipeDigest cwd"


def tasks(found: Iterable[Data], style: Style) -> Iterator[str]:
    for task in found:
        where = f" (in {task['cwd']})" if "cwd" in task else ""
        yield style.word(f"Task {task['taskId']}: {task['command']}{where}")


def _overview(data: Data, style: Style) -> Iterator[str]:
    languages = ", ".join(f"{name} {count}" for name, count in data["languages"].items())
    facts = [counted(data["fileCount"], "file"), languages]
    if git := data["git"]:
        facts.append(f"git {git['branch'] or '(detached)'} at {(git['head'] or 'no commit')[:12]}")
    yield style.word(f"{data['name']}: {'; '.join(filter(None, facts))}")
    lists = {
        "Top level": data["topLevel"],
        "Manifests": [" ".join(each.values()) for each in data["manifests"]],
        "For read_instructions": data["instructions"],
    }
    yield from outline({name: items for name, items in lists.items() if items}, style)
    yield from tasks(data["tasks"], style)
    limited = [
        f"{action}: {what}" for action, what in data["capabilities"].items() if what != "allow"
    ]
    yield ", ".join([f"Trust {data['trustMode']}", f"profile {data['profile']}", *limited])
    rest = {key: data[key] for key in ("recoveryRequired", "limits", "handoff") if data.get(key)}
    if len(data["workspaces"]) > 1:
        rest["workspaces"] = data["workspaces"]
    yield from outline(rest, style)


def _explanations(data: Data, style: Style) -> Iterator[str]:
    gateway = None
    for tool in data["tools"]:
        if tool["gateway"] != gateway:
            yield f"{style.word(gateway := tool['gateway'], bold=True)}:"
        yield style.word(f"- {tool['signature']}: {tool['description']}")
        if "inputSchema" in tool:
            yield style.word(compact_json(tool["inputSchema"]))


FORMS: Final[Forms] = {
    "Overview": Form(
        _overview,
        "name fileCount languages git branch head topLevel manifests path version instructions"
        " trustMode profile capabilities recoveryRequired limits handoff notice handoffId author"
        " createdAt summary workspaces workspaceId workspaceEpoch parentId expiresAt"
        f" {TASK_FIELDS}",
    ),
    "Explanations": Form(_explanations, "tools name gateway signature description inputSchema"),
}
