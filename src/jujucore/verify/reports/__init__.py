"""Reading what test runners write. Every reader takes any bytes, and raises nothing."""

from jujucore.verify.reports.formats import read_output, read_report
from jujucore.verify.reports.summaries import read_summaries
from jujucore.verify.reports.tally import Fault, Tally

__all__ = ["Fault", "Tally", "read_output", "read_report", "read_summaries"]
