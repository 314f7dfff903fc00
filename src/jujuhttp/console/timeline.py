"""What the console shows of the timeline."""

from collections.abc import Mapping
from typing import Any

from jujucore import Host
from jujucore.policy import OWNER
from jujucore.wire import to_wire
from jujuhttp.console.views import ViewQuery, parsed


class TimelinePages:
    def __init__(self, host: Host) -> None:
        self._host = host

    def read(self, _: str, query: Mapping[str, Any]) -> Any:
        with self._host.lease(OWNER, None) as ws:
            return to_wire(ws.timeline.points(limit=parsed(query, ViewQuery).limit))
