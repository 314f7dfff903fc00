"""Search by meaning."""

from typing import Annotated

import attrs

from jujucore.code.embeddings import Passages
from jujucore.config import Feature
from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.jobs import Job
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Bounded, Gateway, tool
from jujucore.tools.job_pages import fitted_jobs
from jujucore.tools.paging import fitting
from jujucore.wire import Between


@attrs.frozen(kw_only=True)
class SemanticSearch(Bounded):
    query: Annotated[str, "What the code does, in words."]
    max_results: Annotated[int, "Default 10.", Between(1, 200)] = 10


@tool(Gateway.CODE, Action.READ, waits=True, feature=Feature.SEMANTIC)
def semantic_search(call: Call, args: SemanticSearch) -> Passages:
    """Find code by what it does, when you do not know its names."""
    found = call.ws.code.semantic_search(args.query, args.max_results, seconds=call.seconds)
    return attrs.evolve(found, matches=fitting(call, found.matches, call.room))


@attrs.frozen(kw_only=True)
class IndexEmbeddings(Bounded):
    background: Annotated[bool, "false waits for up to 50 seconds."] = True


@tool(Gateway.CODE, Action.READ, waits=True, feature=Feature.SEMANTIC, is_unfinished=lambda _: True)
def index_embeddings(call: Call, args: IndexEmbeddings) -> Job:
    """Start a job that prepares new and changed files for semantic_search."""
    job = call.ws.code.index_embeddings(background=True, by=call.principal)
    job = call.ws.jobs.wait_for_status(job.job_id, 0 if args.background else LONGEST_WAIT_MS)
    return fitted_jobs(call, [job])[0]
