"""Seeded in-process experiments with the server's own mechanisms and the attacker's own strategies."""
