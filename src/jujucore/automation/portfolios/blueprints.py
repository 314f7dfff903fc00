"""What a portfolio is to do, and the checks on it that need no workspace."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Final, Protocol

import attrs

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.wire import Between, Mismatch, camel_case, compact_json, from_wire, to_wire

_ID: Final = re.compile(r"[\w.-]{1,64}")


class StepOp(StrEnum):
    PATCH = "patch"
    PLAN = "plan"
    TASK = "task"
    VERIFY = "verify"
    RELEASE = "release"

    @property
    def is_check(self) -> bool:
        """Whether it only judges files, and so may be repeated."""
        return self in (StepOp.VERIFY, StepOp.RELEASE)


class OnFailure(StrEnum):
    KEEP = "keep"
    ROLLBACK = "rollback"


@attrs.frozen
class Step:
    id: str
    op: StepOp
    workspace: Annotated[str | None, "Its id. All but release need one."] = None
    after: Annotated[tuple[str, ...], "Steps that must succeed first."] = ()
    resources: Annotated[tuple[str, ...], "Names held exclusively.", Between(0, 16)] = ()
    patch: str | None = None
    plan_id: str | None = None
    plan_hash: str | None = None
    task: Annotated[str | None, "A task id."] = None
    args: tuple[str, ...] = ()
    tasks: Annotated[tuple[str, ...], "For verify and release; default the tests."] = ()
    workspaces: Annotated[tuple[str, ...], "For release; default all."] = ()
    timeout_ms: Annotated[int | None, Between(1)] = None

    @property
    def places(self) -> tuple[str, ...]:
        return (self.workspace,) if self.workspace else self.workspaces


@attrs.frozen
class Blueprint:
    name: Annotated[str, Between(1, 200)]
    steps: Annotated[tuple[Step, ...], Between(1)]
    on_failure: OnFailure = OnFailure.KEEP


class GraphNode(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def after(self) -> tuple[str, ...]: ...


#: The fields that each kind of step needs, and those that it may have besides.
_FIELDS: Final[Mapping[StepOp, tuple[tuple[str, ...], tuple[str, ...]]]] = {
    StepOp.PATCH: (("workspace", "patch"), ()),
    StepOp.PLAN: (("workspace", "plan_id", "plan_hash"), ()),
    StepOp.TASK: (("workspace", "task"), ("args", "timeout_ms")),
    StepOp.VERIFY: (("workspace",), ("tasks", "timeout_ms")),
    StepOp.RELEASE: (("workspaces",), ("tasks", "timeout_ms")),
}
_OF_ALL: Final = ("id", "op", "after", "resources")


def checked(blueprint: Blueprint, limits: Limits) -> Blueprint:
    """Fill in the blueprint's defaults, and put each step behind those that it waits for."""
    # A script may have put a list for a tuple, or a string for a choice.
    wire = attrs.asdict(blueprint) if isinstance(blueprint, Blueprint) else None
    try:
        blueprint = from_wire(_camel_cased(wire), Blueprint)
    except Mismatch as mismatch:
        raise invalid(str(mismatch)) from None
    limits.check("portfolio_steps", len(blueprint.steps), "The number of steps")
    limits.check(
        "portfolio_bytes", len(compact_json(to_wire(blueprint)).encode()), "The portfolio's size"
    )
    everywhere = [place for step in blueprint.steps for place in step.places]
    steps: dict[str, Step] = {}
    for step in blueprint.steps:
        if not _ID.fullmatch(step.id):
            raise invalid(f"The id {clipped(step.id)!r} is not 1 to 64 letters, digits, . _ or -.")
        if step.id in steps:
            raise invalid(f"Two steps have the id {step.id}.")
        if step.op is StepOp.RELEASE:
            step = attrs.evolve(step, workspaces=tuple(sorted({*(step.workspaces or everywhere)})))
        _check_fields(step)
        steps[step.id] = step
    return attrs.evolve(blueprint, steps=_in_order(steps))


def ancestors(steps: Sequence[GraphNode]) -> dict[str, frozenset[str]]:
    """Map each step to all that it waits for, directly or not. The steps must be in order."""
    found: dict[str, frozenset[str]] = {}
    for step in steps:
        found[step.id] = frozenset(step.after).union(*(found[each] for each in step.after))
    return found


def invalid(message: str) -> JujuError:
    return JujuError(ErrorCode.INVALID_INPUT, message, recovery="Correct the portfolio.")


def _camel_cased(value: object) -> object:
    if isinstance(value, dict):
        return {camel_case(key): _camel_cased(item) for key, item in value.items()}
    return [_camel_cased(item) for item in value] if isinstance(value, list | tuple) else value


def _check_fields(step: Step) -> None:
    needed, optional = _FIELDS[step.op]
    for name in attrs.fields_dict(Step):
        is_given = bool(getattr(step, name))
        if name in needed and not is_given:
            raise invalid(f"The {step.op} step {step.id} needs `{camel_case(name)}`.")
        if is_given and name not in (*_OF_ALL, *needed, *optional):
            raise invalid(f"The {step.op} step {step.id} takes no `{camel_case(name)}`.")


def _in_order(steps: Mapping[str, Step]) -> tuple[Step, ...]:
    for step in steps.values():
        for name in step.after:
            if name not in steps:
                hint = did_you_mean(near_names(name, steps, 1))
                raise invalid(f"{step.id} is after {clipped(name)!r}, which is no step.{hint}")
    try:
        order = TopologicalSorter({step.id: step.after for step in steps.values()}).static_order()
        return tuple(steps[name] for name in order)
    except CycleError as error:
        raise invalid(f"These steps wait for each other: {' -> '.join(error.args[1])}.") from None
