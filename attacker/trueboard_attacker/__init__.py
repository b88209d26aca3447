"""Attacks on a leaderboard, through its public API alone. A strategy is a function `attack(board, rng)`."""

from trueboard_attacker.board import Board
from trueboard_attacker.errors import AttackError

__all__ = ["AttackError", "Board"]
