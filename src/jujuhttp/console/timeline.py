"""The timeline's pages and actions. Each is one call of `ws.timeline`."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Final
from urllib.parse import quote, unquote_to_bytes

import attrs

from jujucore import ErrorCode, Host, JujuError, Workspace
from jujucore.history.results import PathChange
from jujucore.history.review import Selection
from jujucore.history.taking_back import Offer
from jujucore.ids import new_id
from jujucore.policy import OWNER
from jujucore.wire import Between, to_wire
from jujuhttp.console.views import named, parsed

_MOST_OFFERS: Final = 8


@attrs.frozen(kw_only=True)
class PageQuery:
    id: str | None = None
    start: str | None = None
    end: str | None = None
    search: str = ""
    key: str = ""
    whole: bool = False
    look: bool = False
    before: Annotated[int, "An entry's order.", Between(0, 2**62)] = 0
    offset: Annotated[int, "How many to pass over.", Between(0, 2**31)] = 0
    limit: Annotated[int, "How many entries or lines.", Between(1, 2000)] = 30


@attrs.frozen(kw_only=True)
class TimelineRequest:
    workspace_id: str | None = None
    workspace_epoch: str | None = None
    id: str = ""
    #: The positions, among an offer's files, of those that were unticked.
    keep: tuple[int, ...] = ()


class TimelinePages:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._offers: dict[tuple[str, str], Offer] = {}
        self._lock = threading.Lock()

    def read(self, name: str, query: Mapping[str, Any]) -> Any:
        asked = parsed(query, PageQuery)
        selection = Selection(asked.id, asked.start, asked.end)
        with self._host.lease(OWNER, None) as ws:
            review = ws.timeline.review
            readers: dict[str, Callable[[], object]] = {
                "revision": lambda: self._revision(ws, look=asked.look),
                "entries": lambda: tuple(
                    review.entries(asked.search, before=asked.before or None, limit=asked.limit)
                ),
                "points": lambda: tuple(
                    review.points_of(asked.id or "", start=asked.offset, limit=asked.limit)
                ),
                "changes": lambda: self._changes(ws, selection),
                "file": lambda: review.file(
                    selection,
                    os.fsdecode(unquote_to_bytes(asked.key)),
                    slice(asked.offset, asked.offset + asked.limit),
                    whole=asked.whole,
                ),
            }
            return to_wire(named(readers, name)())

    def act(self, name: str, body: Mapping[str, Any]) -> Any:
        asked = parsed(body, TimelineRequest)
        with self._host.lease(OWNER, None) as ws:
            if (asked.workspace_id, asked.workspace_epoch) != (ws.workspace_id, ws.epoch):
                message = "The server has switched or restarted since this page was drawn."
                raise JujuError(ErrorCode.STALE_WORKSPACE, message, recovery="Look again.")
            taking_back = ws.timeline.taking_back
            actions: dict[str, Callable[[], object]] = {
                "offer-rewind": lambda: self._shown(ws, taking_back.offer_rewind(asked.id)),
                "offer-undo": lambda: self._shown(ws, taking_back.offer_undo(asked.id)),
                "accept": lambda: self._accept(ws, asked),
            }
            return to_wire(named(actions, name)())

    def _revision(self, ws: Workspace, *, look: bool) -> str:
        if look:
            ws.record_in_background()
        return ws.timeline.review.revision()

    def _changes(self, ws: Workspace, selection: Selection) -> dict[str, Any]:
        found = ws.timeline.review.changes(selection)
        return {**to_wire(attrs.evolve(found, files=())), "files": _with_keys(found.files)}

    def _shown(self, ws: Workspace, offer: Offer) -> dict[str, Any]:
        with self._lock:
            self._offers[ws.epoch, offer_id := new_id("offer")] = offer
            for old in list(self._offers)[:-_MOST_OFFERS]:
                del self._offers[old]
        return {
            "id": offer_id,
            "files": _with_keys(offer.files),
            "merged": to_wire(offer.merged),
            "conflicts": to_wire(offer.conflicts),
            "notRestored": to_wire(offer.reversal.not_restored),
            "warnings": to_wire(offer.reversal.warnings),
        }

    def _accept(self, ws: Workspace, asked: TimelineRequest) -> object:
        with self._lock:
            offer = self._offers.pop((ws.epoch, asked.id), None)
        if offer is None:
            message = "What was shown is out of date. Nothing was written."
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Look again.")
        if not all(0 <= at < len(offer.files) for at in asked.keep):
            raise JujuError(ErrorCode.INVALID_INPUT, "No such file was shown.")
        return ws.timeline.taking_back.accept(offer, (offer.files[at].path for at in asked.keep))


def _with_keys(files: Sequence[PathChange]) -> list[dict[str, Any]]:
    """A name that is not UTF-8 would not survive JSON, so the page gives a file back by its key."""
    return [to_wire(file) | {"key": quote(os.fsencode(file.path))} for file in files]
