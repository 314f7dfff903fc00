"""What a move does to imports: finding those that it breaks, and mending them."""

from jujucore.code.moving.importers import draft_move

__all__ = ["draft_move"]
