"""How a tool is declared, once.

Its argument and result classes give the schemas, the strict conversion, the CLI options and the
reference page. Its action class gives the scope, the trust decision and the MCP annotations.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Final,
    Generic,
    TypedDict,
    TypeVar,
    Unpack,
    get_args,
    get_origin,
)

import attrs

from jujucore.config import Feature
from jujucore.policy import Action, Scope
from jujucore.policy.standing_approvals import Standing
from jujucore.tools.call import Call
from jujucore.wire import Between, compact_json, fields_of, to_wire
from jujucore.workspace import Workspace

if TYPE_CHECKING:
    from jujucore.edits.effects import Effect

R = TypeVar("R")


class Gateway(StrEnum):
    """The groups of the compact surface, in catalog order."""

    PROJECT = "juju_project"
    READ = "juju_read"
    HISTORY = "juju_history"
    EDIT = "juju_edit"
    RUN = "juju_run"
    JOBS = "juju_jobs"
    GIT = "juju_git"
    COMMIT = "juju_commit"
    CODE = "juju_code"
    REFACTOR = "juju_refactor"
    VERIFY = "juju_verify"
    NOTES = "juju_notes"
    AUTOMATION = "juju_automation"
    WEB = "juju_web"
    BROWSER = "juju_browser"
    MEDIA = "juju_media"
    DESKTOP = "juju_desktop"


@attrs.frozen(kw_only=True)
class Arguments:
    """What every tool takes."""

    #: A milder action class that some arguments ask for.
    milder_action: ClassVar[Action | None] = None
    #: The scope that is needed whatever they ask for.
    needed_scope: ClassVar[Scope | None] = None

    workspace_id: str | None = None
    workspace_epoch: str | None = None

    def is_milder(self) -> bool:
        return False


@attrs.frozen(kw_only=True)
class Bounded(Arguments):
    """The arguments of a tool whose result can outgrow a page."""

    max_bytes: Annotated[int | None, "Result size; default 24000.", Between(1)] = None


# Without slots, so that a tool can be both this and `Effectful`.
@attrs.frozen(kw_only=True, slots=False)
class Paged(Bounded):
    cursor: Annotated[str | None, "The previous page's nextCursor."] = None


@attrs.frozen(kw_only=True)
class Effectful(Bounded):
    idempotency_key: Annotated[str | None, "Makes a retry safe.", Between(1, 200)] = None


#: These arguments say how a call is delivered, and not what it asks for.
DELIVERY: Final = frozenset(f.wire_name for cls in (Paged, Effectful) for f in fields_of(cls))


@attrs.frozen
class Prepared(Generic[R]):
    """Work that is decided in full and has had no effect yet."""

    #: Of all that the work depends on besides its arguments. An approval is bound to it.
    digest: str
    #: The diff or command that the owner is shown.
    preview: Callable[[], str]
    #: Does the work and returns its result. Work that ends with a transaction returns a context
    #: manager, which gives the result inside that transaction.
    commit: Callable[[], R | AbstractContextManager[R]]
    #: A reason to ask the owner in every trust mode.
    must_ask: str | None = None
    #: What a lasting approval of this work would cover, if it can have one.
    standing: Standing | None = None
    #: It is fully sandboxed, offline and recorded, and so free in the trust mode `auto`.
    is_contained: bool = False
    #: The action, its paths and its size in one line, where the preview's first does not say so.
    summary: str = ""
    #: For an edit, what an approval is bound to in place of `digest`.
    effect: "Callable[[], Effect] | None" = None
    #: What the owner is asked about, if that is neither changing files nor running commands.
    doing: str | None = None
    #: It must be authorized, although its action class has no effects.
    destroys: bool = False

    def committing(self) -> AbstractContextManager[R]:
        """Do the work. What the block writes stands or falls with the work's last transaction."""
        outcome = self.commit()
        return outcome if isinstance(outcome, AbstractContextManager) else nullcontext(outcome)


@attrs.frozen
class Tool:
    name: str
    description: str
    gateway: Gateway | None
    action: Action
    arguments: type[Arguments]
    result: type
    #: Gives the result, or for a tool with effects a `Prepared` one.
    prepare: Callable[[Call, Any], Any]
    #: May block for long, and so must not take the threads that reads need.
    waits: bool = False
    has_media: bool = False
    feature: Feature | None = None
    #: Another feature that is enough.
    or_feature: Feature | None = None
    #: Raises if the data of an earlier call may no longer be shown.
    check_replay: Callable[[Workspace, Mapping[str, Any]], object] | None = None
    #: It starts jobs, and answers after `waitMs` whether or not they have ended.
    starts_jobs: bool = False
    #: Tells from a result's data that the job which does its work may still be running.
    is_unfinished: Callable[[Mapping[str, Any]], bool] | None = None
    #: Tells from the arguments and the result's data that a check has not passed.
    has_failed: Callable[[Mapping[str, Any], Mapping[str, Any]], bool] | None = None

    def is_enabled(self, features: Collection[Feature]) -> bool:
        return self.feature is None or self.feature in features or self.or_feature in features

    def with_effects_prepared(self) -> "Tool":
        """The same tool. If its function has its effects at once, that runs only when allowed."""
        returns = inspect.get_annotations(self.prepare, eval_str=True)["return"]
        is_prepared = any(get_origin(each) is Prepared for each in (returns, *get_args(returns)))
        if is_prepared or not self.action.has_effects:
            return self

        def prepare(call: Call, args: Arguments) -> Prepared[Any]:
            asked = {key: value for key, value in to_wire(args).items() if key not in DELIVERY}
            shown = f"{self.name} {compact_json(asked)}\n"
            return Prepared("", lambda: shown, lambda: self.prepare(call, args))

        return attrs.evolve(self, prepare=prepare)

    @property
    def summary(self) -> str:
        return self.description.split(". ")[0].removesuffix(".") + "."

    @property
    def actions(self) -> tuple[Action, ...]:
        milder = self.arguments.milder_action
        return (self.action,) if milder is None else (self.action, milder)

    def action_for(self, arguments: Arguments) -> Action:
        return self.actions[-1] if arguments.is_milder() else self.action


class _Options(TypedDict, total=False):
    waits: bool
    has_media: bool
    feature: Feature | None
    or_feature: Feature | None
    check_replay: Callable[[Workspace, Mapping[str, Any]], object]
    starts_jobs: bool
    is_unfinished: Callable[[Mapping[str, Any]], bool]
    has_failed: Callable[[Mapping[str, Any], Mapping[str, Any]], bool]


def tool(
    gateway: Gateway | None, action: Action, **options: Unpack[_Options]
) -> Callable[[Callable[[Call, Any], Any]], Tool]:
    """Make a tool of `def name(call, args: Arguments) -> Result`. The docstring is for models."""

    def declare(prepare: Callable[[Call, Any], Any]) -> Tool:
        types = inspect.get_annotations(prepare, eval_str=True)
        result = types["return"]
        for option in (result, *get_args(result)):
            if get_origin(option) is Prepared:
                (result,) = get_args(option)
        description = " ".join((prepare.__doc__ or "").split())
        name, arguments = prepare.__name__, types["args"]
        return Tool(name, description, gateway, action, arguments, result, prepare, **options)

    return declare
