"""What a server does while nobody calls, so that the next call need not wait for it."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Final, NamedTuple

from jujucore.errors import JujuError
from jujucore.workspace import Workspace

#: A client's first requests come in a burst, which must not share the interpreter with this work.
_FIRST_QUIET_SECONDS: Final = 0.1
_QUIET_SECONDS: Final = 1.0
#: Recording protects the folder, so it begins by then however busy the server is.
_LATEST_RECORDING_SECONDS: Final = 1.0


class Lull(NamedTuple):
    """A time with no calls, in which the served workspace stays open."""

    ws: Workspace
    lasts: Callable[[], bool]
    #: How many calls the host has taken before it.
    calls: int


#: Waits for so many quiet seconds after more than so many calls. It gives None at closing.
NextLull = Callable[[float, int], AbstractContextManager[Lull | None]]


def keep_warm(served: Workspace, next_lull: NextLull) -> None:
    """Record the folder, and keep the tree, the text cache and the code index up to date."""
    recording = threading.Timer(_LATEST_RECORDING_SECONDS, served.record_in_background)
    recording.daemon = True
    recording.start()
    with next_lull(_FIRST_QUIET_SECONDS, -1) as lull, suppress(JujuError):
        if lull:
            lull.ws.files.warm(lull.lasts)
    recording.cancel()
    served.record_in_background()

    calls, warmed = -1, None
    while True:
        with next_lull(_QUIET_SECONDS, calls) as lull, suppress(JujuError):
            if lull is None:
                return
            calls = lull.calls
            # With no events to trust, each round would scan the whole tree.
            if lull.ws is not warmed or lull.ws.tree.is_watched:
                lull.ws.files.warm(lull.lasts)
                if lull.lasts():
                    lull.ws.code.index.now(goes_on=lull.lasts)
                warmed = lull.ws if lull.lasts() else None
