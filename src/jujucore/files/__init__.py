"""Reading, listing and searching: `ws.files`."""

from jujucore.files.listing import GlobResult, Listing
from jujucore.files.patterns import Query
from jujucore.files.reading import FileText, TextPosition
from jujucore.files.scans import Scan
from jujucore.files.searching import Match
from jujucore.files.service import Files

__all__ = [
    "FileText",
    "Files",
    "GlobResult",
    "Listing",
    "Match",
    "Query",
    "Scan",
    "TextPosition",
]
