"""Reading what test runners write. Every reader takes any bytes, and raises nothing."""

from jujucore.verify.reports.formats import read_output, read_report
from jujucore.verify.reports.summaries import read_summaries
from jujucore.verify.reports.tally import Fault, Tally
from jujucore.verify.reports.unknown import ReportSignal, outcome_of, unknown_failure_in

__all__ = [
    "Fault",
    "ReportSignal",
    "Tally",
    "outcome_of",
    "read_output",
    "read_report",
    "read_summaries",
    "unknown_failure_in",
]
