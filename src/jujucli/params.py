"""Options and types of options that several commands share."""

from collections.abc import Callable
from typing import Any

import click
from click.shell_completion import CompletionItem

from jujucore import JujuError
from jujucore.config.durations import milliseconds


class Duration(click.ParamType[int]):
    """A length of time such as `90s` or `1h30m`, converted to milliseconds."""

    name = "duration"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        try:
            return milliseconds(str(value))
        except JujuError as error:
            self.fail(f"{error.message} {error.recovery}", param, ctx)


def limit(default: int) -> Callable[[Callable[..., Any]], Any]:
    count = click.IntRange(1, 10**9)
    return click.option(
        "-n", "--limit", type=count, default=default, show_default=True, help="How many to list."
    )


def folders(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="dir")]


def files(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="file")]
