"""Reading, listing and searching: `ws.files`."""

from jujucore.files.images import Image
from jujucore.files.listing import FileEntry, GlobResult, Listing
from jujucore.files.patterns import Query
from jujucore.files.reading import FileText, TextPosition
from jujucore.files.scans import Scan
from jujucore.files.searching import Match, SearchResult
from jujucore.files.service import Files

__all__ = [
    "FileEntry",
    "FileText",
    "Files",
    "GlobResult",
    "Image",
    "Listing",
    "Match",
    "Query",
    "Scan",
    "SearchResult",
    "TextPosition",
]
