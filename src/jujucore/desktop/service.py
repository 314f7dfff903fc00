"""`ws.desktop`: one look, or one action on a recent look. Even the owner needs the consent."""

import io
import json
import re
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import attrs

from jujucore.config.limits import MIB
from jujucore.desktop.backend import DesktopBackend, Point, find_backend
from jujucore.desktop.consent import Consent, ConsentMode, Consents
from jujucore.desktop.gestures import Button, Direction, Gesture, GestureKind, Hold, chord
from jujucore.desktop.results import (
    PASSWORD_FIELD,
    Accessibility,
    DesktopStatus,
    Frame,
    Size,
    Windows,
)
from jujucore.desktop.snapshots import DesktopSnapshot, Snapshots, stale
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import moment
from jujucore.installation import Installation
from jujucore.policy import OWNER, Principal
from jujucore.secrets import MASK
from jujucore.store.locks import FileLock

_LARGEST_PNG: Final = MIB
_READ_IT_BACK: Final = "A busy program can miss characters beyond ASCII. Read the text back."
#: Characters typed between two looks at the consent.
_TYPED_AT_ONCE: Final = 20
#: Typing waits no longer to learn whether it goes into a password field.
_PASSWORD_LOOK_MS: Final = 2000
#: What is typed before the focus moves on.
_FIRST_FIELD: Final = re.compile(r"[^\t\n]+")


class Desktop:
    def __init__(
        self, root: Path, installation: Installation, workspace_id: str, closing: threading.Event
    ) -> None:
        self.consent = Consents(installation, workspace_id)
        self._root = root
        self._settings = installation.settings
        self._limits = installation.settings.limits
        self._closing = closing
        self._snapshots = Snapshots(installation, workspace_id)
        self._passwords = deque[tuple[str, str]](maxlen=self._limits.workflow_steps)
        # All workspaces share one mouse and one keyboard.
        self._hands = FileLock(installation.folder / "locks" / "desktop")

    def status(self) -> DesktopStatus:
        """Say what is allowed and installed, without looking at the screen."""
        consent = self.consent.current()
        status = DesktopStatus(consent.mode, consent.expires_at)
        try:
            return attrs.evolve(status, backend=self._backend().name)
        except JujuError as error:
            return attrs.evolve(status, problem=f"{error.message} {error.recovery}")

    def check_view(self) -> Consent:
        """Raise unless a look is allowed and possible."""
        consent = self.consent.require(ConsentMode.VIEW)
        self._backend()
        return consent

    def capture(self, *, by: Principal = OWNER) -> Frame:
        backend, snapshot, common = self._look(by)
        image, encoded, kind = backend.grab().resize(snapshot.picture), io.BytesIO(), "png"
        image.save(encoded, kind)
        if encoded.tell() > min(_LARGEST_PNG, self._limits.image_bytes):
            encoded, kind = io.BytesIO(), "jpeg"
            image.save(encoded, kind, quality=85)
        self._limits.check("image_bytes", encoded.tell(), "The picture's size")
        return Frame(**common, mime_type=f"image/{kind}", data=encoded.getvalue())

    def windows(self, *, by: Principal = OWNER) -> Windows:
        backend, snapshot, common = self._look(by)
        found, is_complete = backend.windows()
        return Windows(**common, windows=_in_picture(found, snapshot), complete=is_complete)

    def accessibility(self, title: str = "", *, by: Principal = OWNER) -> Accessibility:
        """The elements that show in windows whose title holds `title`, without passwords."""
        backend, snapshot, common = self._look(by)
        found, is_complete = backend.elements(title)
        self.consent.require(ConsentMode.VIEW)  # That can have taken seconds.
        return Accessibility(**common, elements=_in_picture(found, snapshot), complete=is_complete)

    def preview(self, snapshot_id: str, step: Gesture | Hold, *, by: Principal = OWNER) -> str:
        """Say what `act` would do, or raise as it would."""
        *_, snapshot, title = self._check(snapshot_id, step, by)
        if isinstance(step, Gesture):
            step = self._without_password(step, title or "", by)
        window = json.dumps(title, ensure_ascii=False) if title else "no named window"
        return (
            f"On your desktop: {step.describe()}\n"
            f"The picture is {snapshot.picture.width} by {snapshot.picture.height},"
            f" and {window} has the focus. It must have it again when the call is repeated."
        )

    def act(self, snapshot_id: str, step: Gesture | Hold, *, by: Principal = OWNER) -> Frame:
        """Spend the snapshot on one step, and give the next frame."""
        with self._hands.hold(self._limits.desktop_ms):
            backend, consent, snapshot, _ = self._check(snapshot_id, step, by)
            self._snapshots.spend(snapshot_id, by, consent, str(step.action))
            outcome = "may have been done in part"
            try:
                _perform(backend, step, snapshot, lambda: self._go_on(consent))
                outcome = "was done"
                receipt = self._snapshots.settle(snapshot_id, by)
                if isinstance(step, Gesture):
                    self._closing.wait(self._limits.desktop_settle_ms / 1000)
                frame = self.capture(by=by)
                is_unsure = isinstance(step, Gesture) and not (step.text or "").isascii()
                warnings = (*frame.warnings, _READ_IT_BACK) if is_unsure else frame.warnings
                return attrs.evolve(frame, receipt=receipt, warnings=warnings)
            except JujuError as error:
                message = (
                    f"{error.message} The {step.action} {outcome}, and its snapshot cannot be used"
                    " again."
                )
                raise JujuError(
                    error.code, message, recovery=error.recovery, detail=error.detail
                ) from error

    def typed_passwords(self, *, by: Principal = OWNER) -> list[str]:
        """List the passwords that `preview` saw lately. They are only ever in memory."""
        return [text for name, text in list(self._passwords) if name == by.name]

    def _without_password(self, gesture: Gesture, title: str, by: Principal) -> Gesture:
        first = _FIRST_FIELD.match(text := gesture.text or "")
        if not first or first[0] == MASK.decode() or not self._is_at_password(title):
            return gesture
        self._passwords.append((by.name, first[0]))
        return attrs.evolve(gesture, text=MASK.decode() + text[first.end() :])

    def _is_at_password(self, title: str) -> bool:
        most = min(self._limits.desktop_ms, _PASSWORD_LOOK_MS)
        hurried = attrs.evolve(self._settings, limits=attrs.evolve(self._limits, desktop_ms=most))
        try:
            found, _ = find_backend(self._root, hurried).elements(title)
        except JujuError:
            return False  # Typing needs no accessibility tree.
        return any(each.role == PASSWORD_FIELD and "focused" in each.states for each in found)

    def _backend(self) -> DesktopBackend:
        return find_backend(self._root, self._settings)

    def _look(self, by: Principal) -> tuple[DesktopBackend, DesktopSnapshot, dict[str, Any]]:
        consent, backend = self.consent.require(ConsentMode.VIEW), self._backend()
        scene = backend.scene()
        snapshot = self._snapshots.add(by, consent, scene.screen, scene.focus)
        common = {
            "snapshot_id": snapshot.snapshot_id,
            "expires_at": moment(snapshot.expires_at),
            "focused_title": scene.title,
            **snapshot.picture._asdict(),
        }
        return backend, snapshot, common

    def _check(
        self, snapshot_id: str, step: Gesture | Hold, by: Principal
    ) -> tuple[DesktopBackend, Consent, DesktopSnapshot, str | None]:
        consent, backend = self.consent.require(ConsentMode.CONTROL), self._backend()
        snapshot = self._snapshots.usable(snapshot_id, by, consent)
        step.check(snapshot.picture, self._limits)
        scene = backend.scene()
        if scene.screen != snapshot.screen:
            raise stale("screen", "The screen's size has changed since this snapshot.")
        if scene.focus != snapshot.focus:
            recovery = (
                "Take a new snapshot, or repeat the call once the owner has given the focus back."
            )
            raise stale(
                "focus", "The focus has moved to another window since this snapshot.", recovery
            )
        return backend, consent, snapshot, scene.title

    def _go_on(self, consent: Consent) -> None:
        if self._closing.is_set():
            raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closing.")
        if self.consent.current().revision != consent.revision:
            message = "The owner's consent has ended or changed."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery="See desktop_status.")


