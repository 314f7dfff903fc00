"""Telling a secret in a text, and putting a mask in its place. Nothing here does I/O."""

from jujucore.secrets.masking import MASK, Masker, masked, spans_of
from jujucore.secrets.values import Secrets

__all__ = ["MASK", "Masker", "Secrets", "masked", "spans_of"]
