"""Servers and jobs that are running now."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Final

import click

from jujucli import params, terminal
from jujucli.base import command, names_root, report, root, wants_json
from jujucli.render import TERMINAL
from jujucli.terminal import word
from jujucore import ErrorCode, JujuError, __version__
from jujucore.config import machine
from jujucore.host import LiveServer, ServerStatus
from jujucore.installation import STORE_FILE, Installation
from jujucore.messages import some_of, well_formed
from jujucore.render import Data
from jujucore.render.running import job_table
from jujucore.wire import to_wire

_CLIENTLESS: Final = ("recorder", "console")


@command("status")
@click.option(
    "--queues",
    "only_queues",
    is_flag=True,
    help="Show only the queues. This also applies to --json.",
)
def status(only_queues: bool) -> None:
    """List this installation's running servers, in any folder, and each workspace's queue."""
    if only_queues:
        report(queues := _queues(), _queue_lines(queues), if_empty="No job is running or queued.")
        return
    try:
        queues = _queues()
    except JujuError as error:
        # A server must still be found, to be stopped, when the store or settings have gone bad.
        terminal.warn(f"The queues cannot be shown. {error.message}")
        queues = []
    servers = LiveServer.all()
    known = [server.status for server in servers if server.status]
    jobs = {queue["workspaceId"]: queue["jobs"] for queue in queues}
    listed = [
        to_wire(each) | {"installedVersion": __version__, "queue": jobs.get(each.workspace_id, [])}
        for each in known
    ]
    report(listed, [*(line for each in known for line in _lines(each)), *_queue_lines(queues)])
    if not servers and not wants_json():
        terminal.note("No server is running.")
    _fail_for([f"{server.server_id} does not answer." for server in servers if not server.status])


@command("stop")
def stop() -> None:
    """Stop this workspace's servers. Running calls finish first, and jobs are ended."""
    _stop(_here(LiveServer.all(), or_the_only=False))


@command("kill")
def kill() -> None:
    """Stop every server of this installation, from any folder."""
    _stop(LiveServer.all())


@command("switch")
@click.argument("folder", metavar="DIR", shell_complete=params.folders)
def switch(folder: str) -> None:
    """Make this workspace's servers, or the only server, serve DIR.

    It is refused while they have jobs. Waiting approvals are denied, and a remote client needs
    access to DIR: see `juju auth access`.
    """
    serving = [s for s in LiveServer.all() if not (s.status and s.status.transport in _CLIENTLESS)]
    servers = _here(serving, or_the_only=True)
    # One with jobs refuses, which it must do before another has switched.
    servers.sort(key=lambda server: not (server.status and server.status.jobs))
    switched = [server.switch(folder) for server in servers]
    report(switched, (line for each in switched for line in _lines(each)))


def _here(servers: list[LiveServer], *, or_the_only: bool) -> list[LiveServer]:
    folder = well_formed(str(machine.real_path(root())))
    found = [server for server in servers if server.status and server.status.root == folder]
    if not (found or or_the_only or names_root()):
        # `juju console` in a subfolder starts the console of the project around it.
        above = {well_formed(str(each)) for each in machine.real_path(root()).parents}
        consoles = [s for s in servers if s.status and s.status.transport == "console"]
        found = [s for s in consoles if s.status and s.status.root in above]
    if found := found or (servers if or_the_only and len(servers) == 1 else []):
        return found
    if mute := [server.server_id for server in servers if server.status is None]:
        message = f"No server that answers is serving {folder}; {some_of(mute)} did not answer."
        raise JujuError(ErrorCode.TIMEOUT, message, recovery="If it is suspended, resume it.")
    recovery = "`juju status` lists them; name one's folder with --root."
    raise JujuError(ErrorCode.NOT_FOUND, f"No such server is serving {folder}.", recovery=recovery)


def _stop(servers: Sequence[LiveServer]) -> None:
    def attempt(server: LiveServer) -> str | None:
        if server.status is None:
            return f"{server.server_id} does not answer, so it was not stopped."
        try:
            server.stop()
        except JujuError as error:
            return error.message
        return None

    with ThreadPoolExecutor(16) as pool:
        problems = list(pool.map(attempt, servers))
    stopped = [
        s.status for s, problem in zip(servers, problems, strict=True) if s.status and not problem
    ]
    report(stopped, (f"Stopped {s.transport} in {word(s.root)}." for s in stopped))
    if not servers and not wants_json():
        terminal.note("No server is running.")
    _fail_for([problem for problem in problems if problem])


def _fail_for(problems: list[str]) -> None:
    terminal.warn(*problems)
    if problems:
        raise click.exceptions.Exit(1)


def _queues() -> list[Data]:
    from jujucore.jobs.queue_table import queues

    if not (machine.state_folder() / STORE_FILE).exists():
        return []
    with Installation() as installation:
        return [to_wire(queue) for queue in queues(installation)]


def _queue_lines(queues: list[Data]) -> Iterator[str]:
    for queue in queues:
        jobs, columns = queue["jobs"], ("jobId", "principal", "priority", "status", "command")
        queued = sum(job["status"] == "queued" for job in jobs)
        yield f"{word(queue['root'], bold=True)}  {len(jobs) - queued} running, {queued} queued"
        yield from (f"    {line}" for line in job_table(jobs, columns, TERMINAL))


def _lines(server: ServerStatus) -> Iterator[str]:
    yield f"{word(server.root, bold=True)}  {server.transport}  {word(server.url or '')}".rstrip()
    stale = "" if server.version == __version__ else f" ({__version__} is installed: restart it)"
    facts = f"pid {server.pid}, trust {server.trust_mode}, jobs {server.jobs}"
    yield word(f"    {facts}, version {server.version}{stale}")
