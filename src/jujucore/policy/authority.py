"""Authority as tables. A call needs its scope, its profile and its trust mode all to agree."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Final

import attrs

from jujucore.config import Profile, Trust
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, some_of, well_formed


class Action(StrEnum):
    """Classes of action, from harmless to dangerous."""

    READ = "read"
    PLAN = "plan"
    CANCEL = "cancel"
    MUTATE = "mutate"
    EXECUTE = "execute"

    @property
    def has_effects(self) -> bool:
        return self not in (Action.READ, Action.PLAN)


class Scope(StrEnum):
    READ = "juju:read"
    WRITE = "juju:write"
    EXEC = "juju:exec"


class Decision(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    #: Free if it is fully sandboxed, offline and recorded, so that all of it can be taken back.
    IF_CONTAINED = "allow if contained"


SCOPES: Final[Mapping[Action, Scope]] = {
    Action.READ: Scope.READ,
    Action.PLAN: Scope.WRITE,
    Action.CANCEL: Scope.EXEC,
    Action.MUTATE: Scope.WRITE,
    Action.EXECUTE: Scope.EXEC,
}

PROFILES: Final[Mapping[Profile, frozenset[Action]]] = {
    Profile.READONLY: frozenset({Action.READ}),
    Profile.REVIEW: frozenset({Action.READ, Action.PLAN}),
    Profile.BUILDER: frozenset(Action),
}

ALLOWED_IF_DISABLED: Final = frozenset({Action.READ, Action.CANCEL})

_ALLOW, _ASK = Decision.ALLOW, Decision.ASK
_ALWAYS_FREE: Final = dict.fromkeys(Trust, _ALLOW)
TRUST_MATRIX: Final[Mapping[Action, Mapping[Trust, Decision]]] = {
    Action.READ: _ALWAYS_FREE,
    Action.PLAN: _ALWAYS_FREE,
    # Stopping a job takes nothing from anyone, and cannot wait for the owner to come back.
    Action.CANCEL: _ALWAYS_FREE,
    Action.MUTATE: {
        Trust.INSPECT: _ASK,
        Trust.EDIT: _ALLOW,
        Trust.AUTO: _ALLOW,
        Trust.TRUSTED: _ALLOW,
    },
    Action.EXECUTE: {
        Trust.INSPECT: _ASK,
        Trust.EDIT: _ASK,
        Trust.AUTO: Decision.IF_CONTAINED,
        Trust.TRUSTED: _ALLOW,
    },
}

_OWNER_NAME: Final = "owner"


@attrs.frozen
class Principal:
    """Whoever makes a call. Every row that the call leaves carries its name."""

    name: str
    scopes: frozenset[Scope] = frozenset(Scope)
    #: It has logged in, needs access to a workspace, and must name that in its calls.
    is_remote: bool = False
    #: The name by which the client has introduced itself. It proves nothing.
    introduced_as: str | None = attrs.field(default=None, eq=False)

    @classmethod
    def client(cls, name: str) -> "Principal":
        """A principal that is not the owner, whatever it calls itself."""
        if not name.strip() or len(name) > 200 or not name.isprintable():
            message = "A principal's name must be 1 to 200 printable characters."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        return cls(f"client:{name}" if name.strip().casefold() == _OWNER_NAME else name)

    @property
    def is_owner(self) -> bool:
        return self.name == _OWNER_NAME

    @property
    def title(self) -> str:
        """Its name for people. A client cannot pass for the owner by introducing itself so."""
        given = clipped(well_formed(self.introduced_as or ""), 60).strip()
        return given if given and given.casefold() not in (_OWNER_NAME, "you") else self.name

    def sees(self, principal_name: str) -> bool:
        """Whether a plan, job or the like that carries this name is within reach."""
        return self.is_owner or self.name == principal_name

    def refusal(self, action: Action, profile: Profile, scope: Scope | None = None) -> str | None:
        """The reason why this principal may not act, or None. `scope` replaces the usual one."""
        if (needed := scope or SCOPES[action]) not in self.scopes:
            return f"it needs the scope {needed}"
        if action not in PROFILES[profile]:
            return f"the profile {profile} does not allow clients to {action}"
        return None


OWNER: Final = Principal(_OWNER_NAME)


@attrs.frozen(kw_only=True)
class CommandTerms:
    """What decides whether all that a command does can be taken back."""

    #: Landlock is not one: it guards nothing in the workspace, nor any file's mode outside it.
    has_full_sandbox: bool
    is_offline: bool
    is_recorded: bool
    #: It commits to a repository that begins above the root, which the timeline does not hold.
    commits_outside: bool = False
    #: The paths beyond the sandbox that it asks for.
    writes: Sequence[str] = ()
    reads: Sequence[str] = ()

    @property
    def beyond_containment(self) -> str | None:
        """What the command does that a contained one could not, or None if it is contained."""
        actions = {
            "running commands without a full sandbox": not self.has_full_sandbox,
            "using the network": not self.is_offline,
            "running commands that are not recorded": not self.is_recorded,
            "committing to a repository that begins above the project": self.commits_outside,
            "reaching beyond the sandbox": bool(self.writes or self.reads),
        }
        return next((action for action, is_done in actions.items() if is_done), None)


def decide(action: Action, trust: Trust) -> Decision:
    return TRUST_MATRIX[action][trust]


def reason_to_ask(
    principal: Principal,
    action: Action,
    trust: Trust,
    must_ask: str | None,
    doing: str | None,
    *,
    is_contained: bool = False,
) -> str | None:
    """Why the owner must approve a call, or None if it is free.

    `must_ask` is a reason that holds in every mode, and `doing` names the action if the usual words
    do not fit.
    """
    if principal.is_owner:
        return None
    decision = decide(action, trust)
    if must_ask or decision is _ALLOW or (decision is Decision.IF_CONTAINED and is_contained):
        return must_ask
    usual = "changing files" if action is Action.MUTATE else "running commands"
    if decision is Decision.IF_CONTAINED:
        usual = "what cannot be taken back"
    return f"the trust mode {trust} asks before {doing or usual}"


def must_ask_to_change(
    principal: Principal,
    launch_files: Sequence[str],
    undone: tuple[str, str] | None,
    ignore_files: Sequence[str] = (),
) -> str | None:
    """Why a change needs approval in every mode. `undone` is a changeset's id and its author."""
    reasons = []
    if undone and undone[1] != principal.name:
        reasons.append(f"{undone[0]} was made by {undone[1]}")
    if launch_files:
        reasons.append(f"editors and clients start programs from {some_of(launch_files)}")
    if ignore_files:
        reasons.append(f"a .jujuignore is a link to {some_of(ignore_files)}")
    return ", and ".join(reasons) or None


