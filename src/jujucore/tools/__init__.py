"""Tools: their declarations, the one pipeline that runs them, and the ways of listing them."""

from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Effectful, Gateway, Prepared, tool
from jujucore.tools.envelope import Envelope, ErrorInfo
from jujucore.tools.toolbox import Toolbox

__all__ = [
    "Action",
    "Arguments",
    "Call",
    "Effectful",
    "Envelope",
    "ErrorInfo",
    "Gateway",
    "Prepared",
    "Toolbox",
    "tool",
]
