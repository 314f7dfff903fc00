"""`ws.workflows`: saved steps. They are a principal's data, and allow nothing."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from itertools import count
from typing import Any, Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.notes import words
from jujucore.notes.redacting import Redactor
from jujucore.notes.shelf import checked_text
from jujucore.policy import OWNER, Principal
from jujucore.shapes import Warnings, compact_json, from_wire, to_wire
from jujucore.spelling import clipped, counted, did_you_mean, near_names
from jujucore.web.browser import Browser
from jujucore.web.browser.observations import HIDDEN, Passwords, is_named_like_a_password

_PARAMETER: Final = re.compile(r"\{\{([A-Za-z_]\w*)\}\}", re.ASCII)
# They belong to one call, and mean nothing at a replay.
_FLEETING: Final = frozenset(
    {"observationId", "snapshotId", "workspaceId", "workspaceEpoch", "idempotencyKey", "maxBytes"}
)
_OWN: Final = "FROM workflows WHERE workspace_id = ? AND principal = ?"


class StepTool(StrEnum):
    BROWSER = "browser_action"
    DESKTOP = "desktop_action"


@attrs.frozen
class Step:
    tool: StepTool
    args: Mapping[str, Any]


@attrs.frozen
class Workflow:
    name: str
    description: str
    parameters: tuple[str, ...]
    steps: tuple[Step, ...]
    warnings: Warnings = ()

    def step(self, number: int, parameters: Mapping[str, str] | None = None) -> Step:
        """Counted from 1, with its parameters filled in."""
        given = parameters or {}
        if not 1 <= number <= len(self.steps):
            raise _invalid(f"The workflow has {counted(len(self.steps), 'step')}.")
        for name in given.keys() - set(self.parameters):
            hint = did_you_mean(near_names(name, self.parameters))
            raise _invalid(f"The workflow has no parameter `{clipped(name)}`.{hint}")
        step = self.steps[number - 1]
        for name in parameters_in(step.args):
            if name not in given:
                raise _invalid(f"Step {number} needs the parameter `{name}`.")
        filled = _with_texts(step.args, lambda text: _PARAMETER.sub(lambda at: given[at[1]], text))
        return Step(step.tool, filled)


def parameters_in(value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_PARAMETER.findall(compact_json(value))))


class Workflows:
    def __init__(
        self,
        installation: Installation,
        workspace_id: str,
        browser: Browser,
        redactor: Callable[[], Redactor],
    ) -> None:
        self._store = installation.store
        self._limits = installation.settings.limits
        self._workspace_id = workspace_id
        self._browser = browser
        self._redactor = redactor

    def save(
        self,
        name: str,
        steps: Sequence[Step],
        description: str = "",
        *,
        passwords: Sequence[str] = (),
        by: Principal = OWNER,
    ) -> Workflow:
        """It replaces one of that name. A text that holds a secret becomes a parameter.

        `passwords` are those that the browser has not seen.
        """
        limits, own = self._limits, (self._workspace_id, by.name)
        limits.check("memory_name_length", len(checked_text(name, "name")), "The name's length")
        limits.check("workflow_steps", len(steps), "The number of steps")
        whole = compact_json([description, *(dict(step.args) for step in steps)])
        limits.check("workflow_bytes", len(whole.encode()), "The workflow's size")
        if not steps:
            raise _invalid("A workflow needs a step.")
        secrets = _Secrets(self._browser, self._redactor(), by, parameters_in(whole), passwords)
        if secrets.are_in(name):
            raise _invalid("`name` holds a secret.")
        kept = tuple(self._lasting(step, secrets, by) for step in steps)
        parameters = parameters_in([step.args for step in kept])
        description = "" if secrets.are_in(description) else description
        workflow = Workflow(name, description, parameters, kept)
        with self._store.transaction(durable=True):
            others = self._store.rows(f"SELECT name {_OWN} AND name != ?", *own, name)
            limits.check("workflows", len(others) + 1, "The number of workflows")
            self._store.write(
                "INSERT OR REPLACE INTO workflows VALUES (?, ?, ?, ?)",
                *(*own, name, compact_json(to_wire(workflow))),
            )
        return attrs.evolve(workflow, warnings=secrets.warnings)

    def get(self, name: str, *, by: Principal = OWNER) -> Workflow:
        own = (self._workspace_id, by.name)
        if row := self._store.row(f"SELECT workflow {_OWN} AND name = ?", *own, name):
            return from_wire(json.loads(row["workflow"]), Workflow)
        names = (row["name"] for row in self._store.rows(f"SELECT name {_OWN}", *own))
        message = f"There is no workflow {clipped(name)!r}.{did_you_mean(near_names(name, names))}"
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="See workflow_search.")

    def delete(self, name: str, *, by: Principal = OWNER) -> Workflow:
        with self._store.transaction(durable=True):
            workflow = self.get(name, by=by)
            self._store.write(f"DELETE {_OWN} AND name = ?", self._workspace_id, by.name, name)
        return workflow

    def search(self, query: str = "", *, by: Principal = OWNER) -> tuple[Workflow, ...]:
        """Those that have any of the words, best first; with no words, all."""
        sought = words.sought(query)
        self._limits.check("query_words", len(sought), "The number of words")

        def score(workflow: Workflow) -> int:
            values = [value for step in workflow.steps for value in step.args.values()]
            about = words.count_in(f"{workflow.name} {workflow.description}", sought)
            return 2 * about + words.count_in(" ".join(map(str, values)), sought)

        rows = self._store.rows(
            f"SELECT workflow {_OWN} ORDER BY name", self._workspace_id, by.name
        )
        saved = (from_wire(json.loads(row["workflow"]), Workflow) for row in rows)
        found = [each for each in saved if not sought or score(each)]
        return tuple(sorted(found, key=score, reverse=True))

    def masked(self, parameters: Mapping[str, str], *, by: Principal = OWNER) -> dict[str, str]:
        """For the owner's eyes. A secret's tabs and line feeds still show, since they act."""
        secrets = _Secrets(self._browser, self._redactor(), by)
        return {
            name: re.sub(r"[^\t\n]+", HIDDEN, value)
            if is_named_like_a_password(name) or name.startswith("secret") or secrets.are_in(value)
            else value
            for name, value in parameters.items()
        }

    def _lasting(self, step: Step, secrets: "_Secrets", by: Principal) -> Step:
        args = {k: v for k, v in step.args.items() if k not in _FLEETING and v is not None}
        if step.tool == StepTool.BROWSER:
            is_password = False
            if ref := args.pop("ref", None):
                seen_in = step.args.get("observationId", "")
                element, is_password = self._browser.demonstrated(seen_in, ref, by)
                args |= {"role": element.role, "name": element.name}
                args |= {"nth": element.nth} if element.nth else {}
            is_password |= is_named_like_a_password(str(args.get("name", "")))
            text = str(args.get("text", ""))
            if is_password and args.get("action") == "type" and _PARAMETER.sub("", text):
                args["text"] = secrets.parameter_for(text, "password")
        return Step(StepTool(step.tool), _with_texts(args, secrets.kept_out))


class _Secrets:
    """For one save. It puts a parameter in the place of each secret."""

    def __init__(
        self,
        browser: Browser,
        redact: Redactor,
        by: Principal,
        taken: Sequence[str] = (),
        passwords: Sequence[str] = (),
    ) -> None:
        self._browser = browser
        self._redact = redact
        self._by = by
        self._taken = taken
        self._passwords = Passwords(len(passwords))
        self._passwords.add(passwords)
        self._names: dict[str, str] = {}

    def are_in(self, text: str) -> bool:
        literal = _PARAMETER.sub(" ", text)
        is_known = text in self._names or self._browser.holds_password(literal, self._by)
        return is_known or self._passwords.hide(self._redact(literal)) != literal

    def kept_out(self, text: str) -> str:
        return self.parameter_for(text, "secret") if self.are_in(text) else text

    def parameter_for(self, text: str, stem: str) -> str:
        used = {*self._taken, *self._names.values()}
        names = (stem + str(number) * (number > 1) for number in count(1))
        name = self._names.setdefault(text, next(each for each in names if each not in used))
        return "{{" + name + "}}"

    @property
    def warnings(self) -> tuple[str, ...]:
        names = self._names.values()
        return tuple(f"A secret was not stored: pass it as the parameter `{n}`." for n in names)


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _invalid(message: str) -> JujuError:
    return JujuError(ErrorCode.INVALID_INPUT, message)
