"""A workflow and its steps, which are kept as calls of a tool."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from itertools import count
from typing import Any, Final, Self

import attrs

from jujucore.config import Feature
from jujucore.desktop import Gesture
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, counted, did_you_mean, near_names
from jujucore.web.browser import Move
from jujucore.wire import Mismatch, Warnings, compact_json, fields_of, from_wire, to_wire

PARAMETER: Final = re.compile(r"\{\{([A-Za-z_]\w*)\}\}", re.ASCII)

# They belong to one call, and mean nothing at a replay.
_PER_CALL: Final = frozenset(
    {"observationId", "snapshotId", "workspaceId", "workspaceEpoch", "idempotencyKey", "maxBytes"}
)


def parameters_in(value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(PARAMETER.findall(compact_json(value))))


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its texts changed, at any depth."""
    if isinstance(value, Mapping):
        return {key: with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


class StepTool(StrEnum):
    BROWSER = "browser_action"
    DESKTOP = "desktop_action"

    @property
    def feature(self) -> Feature:
        return Feature.BROWSER if self is StepTool.BROWSER else Feature.DESKTOP


@attrs.frozen(kw_only=True)
class _BrowserCall(Move):
    screenshot: bool = False


def _flat(_: object, __: object, args: Mapping[str, Any]) -> None:
    # No step takes more than a list of texts, and deep nesting would overflow the stack.
    for name, value in args.items():
        items = value if isinstance(value, list | tuple) else [value]
        if any(isinstance(item, Mapping | list | tuple) for item in items):
            raise Mismatch("may hold no object or inner list.", at=f"args.{clipped(name)}")


@attrs.frozen
class WorkflowStep:
    tool: StepTool
    args: Mapping[str, Any] = attrs.field(validator=_flat)

    @classmethod
    def of(cls, step: Move | Gesture | Self) -> Self:
        if isinstance(step, Move | Gesture):
            tool = StepTool.BROWSER if isinstance(step, Move) else StepTool.DESKTOP
            try:
                return cls(tool, to_wire(step))
            except Mismatch as mismatch:
                raise mismatch.as_error() from None
        if isinstance(step, cls) and step.tool in tuple(StepTool):
            return cls(StepTool(step.tool), dict(step.args))
        raise JujuError(ErrorCode.INVALID_INPUT, "A step must be a Move or a Gesture.")

    def saved_args(self) -> dict[str, Any]:
        return {k: v for k, v in self.args.items() if k not in _PER_CALL and v is not None}

    def check(self, at: str) -> None:
        """Check what can be checked before the parameters are known. `at` names the step."""
        shape = _BrowserCall if self.tool is StepTool.BROWSER else Gesture
        numbers = [each.wire_name for each in fields_of(shape) if each.type == int | None]
        placeholders = {name: 1 for name in numbers if parameters_in(self.args.get(name))}
        self._parsed(shape, placeholders, at).check_fields()

    def to_act(self) -> Move | Gesture:
        if self.tool is StepTool.BROWSER:
            return self._parsed(Move, {"screenshot": None})
        return self._parsed(Gesture, {})

    def _parsed(
        self, shape: type[Move | Gesture], instead: Mapping[str, object], at: str = ""
    ) -> Move | Gesture:
        given = attrs.evolve(self, args={**self.args, **instead}).saved_args()
        try:
            return from_wire(given, shape, lenient=True)
        except Mismatch as mismatch:
            raise (mismatch.inside(at) if at else mismatch).as_error() from None


@attrs.frozen
class Workflow:
    name: str
    description: str
    parameters: tuple[str, ...]
    steps: tuple[WorkflowStep, ...]
    warnings: Warnings = ()

    def step(self, number: int, parameters: Mapping[str, str] | None = None) -> WorkflowStep:
        """One step, counted from 1, with its parameters filled in."""
        given = parameters or {}
        if not 1 <= number <= len(self.steps):
            message = f"The workflow has {counted(len(self.steps), 'step')}."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        for name in given.keys() - set(self.parameters):
            hint = did_you_mean(near_names(name, self.parameters))
            message = f"The workflow has no parameter `{clipped(name)}`.{hint}"
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        step = self.steps[number - 1]
        for name in parameters_in(step.args):
            if not isinstance(given.get(name), str):
                message = f"Step {number} needs the parameter `{clipped(name)}`, as text."
                raise JujuError(ErrorCode.INVALID_INPUT, message)
        filled = with_texts(step.args, lambda text: PARAMETER.sub(lambda at: given[at[1]], text))
        return WorkflowStep(step.tool, filled)


class Placeholders:
    """The parameters that take the places of secrets in one workflow that is being saved."""

    def __init__(self, holds_secret: Callable[[str], bool], taken: Sequence[str]) -> None:
        self._holds_secret = holds_secret
        self._taken = taken
        self._names: dict[str, str] = {}

    def is_needed(self, text: str) -> bool:
        return text in self._names or self._holds_secret(PARAMETER.sub(" ", text))

    def if_needed(self, text: str) -> str:
        return self.instead_of(text, "secret") if self.is_needed(text) else text

    def instead_of(self, text: str, stem: str) -> str:
        """`{{stem}}`, or else `{{stem2}}` and so on. The same text always gets the same one."""
        used = {*self._taken, *self._names.values()}
        names = (f"{stem}{number}" if number > 1 else stem for number in count(1))
        name = self._names.setdefault(text, next(each for each in names if each not in used))
        return "{{" + name + "}}"

    @property
    def warnings(self) -> tuple[str, ...]:
        names = self._names.values()
        return tuple(f"A secret was not stored: pass it as the parameter `{n}`." for n in names)
