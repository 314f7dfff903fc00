"""Turning an agent's events into turns and points."""

import os
import time
from datetime import datetime
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.history.activities import Turn
from jujucore.history.chats import CALL_SECONDS, Chat, ToolCall, tool_origin
from jujucore.history.transcripts import Transcript
from jujucore.hooks.events import Event, Moment
from jujucore.ids import moment, new_id
from jujucore.messages import clipped, some_of
from jujucore.secrets.typed_passwords import without_passwords
from jujucore.workspace import Workspace

_LONGEST_LABEL: Final = 200


def handle(ws: Workspace, event: Event) -> None:
    """Record one event. When this returns, the point before a tool is durable."""
    if not ws.installation.settings.checkpoints or event.is_harmless:
        return
    handler = _Handler(ws, event)
    if event.moment is Moment.SESSION_START:
        handler.start_session()
        return
    with ws.changes.recorder.locked(wait=True):
        ws.changes.recorder.note_missed_events()
        match event.moment:
            case Moment.PROMPT:
                handler.prompt()
            case Moment.BEFORE_TOOL:
                handler.before_tool()
            case Moment.AFTER_TOOL:
                handler.after_tool()
            case Moment.TURN_END:
                handler.end_turn()


def last_fired(ws: Workspace) -> dict[str, datetime]:
    """For each client, when one of its hooks last fired in this workspace."""
    return {client: moment(at) for client, at in ws.changes.stored.chats.last_seen().items()}


class _Handler:
    def __init__(self, ws: Workspace, event: Event) -> None:
        self._ws = ws
        self._event = event
        self._recorder = ws.changes.recorder
        self._chats = ws.changes.stored.chats

    def start_session(self) -> None:
        self._chats.save(self._chat())
        self._recorder.start()

    def prompt(self) -> None:
        chat, event = self._chat(), self._event
        is_repeated = bool(event.turn_key) and event.turn_key == chat.turn_key
        if chat.turn and (event.is_aside or is_repeated):
            # After Esc no event has ended the turn, and the notification's tools have a new key.
            if event.is_notification and not event.is_helpers:
                self._chats.save(attrs.evolve(chat, turn_key=event.turn_key))
            return
        self._chats.save(attrs.evolve(chat, turn=Turn.new(self._label()), turn_key=event.turn_key))
        self._close_calls(chat)

    def before_tool(self) -> None:
        chat = self._chat_in_a_turn()
        call = self._call(chat)
        with self._recorder.secured():
            self._chats.save(chat)
            # A tool that writes only outside the project has nothing to claim.
            if self._event.is_jujus or call.claims != ():
                self._chats.open_call(chat, call)

    def after_tool(self) -> None:
        chats, key = self._chats, self._event.call
        known = next((call for call in chats.calls(key) if call.key == key), None)
        # With no look before it, what has changed need not be the tool's.
        was_watched = chats.find(self._event.chat) and not self._recorder.is_after_a_gap()
        chats.save(chat := self._chat_in_a_turn())
        if known or was_watched:
            call = known or self._call(chat)
            chats.open_call(chat, call._replace(until=time.time() + CALL_SECONDS, transcript=None))
        self._recorder.record(scan=self._recorder.is_due_for_a_scan, preferred=key)
        chats.close_call(key)

    def end_turn(self) -> None:
        if not self._event.is_aside:
            self._chats.save(chat := attrs.evolve(self._chat(), turn_key=None))
            self._close_calls(chat)

    def _close_calls(self, chat: Chat) -> None:
        """Record what calls without a closing event have done, and what a person has saved."""
        self._recorder.record()
        self._chats.close_calls(chat)

    def _chat(self) -> Chat:
        event = self._event
        return self._chats.find(event.chat) or Chat(event.chat, event.client, None, None)

    def _chat_in_a_turn(self) -> Chat:
        chat, event = self._chat(), self._event
        # Once a turn has ended, a new key is that of a notification, which goes on with it.
        is_another = chat.turn_key and event.turn_key and event.turn_key != chat.turn_key
        begins = is_another and not event.is_aside and event.moment is Moment.BEFORE_TOOL
        if chat.turn and not begins:
            return chat
        return attrs.evolve(chat, turn=Turn.new(self._label()), turn_key=event.turn_key)

    def _call(self, chat: Chat) -> ToolCall:
        event = self._event
        origin = tool_origin(event.client, self._label(), chat.turn, new_id("call"))
        now = time.time()
        transcript = Transcript(event.transcript, event.call_id, now) if event.transcript else None
        return ToolCall(
            event.call, origin, self._claims(), event.digest, now + CALL_SECONDS, transcript
        )

    def _claims(self) -> tuple[str, ...] | None:
        if (files := self._event.files) is None:
            return None
        # A link may be written through or replaced, so both ends count.
        ends = [machine.real_path(each) for each in files]
        ends += [
            machine.real_path(os.path.dirname(each)) / os.path.basename(each) for each in files
        ]
        inside = (end for end in dict.fromkeys(ends) if end.is_relative_to(self._ws.root))
        return tuple(end.relative_to(self._ws.root).as_posix() for end in inside)

    def _label(self) -> str:
        text = " ".join(filter(None, [self._event.text, some_of(self._claims() or (), 3)]))
        masked = without_passwords(self._ws.tree.masked_view().text(text))
        return clipped(masked.strip(), _LONGEST_LABEL)
