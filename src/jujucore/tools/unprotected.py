"""Asking the owner before a client's command runs on files that could not be brought back."""

from contextlib import AbstractContextManager
from typing import Final, TypeVar

import attrs

from jujucore.history.results import Unprotected
from jujucore.ids import digest_of
from jujucore.policy.authority import must_ask_to_run
from jujucore.tools.call import Call
from jujucore.tools.declaration import Prepared

R = TypeVar("R")

# A longer look goes on while the job is queued, and the job itself refuses what it finds then.
_LOOK_SECONDS: Final = 3


def with_way_back(call: Call, prepared: Prepared[R], *, checkpoint: bool = True) -> Prepared[R]:
    """The same work, which asks in every mode if the timeline could not take it back."""
    if call.principal.is_owner:
        return prepared
    recorder = call.ws.changes.recorder
    risks = recorder.risks(look_seconds=_LOOK_SECONDS) if checkpoint else []
    must_ask = must_ask_to_run(Unprotected.told(risks) if risks else None, checkpoint=checkpoint)
    if not risks:
        return attrs.evolve(prepared, must_ask=must_ask or prepared.must_ask)

    def commit() -> R | AbstractContextManager[R]:
        recorder.accept(risks)
        with call.ws.jobs.attending(accepted=[each.path for each in risks]):
            return prepared.commit()

    digest = digest_of([prepared.digest, *(each.path for each in risks)])
    return attrs.evolve(prepared, digest=digest, commit=commit, must_ask=must_ask, standing=None)
