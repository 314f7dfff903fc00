"""Reading what test runners write. Every reader takes any bytes, and raises nothing."""

from jujucore.verify.reports.build_errors import build_errors
from jujucore.verify.reports.formats import read_output, read_report
from jujucore.verify.reports.prefixes import Stream, streams_in, summaries_in
from jujucore.verify.reports.tally import Fault, Tally
from jujucore.verify.reports.unknown import ReportSignal, outcome_of, unknown_failure_in

__all__ = [
    "Fault",
    "ReportSignal",
    "Stream",
    "Tally",
    "build_errors",
    "outcome_of",
    "read_output",
    "read_report",
    "streams_in",
    "summaries_in",
    "unknown_failure_in",
]
