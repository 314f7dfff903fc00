"""What all commands share: common options, and how a failure ends the program."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Final, NoReturn

import click

from jujucli import terminal
from jujucli.progress import progress
from jujucore import ErrorCode, JujuError, __version__

if TYPE_CHECKING:
    from pathlib import Path

    from jujucore import Envelope, Workspace

_DEBUG: Final = "juju.debug"
_ROOT: Final = "juju.root"
_ALLOW_UNSAFE: Final = "juju.allow_unsafe_root"
_JSON: Final = "juju.json"


def _context_option(key: str, *names: str, **settings: Any) -> click.Option:
    """Make an option that is kept in the context, so that no command has to pass it along."""

    def remember(context: click.Context, _: click.Parameter, value: object) -> None:
        if value not in (None, False):
            context.meta[key] = value

    return click.Option(names, callback=remember, expose_value=False, **settings)


def _folders(context: click.Context, parameter: click.Parameter, begun: str) -> list[Any]:
    from jujucli.params import folders

    return folders(context, parameter, begun)


def workspace_options() -> list[click.Parameter]:
    return [
        _context_option(
            _ROOT,
            "--root",
            metavar="DIR",
            help="The project's folder. The default is the current one.",
            shell_complete=_folders,
        ),
        _context_option(
            _ALLOW_UNSAFE,
            "--allow-unsafe-root",
            is_flag=True,
            help="Accept a root such as the home folder.",
        ),
    ]


def json_option() -> click.Parameter:
    return _context_option(_JSON, "--json", is_flag=True, help="Print JSON.")


class JujuCommand(click.Command):
    """A command that takes --debug and --version, and ends a failure with a message and 1."""

    def __init__(self, *args: Any, shared: list[click.Parameter] | None = None, **kw: Any) -> None:
        super().__init__(*args, **kw)
        self.params += [
            *(shared or ()),
            _context_option(_DEBUG, "--debug", is_flag=True, help="Show a traceback on failure."),
        ]
        click.version_option(__version__, message="juju %(version)s")(self)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from jujucli.examples import EXAMPLES

        program, _, name = ctx.command_path.partition(" ")
        of_its_group = EXAMPLES.get(name.partition(" ")[0], ())
        own = [each for each in of_its_group if f"{each} ".startswith(f"juju {name} ")]
        if examples := EXAMPLES.get(name, own):
            with formatter.section("Examples"):
                for example in examples:
                    formatter.write(f"  {example.replace('juju', program, 1)}\n")

    def invoke(self, ctx: click.Context) -> Any:
        terminal.send_log_to_stderr(with_tracebacks=_DEBUG in ctx.meta)
        try:
            shows_progress = terminal.is_interactive() and not isinstance(self, Group)
            with progress.running() if shows_progress else nullcontext():
                return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if _DEBUG in ctx.meta:
                raise
            if isinstance(error, JujuError):
                from jujucore.tools import Envelope, ErrorInfo

                fail(Envelope(error=ErrorInfo.of(error)))
            terminal.complain(f"{type(error).__name__}: {error}", "--debug shows the traceback.")
            ctx.exit(1)


class Group(JujuCommand, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def command(
    name: str,
    *,
    group: click.Group | None = None,
    has_root: bool = True,
    has_json: bool = True,
    **settings: Any,
) -> Callable[[Callable[..., Any]], click.Command]:
    shared = [*(workspace_options() if has_root else []), *([json_option()] if has_json else [])]
    declare = group.command if group else click.command
    return declare(name, cls=JujuCommand, shared=shared, **settings)


def report(value: object, lines: Iterable[str], *, if_empty: str = "") -> None:
    """Print `value` under --json, and otherwise the lines, which are escaped already."""
    if wants_json():
        from jujucore.wire import to_wire

        terminal.print_json(to_wire(value))
    else:
        terminal.show("".join(f"{line}\n" for line in lines), end="")
        if if_empty and not value:
            terminal.note(if_empty)


def fail(envelope: "Envelope") -> NoReturn:
    assert envelope.error
    if wants_json():
        terminal.print_json(envelope.to_dict())
    terminal.complain(envelope.error.message, envelope.error.recovery, envelope.error.code)
    raise click.exceptions.Exit(1)


def wants_json() -> bool:
    return _JSON in click.get_current_context().meta


def root() -> str:
    return str(click.get_current_context().meta.get(_ROOT, "."))


def names_root() -> bool:
    return _ROOT in click.get_current_context().meta


def allows_unsafe_root() -> bool:
    return _ALLOW_UNSAFE in click.get_current_context().meta


def open_workspace(
    *, with_notices: bool = True, may_be_deleted: bool = False, folder: "Path | None" = None
) -> "Workspace":
    """Open the command's workspace, and print what the owner should know about it."""
    from jujucore import Workspace

    workspace = Workspace.open(
        folder or root(), allow_unsafe_root=allows_unsafe_root(), may_be_deleted=may_be_deleted
    )
    progress.detail = workspace.progress
    terminal.warn(*(workspace.notices() if with_notices else ()))
    return workspace


def open_project(*, may_be_deleted: bool = False) -> "Workspace":
    """Open the workspace, or the one around a subfolder that has no timeline of its own."""
    ws = open_workspace(may_be_deleted=may_be_deleted)
    if ws.installation.is_recorded(ws.root) or (above := _project_above(ws)) is None:
        return ws
    ws.close()
    terminal.note(f"In the project {above}:")
    return open_workspace(folder=above)


def refuse_unnamed_subfolder(workspace: "Workspace") -> None:
    """A second timeline would take the turns that begin in its folder, and miss all the rest."""
    is_recorded = workspace.installation.is_recorded(workspace.root)
    if not is_recorded and (above := _project_above(workspace)):
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"This is a subfolder of the project {above}. Nothing was done.",
            recovery="Run it there, or pass `--root .` to make this folder a project of its own.",
        )


def warn_of_a_subfolder(workspace: "Workspace") -> None:
    if above := _project_above(workspace):
        terminal.warn(f"This is for the subfolder alone. For all of the project: --root {above}")


def _project_above(workspace: "Workspace") -> "Path | None":
    return None if names_root() else workspace.installation.recorded_above(workspace.root)
