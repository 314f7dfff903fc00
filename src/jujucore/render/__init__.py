"""Each result's one text form, which the command line and `--results text` share."""

from collections.abc import Iterable, Mapping
from typing import Final

from jujucore.render import changes, code, files, git, notes, project, running, timeline, verifying
from jujucore.render.forms import Data, Form, Forms, error
from jujucore.render.style import Style

__all__ = ["FORMS", "Data", "Style", "error", "form_of", "joined", "result"]

FORMS: Final[Forms] = {
    name: form
    for module in (changes, code, files, git, notes, project, running, timeline, verifying)
    for name, form in module.FORMS.items()
}
_OUTLINE: Final = Form(lambda data, style: (), "")


def form_of(result_type: type | None) -> Form:
    """The form of one of JUJU's result classes. Any other result is shown as an outline."""
    if result_type is None or not result_type.__module__.startswith("jujucore."):
        return _OUTLINE
    return FORMS.get(result_type.__name__, _OUTLINE)


def result(data: object, result_type: type | None, style: Style) -> str:
    fields = data if isinstance(data, Mapping) else {"result": data}
    return joined(form_of(result_type).parts(fields, style))


def joined(parts: Iterable[str]) -> str:
    """Begin each part on a line of its own, and leave the end of the last one as it is."""
    *others, last = list(parts) or [""]
    return "".join(part if part.endswith("\n") else f"{part}\n" for part in others) + last
