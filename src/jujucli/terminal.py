"""All that reaches the owner's terminal. Text from a client or a file must never act on it."""

import json
import logging
import os
import re
import sys
from typing import Any, Final

import click

from jujucli.progress import progress

# Control characters, line and paragraph separators, what reorders or hides text, and surrogates.
_ACTIVE: Final = (
    "\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff"
    "\ufff9-\ufffb\ud800-\udfff\U000e0000-\U000e007f"
)
_IN_TEXT: Final = re.compile(f"[{_ACTIVE}]")
_IN_LINE: Final = re.compile(f"[\t\n{_ACTIVE}]")


def text(untrusted: object, **style: Any) -> str:
    """Escape all that could act on a terminal, except tabs and line feeds."""
    return _styled(_IN_TEXT.sub(_escape, str(untrusted)), style)


def word(untrusted: object, **style: Any) -> str:
    """Escape a path, name or id so that it also stays on its line."""
    return _styled(_IN_LINE.sub(_escape, str(untrusted)), style)


def show(safe: str, *, err: bool = False, end: str = "\n") -> None:
    """Print text that is escaped already. Colours go only to a terminal that wants them."""
    stream = sys.stderr if err else sys.stdout
    is_plain = bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"
    # A stream that cannot encode a character gets its escape, and not an exception.
    encoding = stream.encoding or "utf-8"
    writable = (safe + end).encode(encoding, "backslashreplace").decode(encoding)
    if writable:
        with progress.paused(ends_line=writable.endswith("\n") or not stream.isatty()):
            click.echo(writable, stream, nl=False, color=stream.isatty() and not is_plain)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask(safe: str) -> str | None:
    """The answer to a question, or None at the end of the input."""
    typed = None
    with progress.paused(ends_line=False):
        pass  # The prompt keeps the cursor, without holding up other threads' warnings.
    try:
        typed = click.prompt(safe, "", prompt_suffix=" ", show_default=False, err=True).strip()
    except click.Abort as abort:
        if not isinstance(abort.__context__, EOFError):
            raise KeyboardInterrupt from None
    # Only what is typed on a terminal brings its own line feed to the screen.
    with progress.paused(ends_line=True):
        if typed is None or not can_ask():
            show("", err=True)
    return typed


def confirm(safe: str) -> bool:
    return (ask(f"{safe} [y/N]") or "").lower() in ("y", "yes")


def is_interactive() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def print_json(value: object) -> None:
    is_utf8 = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    dumped = json.dumps(value, ensure_ascii=not is_utf8, indent=2 if sys.stdout.isatty() else None)
    show(_IN_TEXT.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f"), dumped))


def note(message: str) -> None:
    show(text(message), err=True)


def warn(*messages: str) -> None:
    for message in messages:
        show(f"{text('warning:', fg='yellow', bold=True)} {word(message)}", err=True)


def complain(message: str, hint: str, code: str | None = None) -> None:
    label = text(f"error[{code}]:" if code else "error:", fg="red", bold=True)
    show(f"{label} {text(message.rstrip())}".replace("\n", "\n│ "), err=True)
    show(f"{text('hint:', fg='cyan', bold=True)} {word(hint)}", err=True)


def send_log_to_stderr(*, with_tracebacks: bool) -> None:
    logging.basicConfig(handlers=[_LogHandler(with_tracebacks)], force=True)


class _LogHandler(logging.Handler):
    def __init__(self, with_tracebacks: bool) -> None:
        super().__init__()
        self._with_tracebacks = with_tracebacks

    def emit(self, record: logging.LogRecord) -> None:
        if self._with_tracebacks:
            note(self.format(record))
        else:
            cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
            warn(record.getMessage() + cause)


def _escape(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def _styled(safe: str, style: dict[str, Any]) -> str:
    return click.style(safe, **style) if style and safe else safe
