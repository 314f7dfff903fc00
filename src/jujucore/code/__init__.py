"""What the code declares, imports and means."""

from jujucore.code.context import TaskContext
from jujucore.code.diagnosing import Diagnostics
from jujucore.code.impact import Impact
from jujucore.code.navigation import Locations
from jujucore.code.refactoring import Refactoring
from jujucore.code.service import Code, RenamePlan
from jujucore.code.symbols import Symbols, SymbolText

__all__ = [
    "Code",
    "Diagnostics",
    "Impact",
    "Locations",
    "Refactoring",
    "RenamePlan",
    "SymbolText",
    "Symbols",
    "TaskContext",
]
