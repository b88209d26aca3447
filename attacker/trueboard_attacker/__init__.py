"""Attacks on a leaderboard, through its public API alone. A strategy is a function `attack(board, rng)`."""

from trueboard_attacker.board import Board

__all__ = ["Board"]
