"""What all tools that run commands share: the paths they may ask for, and when the owner is asked.

The rules are `policy.authority`'s. This puts the facts before them.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Annotated, Final, TypeVar

import attrs

from jujucore.history.results import Unprotected
from jujucore.ids import digest_of
from jujucore.jobs import Command
from jujucore.policy.authority import is_held_contained, must_ask_to_run, uncontained_action
from jujucore.process.sandbox.extra_paths import MOST_EXTRA_PATHS
from jujucore.tools.call import Call
from jujucore.tools.declaration import Effectful, Prepared
from jujucore.wire import Between

R = TypeVar("R")

# A longer look goes on while the job is queued, and the job itself refuses what it finds then.
_LOOK_SECONDS: Final = 3
_FEW: Final = Between(0, MOST_EXTRA_PATHS)


@attrs.frozen(kw_only=True)
class RunsCommands(Effectful):
    allow_write: Annotated[tuple[str, ...], "Paths beyond the sandbox; asks.", _FEW] = ()
    allow_read: Annotated[tuple[str, ...], "Likewise, only to read.", _FEW] = ()

    def on_its_terms(self, call: Call, commands: Sequence[Command]) -> tuple[Command, ...]:
        """The commands with the paths asked for, and contained if they are to run unasked."""
        extra = call.ws.jobs.sandbox.planner.extra_paths(self.allow_write, self.allow_read)
        asked = [attrs.evolve(command, extra_paths=extra) for command in commands]
        terms = [call.ws.jobs.terms_of(command) for command in asked]
        is_contained = is_held_contained(call.trust(), terms)
        return tuple(attrs.evolve(command, is_contained=is_contained) for command in asked)


def with_questions(
    call: Call, prepared: Prepared[R], commands: Sequence[Command], *, checkpoint: bool = True
) -> Prepared[R]:
    """The same work, with all that decides whether the owner is asked about its commands."""
    is_contained = all(command.is_contained for command in commands)
    prepared = attrs.evolve(prepared, is_contained=is_contained)
    if call.principal.is_owner or not commands:
        return prepared
    recorder, terms = call.ws.changes.recorder, call.ws.jobs.terms_of(commands[0])
    risks = []
    if checkpoint:
        risks = recorder.risks(look_seconds=_LOOK_SECONDS, but_files=is_contained)
    told = Unprotected.told(risks) if risks else None
    asking = attrs.evolve(
        prepared,
        must_ask=must_ask_to_run(terms, told, checkpoint=checkpoint),
        doing=uncontained_action(call.trust(), terms),
    )
    if not risks:
        return asking

    def commit() -> R | AbstractContextManager[R]:
        recorder.accept(risks)
        with call.ws.jobs.attending(accepted=[each.path for each in risks]):
            return prepared.commit()

    digest = digest_of([prepared.digest, *(each.path for each in risks)])
    return attrs.evolve(asking, digest=digest, commit=commit, standing=None)
