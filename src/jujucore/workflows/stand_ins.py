"""Keeping secrets out of a workflow."""

from collections.abc import Callable, Sequence
from itertools import count

from jujucore.workflows.parameters import PARAMETER


class StandIns:
    """For one save: the parameters that take the places of secrets."""

    def __init__(self, holds_secret: Callable[[str], bool], taken: Sequence[str]) -> None:
        self._holds_secret = holds_secret
        self._taken = taken
        self._names: dict[str, str] = {}

    def is_needed(self, text: str) -> bool:
        return text in self._names or self._holds_secret(PARAMETER.sub(" ", text))

    def if_needed(self, text: str) -> str:
        return self.instead_of(text, "secret") if self.is_needed(text) else text

    def instead_of(self, text: str, stem: str) -> str:
        """`{{stem}}`, or else `{{stem2}}` and so on. The same text always gets the same one."""
        used = {*self._taken, *self._names.values()}
        names = (stem + str(number) * (number > 1) for number in count(1))
        name = self._names.setdefault(text, next(each for each in names if each not in used))
        return "{{" + name + "}}"

    @property
    def warnings(self) -> tuple[str, ...]:
        names = self._names.values()
        return tuple(f"A secret was not stored: pass it as the parameter `{n}`." for n in names)
