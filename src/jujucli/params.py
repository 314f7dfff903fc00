"""Types of options: a length of time, and a path that the shell completes."""

import click
from click.shell_completion import CompletionItem

from jujucore import JujuError
from jujucore.config.durations import milliseconds


class Duration(click.ParamType[int]):
    """`90s`, `10m`, `1h30m` or `7d`, as milliseconds."""

    name = "duration"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        try:
            return milliseconds(str(value))
        except JujuError as error:
            self.fail(f"{error.message} {error.recovery}", param, ctx)


def folders(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="dir")]


def files(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="file")]
