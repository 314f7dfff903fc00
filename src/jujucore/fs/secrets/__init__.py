"""Which files are secret, which values they hold, and how those are kept out of results."""

from jujucore.fs.secrets.masking import MASK, Masker, masked, spans_of
from jujucore.fs.secrets.values import Secrets

__all__ = ["MASK", "Masker", "Secrets", "masked", "spans_of"]