def _perform(
    backend: DesktopBackend,
    step: Gesture | Hold,
    snapshot: DesktopSnapshot,
    go_on: Callable[[], None],
) -> None:
    go_on()
    if isinstance(step, Hold):
        backend.hold(chord(step.keys), step.duration_ms / 1000, go_on)
        return
    points = [_on_screen(point, snapshot.picture, snapshot.screen) for point in step.points()]
    button, count, text = step.button or Button.LEFT, step.count or 1, step.text or ""
    match step.action:
        case GestureKind.CLICK:
            backend.click(points[0], button, count)
        case GestureKind.SCROLL:
            backend.scroll(points[0], step.direction or Direction.DOWN, count)
        case GestureKind.DRAG:
            backend.drag(points[0], points[1], button)
        case GestureKind.KEY:
            backend.press(chord(step.keys or ()), count)
        case GestureKind.TYPE:
            for start in range(0, len(text), _TYPED_AT_ONCE):
                go_on()
                backend.type(text[start : start + _TYPED_AT_ONCE])


def _on_screen(point: Point, picture: Size, screen: Size) -> Point:
    """The middle of what that pixel of the picture covers."""
    x, y = (int((at + 0.5) * a / b) for at, a, b in zip(point, screen, picture, strict=True))
    return x, y


def _in_picture(found: list[Any], snapshot: DesktopSnapshot) -> tuple[Any, ...]:
    sizes = (snapshot.screen, snapshot.picture)
    return tuple(attrs.evolve(each, box=each.box and each.box.scaled(*sizes)) for each in found)
