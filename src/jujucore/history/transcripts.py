"""When the person stopped or refused a tool. Claude Code says that in its transcript alone.

It fires no hook then, so the moment is read from the transcript's end. What is saved from then on
counts as the person's.
"""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.fs.by_path import read_end

_END_BYTES: Final = 1024 * 1024
_INTERRUPTED: Final = "[Request interrupted by user"
_REFUSED: Final = "toolDenialKind"


class Transcript(NamedTuple):
    path: str
    #: The client's own id for the call, and when that began.
    call_id: str
    began: float

    def stopped_at(self) -> float | None:
        for line in read_end(Path(self.path), _END_BYTES).split(b"\n"):
            if _INTERRUPTED.encode() in line or _REFUSED.encode() in line:
                # The format is the client's own, and a line of another shape proves nothing.
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    entry = json.loads(line)
                    first = entry["message"]["content"][0]
                    is_refused = _REFUSED in entry and first.get("tool_use_id") == self.call_id
                    is_stop = is_refused or first.get("text", "").startswith(_INTERRUPTED)
                    at = datetime.fromisoformat(entry["timestamp"]).timestamp()
                    if entry["type"] == "user" and is_stop and at >= self.began:
                        return at
        return None
