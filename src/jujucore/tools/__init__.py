"""Tools: their declarations, the one pipeline that runs them, and the two surfaces."""

from jujucore.tools.envelope import Envelope, ErrorInfo
from jujucore.tools.toolbox import Toolbox

__all__ = ["Envelope", "ErrorInfo", "Toolbox"]
