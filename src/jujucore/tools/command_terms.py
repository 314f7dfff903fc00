"""What all tools that run commands share: the paths they may ask for, and when the owner is asked.

The rules are `policy.authority`'s. This puts the facts before them.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Annotated, Final, TypeVar

import attrs

from jujucore.config import Trust
from jujucore.errors import ErrorCode, JujuError
from jujucore.history.results import Unprotected
from jujucore.ids import digest_of
from jujucore.jobs import Command
from jujucore.messages import some_of
from jujucore.policy.authority import is_held_contained, must_ask_to_run, uncontained_action
from jujucore.process.sandbox import Backend
from jujucore.process.sandbox.extra_paths import MOST_EXTRA_PATHS
from jujucore.secrets.masking import has_mask
from jujucore.tools.call import Call
from jujucore.tools.declaration import Effectful, Prepared
from jujucore.wire import Between

R = TypeVar("R")

# A longer look goes on while the job is queued, and the job itself refuses what it finds then.
_LOOK_SECONDS: Final = 3
_FEW: Final = Between(0, MOST_EXTRA_PATHS)


@attrs.frozen(kw_only=True)
class RunsCommands(Effectful):
    allow_write: Annotated[tuple[str, ...], "More paths to write; asks.", _FEW] = ()
    allow_read: Annotated[tuple[str, ...], "More paths to read; asks.", _FEW] = ()

    def on_its_terms(self, call: Call, commands: Sequence[Command]) -> tuple[Command, ...]:
        """The commands with the paths asked for, and contained if they are to run unasked."""
        check_holds_no_mask(call, [[each.asked, dict(each.env)] for each in commands])
        extra = call.ws.jobs.sandbox.planner.extra_paths(self.allow_write, self.allow_read)
        asked = [attrs.evolve(command, extra_paths=extra) for command in commands]
        terms = [call.ws.jobs.terms_of(command) for command in asked]
        is_contained = is_held_contained(call.trust(), terms)
        named = None
        if asked and asked[0].sandbox is not Backend.NONE and not call.principal.is_owner:
            # A client can add to these by editing a manifest, also while its command is queued.
            named = frozenset(call.ws.jobs.path_dependencies())
        return tuple(
            attrs.evolve(command, is_contained=is_contained, dependencies=named)
            for command in asked
        )


def check_holds_no_mask(call: Call, text: object) -> None:
    """Refuse the mask in a command, since only an edit can restore the value behind it."""
    if call.view and has_mask(text):
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            "This holds the mask [secret], which a command could write over the real value.",
            recovery="Change such text with edit_file. Let a program read the value from its file."
            " To search for the mask itself, write \\[secret\\].",
        )


def with_questions(
    call: Call,
    prepared: Prepared[R],
    commands: Sequence[Command],
    *,
    network: bool | None,
    checkpoint: bool = True,
) -> Prepared[R]:
    """The same work, with all that decides whether the owner is asked about its commands."""
    is_contained = all(command.is_contained for command in commands)
    prepared = attrs.evolve(prepared, is_contained=is_contained)
    if commands and not commands[0].sandbox.is_full:
        prepared = attrs.evolve(prepared, standing=None)
    if commands and network and not commands[0].network:
        call.warnings.append("The owner's settings allow no network.")
    if call.principal.is_owner or not commands:
        return prepared
    recorder, terms = call.ws.changes.recorder, call.ws.jobs.terms_of(commands[0])
    risks = []
    if checkpoint:
        risks = recorder.risks(look_seconds=_LOOK_SECONDS, but_files=is_contained)
    told = Unprotected.told(risks) if risks else None
    named = commands[0].dependencies or frozenset()
    new = _not_yet_accepted(call, named)
    # In `trusted` they are accepted unasked, so that schedules and language servers see them too.
    to_ask = [] if call.trust() is Trust.TRUSTED else new

    def preview() -> str:
        if not named:
            return prepared.preview()
        listed = some_of([*new, *sorted(named.difference(new))], max(len(new), 20))
        return f"{prepared.preview()}It can also read these path dependencies: {listed}\n"

    asking = attrs.evolve(
        prepared,
        preview=preview,
        must_ask=must_ask_to_run(terms, told, to_ask, checkpoint=checkpoint),
        doing=uncontained_action(call.trust(), terms),
    )
    if not (risks or new):
        return asking

    def commit() -> R | AbstractContextManager[R]:
        recorder.accept(risks)
        call.ws.policy.accept_dependencies(new)
        with call.ws.jobs.attending(accepted=[each.path for each in risks]):
            return prepared.commit()

    digest = digest_of([prepared.digest, *(each.path for each in risks), *new])
    return attrs.evolve(asking, digest=digest, commit=commit, standing=None)


def _not_yet_accepted(call: Call, named: frozenset[str]) -> list[str]:
    accepted = call.ws.policy.accepted_dependencies() or frozenset()
    if named <= accepted:
        return []
    return [path for path in call.ws.jobs.hidden_dependencies(accepted) if path in named]
