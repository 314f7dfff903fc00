"""The path rules as they stand: the owner's, narrowed by .juju.json.

A command or a checkout can break that file, remove it or loosen it. So what it tightens counts at
once and is remembered, and what it loosens counts only once the owner has accepted it.
"""

import time
from collections.abc import Callable, Collection, Sequence
from typing import Final, Protocol

import attrs

from jujucore.config import HINTS_FILE, Hints, parse_hints
from jujucore.config.hints import secrets_meant_by, strictest
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.rules import PathRules
from jujucore.messages import some_of

_NO_LIMITS: Final = Hints()
# The rules are used many times in a call, and asking the store each time would slow a read by half.
_RECORD_IS_FRESH_FOR: Final = 0.05


class NarrowingRecord(Protocol):
    """Where a workspace keeps the strictest that its .juju.json has said."""

    def get(self) -> Hints: ...

    def tighten(self, limits: Hints) -> None: ...


class _UnsavedNarrowing:
    """The record of a `WorkspaceFS` that belongs to no `Workspace`, and so has no store."""

    def __init__(self) -> None:
        self._limits = _NO_LIMITS

    def get(self) -> Hints:
        return self._limits

    def tighten(self, limits: Hints) -> None:
        self._limits = strictest(self._limits, limits)


@attrs.frozen
class Narrowing:
    """What holds now, which can be more than .juju.json says."""

    hints: Hints
    rules: PathRules
    #: The globs behind `rules`.
    secrets: frozenset[str]
    #: How the file differs from what holds, and what the owner can do about it.
    problem: str | None = None
    #: Set if the file is not valid, or the disk failed to give it.
    error: ErrorCode | None = None
    #: The file is not valid, and no earlier one says what it may have forbidden.
    bars_changes: bool = False
    #: The file is not valid, and may name secrets that cannot be made out.
    bars_reads: bool = False


@attrs.frozen
class _HintsFile:
    """What the file says. Of one that is not valid, only its secrets count, if those are known."""

    raw: bytes | None
    hints: Hints | None
    fault: str | None = None
    is_io_error: bool = False


class Narrower:
    """Reads .juju.json on every use, and builds new rules only when something has changed."""

    def __init__(
        self,
        read_hints: Callable[[], bytes | None],
        relative: Callable[[str], str],
        secret_globs: Sequence[str],
        rules_with: Callable[[Collection[str]], PathRules],
    ) -> None:
        self.held: NarrowingRecord = _UnsavedNarrowing()
        self._read_hints = read_hints
        self._relative = relative
        self._secret_globs = secret_globs
        self._rules_with = rules_with
        self._reading = _HintsFile(None, _NO_LIMITS)
        self._last: tuple[tuple[object, ...], Narrowing] | None = None
        self._fresh_until = 0.0

    def refresh(self) -> None:
        """Make the next use see what other processes have recorded."""
        self._fresh_until = 0.0

    def now(self, outer: Narrowing | None) -> Narrowing:
        """The narrowing in force. For a worktree, `outer` is that of its parent workspace."""
        reading, last, now = self._read(), self._last, time.monotonic()
        # With a problem, the owner may accept the file at any moment.
        is_fresh = last and not last[1].problem and now < self._fresh_until
        if last and is_fresh and last[0][:2] == (reading, outer):
            return last[1]
        held = self.held.get()
        self._fresh_until = now + _RECORD_IS_FRESH_FOR
        if last and last[0] == (reading, outer, held):
            return last[1]
        if not reading.fault and (limits := strictest(held, reading.hints or _NO_LIMITS)) != held:
            self.held.tighten(limits)
            held = self.held.get()
        narrowing = self._narrowed(reading, held, outer)
        self._last = (reading, outer, held), narrowing
        return narrowing

    def written(self) -> Hints:
        """The limits that the file itself sets. Raises `CONFIG_INVALID` if it is not valid."""
        reading = self._read()
        if reading.fault or reading.hints is None:
            raise JujuError(
                ErrorCode.CONFIG_INVALID,
                f"{HINTS_FILE} is not valid, so it cannot be accepted: {reading.fault}",
                recovery="Correct it or remove it, then run `juju trust --accept` again.",
            )
        return strictest(reading.hints)

    def _read(self) -> _HintsFile:
        try:
            raw = self._read_hints()
        except JujuError as error:
            if error.code is ErrorCode.STALE_WORKSPACE:
                raise
            return _HintsFile(None, None, error.message, error.code is ErrorCode.IO_ERROR)
        if raw != (reading := self._reading).raw:
            try:
                reading = _HintsFile(raw, parse_hints(raw or b"{}"))
            except JujuError as error:
                reading = _HintsFile(raw, secrets_meant_by(raw or b""), error.message)
            self._reading = reading
        return reading

    def _narrowed(self, reading: _HintsFile, held: Hints, outer: Narrowing | None) -> Narrowing:
        own = reading.hints or _NO_LIMITS
        limits = strictest(own, held)
        if outer:
            limits = strictest(limits, attrs.evolve(outer.hints, secret_globs=(*outer.secrets,)))
        globs = {*self._secret_globs, *limits.secret_globs}
        # A leading slash may mean the root, as in .gitignore, or begin an absolute path.
        secrets = frozenset(globs | {f"/{self._relative(g)}" for g in globs if g.startswith("/")})
        # New rules make the tree look at every file again.
        last = self._last
        rules = last[1].rules if last and last[1].secrets == secrets else self._rules_with(secrets)
        code = ErrorCode.IO_ERROR if reading.is_io_error else ErrorCode.CONFIG_INVALID
        narrowing = Narrowing(
            attrs.evolve(limits, tasks=own.tasks),
            rules,
            secrets,
            _problem(reading, held),
            error=code if reading.fault else None,
            bars_changes=bool(reading.fault) and (held == _NO_LIMITS or reading.hints is None),
            bars_reads=reading.hints is None,
        )
        return _with_parents_problem(narrowing, outer) if outer and outer.problem else narrowing


def described(limits: Hints) -> str:
    """The limits in words, or nothing if there are none."""
    named = {
        "trust": limits.trust,
        "profile": limits.profile,
        "secretGlobs": some_of(limits.secret_globs, 10),
    }
    return "; ".join(f"{key} {value}" for key, value in named.items() if value)


def _with_parents_problem(own: Narrowing, outer: Narrowing) -> Narrowing:
    return attrs.evolve(
        own,
        problem=f"{own.problem or ''} In this worktree's parent: {outer.problem}".lstrip(),
        error=own.error or outer.error,
        bars_changes=own.bars_changes or outer.bars_changes,
        bars_reads=own.bars_reads or outer.bars_reads,
    )


def _problem(reading: _HintsFile, held: Hints) -> str | None:
    if reading.fault:
        if reading.hints is None:
            meanwhile = "clients can do nothing here, as it may name secrets"
        elif held == _NO_LIMITS:
            meanwhile = "changes and commands are refused"
        else:
            meanwhile = f"its earlier limits still apply ({described(held)})"
        state = "cannot be used" if reading.is_io_error else "is not valid"
        return f"{HINTS_FILE} {state}: {reading.fault} Until it is corrected, {meanwhile}."
    if strictest(reading.hints or _NO_LIMITS) == held:
        return None
    change = "is gone" if reading.raw is None else "now allows more"
    return (
        f"{HINTS_FILE} {change}. Its earlier limits still apply ({described(held)}),"
        " until the owner runs `juju trust --accept`."
    )
