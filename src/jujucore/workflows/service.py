"""`ws.workflows`: saved steps. They are a principal's data, and allow nothing."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from jujucore.desktop import Desktop, Gesture
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.messages import clipped, did_you_mean, near_names, well_formed
from jujucore.notes import Redactor, checked_text, search_terms
from jujucore.policy import OWNER, Principal
from jujucore.web.browser import HIDDEN, Browser, Move, Passwords, is_named_like_a_password
from jujucore.wire import compact_json, from_wire, to_wire
from jujucore.workflows.steps import (
    PARAMETER,
    Placeholders,
    StepTool,
    Workflow,
    WorkflowStep,
    parameters_in,
    with_texts,
)


class Workflows:
    def __init__(
        self,
        installation: Installation,
        workspace_id: str,
        browser: Browser,
        desktop: Desktop,
        redactor: Callable[[], Redactor],
    ) -> None:
        self._store = installation.store
        self._table = installation.store.table("workflows")
        self._settings = installation.settings
        self._limits = installation.settings.limits
        self._workspace_id = workspace_id
        self._browser = browser
        self._desktop = desktop
        self._redactor = redactor

    def save(
        self,
        name: str,
        steps: Sequence[Move | Gesture | WorkflowStep],
        description: str = "",
        *,
        by: Principal = OWNER,
    ) -> Workflow:
        """Save a workflow, in place of any of that name. A secret in it becomes a parameter."""
        limits, own = self._limits, self._owned_by(by)
        limits.check("memory_name_length", len(checked_text(name, "name")), "The name's length")
        limits.check("workflow_steps", len(steps), "The number of steps")
        if not (calls := list(map(WorkflowStep.of, steps))):
            raise JujuError(ErrorCode.INVALID_INPUT, "A workflow needs a step.")
        for index, call in enumerate(calls):
            self._settings.require(call.tool.feature)
            call.check(f"steps[{index}].args")
        description = well_formed(description)
        whole = compact_json([description, *(call.saved_args() for call in calls)])
        limits.check("workflow_bytes", len(whole.encode()), "The workflow's size")
        placeholders = Placeholders(self._secret_test(by), parameters_in(whole))
        if placeholders.is_needed(name):
            raise JujuError(ErrorCode.INVALID_INPUT, "`name` holds a secret.")
        kept = tuple(self._as_saved(call, placeholders, by) for call in calls)
        parameters = parameters_in([step.args for step in kept])
        description = "" if placeholders.is_needed(description) else description
        workflow = Workflow(name, description, parameters, kept)
        with self._store.transaction(durable=True):
            others = self._names(by) - {name}
            limits.check("workflows", len(others) + 1, "The number of workflows")
            self._table.replace(**own, name=name, workflow=compact_json(to_wire(workflow)))
        return attrs.evolve(workflow, warnings=placeholders.warnings)

    def get(self, name: str, *, by: Principal = OWNER) -> Workflow:
        if row := self._table.row(**self._owned_by(by), name=name):
            return from_wire(json.loads(row["workflow"]), Workflow)
        names = sorted(self._names(by))
        message = f"There is no workflow {clipped(name)!r}.{did_you_mean(near_names(name, names))}"
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="See workflow_search.")

    def step(
        self,
        name: str,
        number: int,
        parameters: Mapping[str, str] | None = None,
        *,
        by: Principal = OWNER,
    ) -> Move | Gesture:
        """One step, counted from 1, ready for `ws.browser.act` or `ws.desktop.act`."""
        return self.get(name, by=by).step(number, parameters).to_act()

    def delete(self, name: str, *, by: Principal = OWNER) -> Workflow:
        with self._store.transaction(durable=True):
            workflow = self.get(name, by=by)
            self._table.delete(**self._owned_by(by), name=name)
        return workflow

    def search(self, query: str = "", *, by: Principal = OWNER) -> tuple[Workflow, ...]:
        """The workflows that hold any of the words, best first. No words finds them all."""
        sought = search_terms.sought(query)
        self._limits.check("query_words", len(sought), "The number of words")

        def score(workflow: Workflow) -> int:
            values = [value for step in workflow.steps for value in step.args.values()]
            about = search_terms.count_in(f"{workflow.name} {workflow.description}", sought)
            return 2 * about + search_terms.count_in(" ".join(map(str, values)), sought)

        rows = self._table.rows(order_by="name", **self._owned_by(by))
        saved = (from_wire(json.loads(row["workflow"]), Workflow) for row in rows)
        found = [each for each in saved if not sought or score(each)]
        return tuple(sorted(found, key=score, reverse=True))

    def masked(self, parameters: Mapping[str, str], *, by: Principal = OWNER) -> dict[str, str]:
        """Mask the secrets for a preview. Their tabs and line feeds still show, since they act."""
        holds_secret = self._secret_test(by)
        return {
            name: re.sub(r"[^\t\n]+", HIDDEN, value)
            if is_named_like_a_password(name) or name.startswith("secret") or holds_secret(value)
            else value
            for name, value in parameters.items()
        }

    def _owned_by(self, by: Principal) -> dict[str, Any]:
        return {"workspace_id": self._workspace_id, "principal": by.name}

    def _names(self, by: Principal) -> set[str]:
        return {row["name"] for row in self._table.rows(**self._owned_by(by))}

    def _secret_test(self, by: Principal) -> Callable[[str], bool]:
        """Whether a text holds what looks like a secret, or a password that was typed lately."""
        redact, typed = self._redactor(), Passwords(self._limits.workflow_steps)
        typed.add(self._desktop.typed_passwords(by=by))
        return lambda text: (
            self._browser.holds_password(text, by) or typed.hide(redact(text)) != text
        )

    def _as_saved(
        self, step: WorkflowStep, placeholders: Placeholders, by: Principal
    ) -> WorkflowStep:
        """The step as it is stored: with a role and name for its ref, and without secrets."""
        args = step.saved_args()
        if step.tool == StepTool.BROWSER:
            is_password = False
            if ref := args.pop("ref", None):
                seen_in = step.args.get("observationId", "")
                element, is_password = self._browser.demonstrated(seen_in, ref, by)
                args |= {"role": element.role, "name": element.name}
                args |= {"nth": element.nth} if element.nth else {}
            is_password |= is_named_like_a_password(str(args.get("name", "")))
            text = str(args.get("text", ""))
            if is_password and args.get("action") == "type" and PARAMETER.sub("", text):
                args["text"] = placeholders.instead_of(text, "password")
        return WorkflowStep(step.tool, with_texts(args, placeholders.if_needed))
