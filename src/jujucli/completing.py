"""Has the shell complete a path, for a value that the core checks and click does not."""

import click
from click.shell_completion import CompletionItem


def folders(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="dir")]


def files(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="file")]
