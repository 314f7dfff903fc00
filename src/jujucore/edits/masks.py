"""Writing text that came from a masked view, without putting the mask where a value stood."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.files.patterns import Query
from jujucore.fs.paths import ROOT
from jujucore.secrets import MASK
from jujucore.secrets.masking import MaskedView, spans_of
from jujucore.secrets.patterns import Span
from jujucore.secrets.values import logins_in
from jujucore.text.splicing import Document, Edit

_LONGEST_LEAD: Final = 200
_MOST_SEARCHES: Final = 10
_MOST_MATCHES: Final = 1000
_RANDOM_VALUE: Final = b"a1B2c3D4" * 8
_SOURCE_FILE: Final = re.compile(
    r"\.(?:[cm]?[jt]sx?|cs|dart|exs?|hs|php|py|rb|rs|svelte|swift|vue)$"
)
_VARIABLE: Final = re.compile(r"\bsecret\b(?!\])")


def unmasked(view: MaskedView, old: Document, new: Document, warnings: list[str]) -> bytes:
    """Put the value back for each mask that follows the same words as a secret did.

    If a value would be lost while a mask is left whose value cannot be told, it is refused.
    """
    path, spans = new.path, view.spans(old.content, new.path)
    values: dict[str, set[str]] = {}
    for lead, (start, end) in zip(_leads(old.content, spans), spans, strict=True):
        values.setdefault(lead, set()).add(old.content[start:end])
    literal = set(_leads(old.content, _masks(old.content)))
    masks, edits, unknown = _masks(new.content), [], []
    for lead, (start, end) in zip(_leads(new.content, masks), masks, strict=True):
        if len(known := values.get(lead, ())) == 1 and lead not in literal:
            edits.append(Edit(start, end, min(known)))
        elif known or lead not in literal:
            unknown.append(start)
    result = new.edited(edits)
    if unknown:
        line = new.content.count("\n", 0, unknown[0]) + 1
        place = f"the mask {MASK.decode()} in line {line} of {path}"
        if len(view.spans(new.form.decode(result), path)) < len(spans):
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                f"This would write {place}, in place of a secret's value. Nothing was written.",
                recovery="Use edit_file on the text around it, and keep the words in front of it.",
                detail={"path": path, "line": line},
            )
        warnings.append(f"No secret's value is known for {place}, so it is written as it is.")
    return result


def check_new_masks(files: Files, old: Document, new: Document, *, for_client: bool) -> None:
    """Refuse a new mask that follows the same words as a secret does in some file.

    A client may have seen the mask in a command's output, or in a line that it has since removed.
    So it cannot put one in a secret's place either, unless a file has that as ordinary text.
    """
    had = {_words_before(old.content, start) for start, _ in _masks(old.content)}
    has = {_words_before(new.content, span[0]): span for span in _masks_but_for_lists(new)}
    added = [words for words in has if words and words not in had]
    is_strict = for_client and len(_masks(new.content)) > len(_masks(old.content))
    suspect = {words for words in added if is_strict and _is_a_secrets_place(new, has[words])}
    for words in sorted(added, key=suspect.__contains__, reverse=True)[:_MOST_SEARCHES]:
        shown = _masks_after(files, words, files.masked_view())
        if shown and (secret := shown - _masks_after(files, words, None)):
            source, line = min(secret)
            raise _no_value(new, has[words], f"line {line} of {source} has", source=source)
        if words in suspect and not shown:
            raise _no_value(new, has[words], "the text calls for")


def cuts_a_secret(edit: Edit, spans: Sequence[Span]) -> bool:
    """Whether a span begins or ends inside a secret, whose rest would then be unmasked."""
    return any(
        (begun := bisect_left(spans, (at, 0))) and at < spans[begun - 1][1]
        for at in (edit.start, edit.end)
    )


def offsets_behind_masks(spans: Sequence[Span]) -> Callable[[int], int]:
    """Make a function that turns an offset in a masked text into one in the text itself."""
    shifts = list(accumulate((end - start - len(MASK) for start, end in spans), initial=0))
    mask_ends = [end - shift for (_, end), shift in zip(spans, shifts[1:], strict=True)]

    def offset(at: int) -> int:
        passed = bisect_right(mask_ends, at)
        if passed < len(spans) and at > mask_ends[passed] - len(MASK):
            message = f"`find` begins or ends inside the mask {MASK.decode()}."
            raise JujuError(
                ErrorCode.AMBIGUOUS_EDIT, message, recovery="Include the whole mask in `find`."
            )
        return at + shifts[passed]

    return offset


def _masks(text: str) -> list[Span]:
    return [found.span() for found in re.finditer(re.escape(MASK.decode()), text)]


def _masks_but_for_lists(document: Document) -> list[Span]:
    """In `keys = [secret]`, the mask's text is a list that holds the variable `secret`."""
    text = document.content
    if not (_SOURCE_FILE.search(document.path) and _VARIABLE.search(text)):
        return _masks(text)
    return [span for span in _masks(text) if _is_quoted(_words_before(text, span[0]))]


def _is_quoted(words_before: str) -> bool:
    return any(words_before.count(quote) % 2 for quote in "\"'`")


def _words_before(text: str, at: int) -> str:
    """For a mask that begins its line, as in a private key, they are the line above."""
    return text[max(at - _LONGEST_LEAD, 0) : at].rstrip().rpartition("\n")[2].lstrip()


def _is_a_secrets_place(document: Document, mask: Span) -> bool:
    """Whether a random value there would count as a secret, as it does after `api_key =`."""
    before = document.content[max(mask[0] - _LONGEST_LEAD, 0) : mask[0]].encode()
    after = document.content[mask[1] : mask[1] + _LONGEST_LEAD].partition("\n")[0].encode()
    text = before + _RANDOM_VALUE + after
    return any(start == len(before) for start, _ in spans_of(text, set(logins_in(text))))


def _no_value(new: Document, mask: Span, reason: str, **detail: str) -> JujuError:
    line = new.content.count("\n", 0, mask[0]) + 1
    return JujuError(
        ErrorCode.INVALID_INPUT,
        f"This would write the mask {MASK.decode()} in line {line} of {new.path}, where {reason}"
        " a secret's value. Nothing was written.",
        recovery="Read the value from the environment, or write a placeholder such as <value>."
        " To keep a value, move or copy its whole file and then edit that.",
        detail={"path": new.path, "line": line, **detail},
    )


def _masks_after(files: Files, words: str, view: MaskedView | None) -> set[tuple[str, int]]:
    """The files and lines where a mask follows these words, in a view or in the text itself."""
    pattern = re.compile(rf"{re.escape(words)}\s*{re.escape(MASK.decode())}")
    found = files.scan_search(Query(words, context=1), ROOT, view=view).take(_MOST_MATCHES)
    return {(m.path, m.line) for m in found if pattern.search("\n".join([m.text, *m.after]))}


def _leads(text: str, spans: Sequence[Span]) -> Iterator[str]:
    """Yield, for each secret or mask, what a client sees in front of it on its line."""
    shown, at = "", 0
    for start, end in spans:
        shown = (shown + text[at:start]).rpartition("\n")[2][-_LONGEST_LEAD:]
        yield shown.lstrip()
        shown, at = shown + MASK.decode(), end
