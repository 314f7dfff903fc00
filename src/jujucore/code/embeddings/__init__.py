"""Search by meaning, with the `semantic` extra."""

from jujucore.code.embeddings.model import install_model
from jujucore.code.embeddings.searching import Embeddings, Passages

__all__ = ["Embeddings", "Passages", "install_model"]
