"""The owner's view of every client's jobs."""

import click

from jujucli import params, terminal
from jujucli.base import command, open_workspace, report, wants_json
from jujucli.following import Streamer, say_how_it_ended
from jujucli.render import TERMINAL
from jujucore.render import running
from jujucore.wire import to_wire


@command("jobs")
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--cancel", is_flag=True, help="End the job, whichever process runs it.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing the output until the job ends.")
@params.limit(20)
def jobs(job_id: str | None, cancel: bool, follow: bool, limit: int) -> None:
    """List jobs, newest first; with ID, print that one's output."""
    if job_id is None and (cancel or follow):
        raise click.UsageError("Name the job.")
    with open_workspace() as ws:
        if job_id is None:
            found = to_wire(tuple(ws.jobs.list(limit=limit)))
            report(found, running.jobs({"jobs": found}, TERMINAL), if_empty="No jobs.")
            return
        if cancel:
            ws.jobs.stop(job_id, audit=True)
        if wants_json():
            terminal.print_json(to_wire(ws.jobs.wait(job_id, None if follow else 0)))
            return
        streamer = Streamer(ws, job_id)
        streamer.to_end() if follow else streamer.so_far()
        say_how_it_ended(ws.jobs.status(job_id))
