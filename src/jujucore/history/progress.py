"""How far long work on the history has come."""

from typing import NamedTuple

from jujucore.messages import size_in_words


class Progress(NamedTuple):
    doing: str
    done_bytes: int
    total_bytes: int

    def __str__(self) -> str:
        share = min(100 * self.done_bytes // max(self.total_bytes, 1), 99)
        return f"{self.doing}, {share}% of {size_in_words(self.total_bytes)}"