def is_held_contained(trust: Trust, commands: Sequence[CommandTerms]) -> bool:
    """Whether a call's commands run unasked, and in return change only what can be taken back."""
    is_conditional = decide(Action.EXECUTE, trust) is Decision.IF_CONTAINED
    return is_conditional and not any(terms.beyond_containment for terms in commands)


def uncontained_action(trust: Trust, terms: CommandTerms) -> str | None:
    """What the owner is asked about, in a mode that does not ask about every command."""
    is_conditional = decide(Action.EXECUTE, trust) is Decision.IF_CONTAINED
    return terms.beyond_containment if is_conditional else None


def must_ask_to_run(
    terms: CommandTerms,
    unprotected: str | None,
    new_dependencies: Sequence[str],
    *,
    checkpoint: bool,
) -> str | None:
    """Why a command needs approval in every mode. `unprotected` says what could not come back."""
    reasons = [
        f"it asks to {verb} {some_of(named, 3)}"
        for verb, named in (("write", terms.writes), ("read", terms.reads))
        if named
    ]
    if new_dependencies:
        reasons.append(
            f"a manifest newly names {some_of(new_dependencies, 3)}, which commands could read"
            " from now on"
        )
    if lost := unprotected if checkpoint else "`checkpoint: false` means that it cannot be undone":
        reasons.append(lost)
    return ", and ".join(reasons) or None


def network_option(asked: bool | None, trust: Trust) -> bool | None:
    """A command's `network`. Below `trusted`, a command is offline unless it asks not to be."""
    return False if asked is None and trust is not Trust.TRUSTED else asked
