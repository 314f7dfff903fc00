"""What a text form is, and the outline that shows whatever has none."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from jujucore.render.style import Style, lines_of

#: A result as it is on the wire.
Data: TypeAlias = Mapping[str, Any]


class Form(NamedTuple):
    #: Gives lines, or whole contents with their own line ends.
    write: Callable[[Data, Style], Iterable[str]]
    #: The fields, at any depth, that `write` shows or leaves out on purpose.
    fields: str
    #: Whether its text, or a warning, says so wherever something that it shows is cut.
    tells_cuts: bool = False

    def parts(self, data: Data, style: Style) -> Iterator[str]:
        """Write the result. Fields that the form does not know come first, as an outline."""
        known = self.fields.split()
        yield from outline({key: data[key] for key in data if key not in known}, style)
        yield from self.write(data, style)


#: By the name of a result's class, since importing every such class would slow each call.
Forms: TypeAlias = Mapping[str, Form]


def outline(data: Data, style: Style, indent: str = "") -> Iterator[str]:
    for key, value in data.items():
        label = f"{indent}{style.word(key, bold=True)}:"
        if isinstance(value, Mapping) and value:
            yield label
            yield from outline(value, style, f"{indent}  ")
        elif isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
            yield label
            yield from (f"{indent}- {_inline(item, style, is_inner=False)}" for item in value)
        elif isinstance(value, str) and "\n" in value:
            yield label
            yield from (f"{indent}  {style.text(line)}" for line in lines_of(value))
        else:
            yield f"{label} {_inline(value, style, is_inner=False)}"


def _inline(value: object, style: Style, *, is_inner: bool = True) -> str:
    if value in (None, [], {}):
        return "none"
    if isinstance(value, Mapping):
        text = ", ".join(f"{style.word(key)}: {_inline(value[key], style)}" for key in value)
        return f"{{{text}}}" if is_inner else text
    if isinstance(value, list):
        text = ", ".join(_inline(item, style) for item in value)
        return f"[{text}]" if is_inner else text
    return str(value).lower() if isinstance(value, bool) else style.word(value)


def error(info: Data, style: Style) -> Iterator[str]:
    """Write the code, the cause and the next step, and the details that these do not give."""
    said = f"{info['message']} {info['recovery']}"
    yield f"{info['code']}: {style.text(info['message'])}"
    yield style.word(info["recovery"])

    def is_said(value: object) -> bool:
        return all(map(is_said, value)) if isinstance(value, list) else str(value) in said

    detail = info["detail"]
    yield from outline({k: v for k, v in detail.items() if v is not None and not is_said(v)}, style)
