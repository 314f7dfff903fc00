"""Finding totals and sections in output that is meant for people."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Final

#: A pattern for a count.
N: Final = r"\d{1,9}"
_LONGEST_SECTION: Final = 20_000


def find_all(pattern: str, text: str) -> list:  # type: ignore[type-arg]
    return re.findall(pattern, text, re.MULTILINE)


def counts_in(summaries: Iterable[str]) -> Counter[str]:
    """The totals by word of summaries such as `1 failed, 2 passed`."""
    totals = Counter[str]()
    for summary in summaries:
        for count, word in find_all(rf"(?<![\d.])({N}) ([a-z]++)", summary):
            totals[word] += int(count)
    return totals


def sections(heading: str, text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each heading's groups, and the text up to the next."""
    for found, following in pairwise([*re.finditer(heading, text, re.MULTILINE), None]):
        assert found
        end = following.start() if following else len(text)
        body = text[found.end() : end]
        # By whole lines, so that no secret is cut in two before it is masked.
        cut = body if len(body) <= _LONGEST_SECTION else body[:_LONGEST_SECTION].rpartition("\n")[0]
        yield found.groups(""), cut
