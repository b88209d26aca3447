"""Competitions: their fixed rules, their secret pools and their changing state."""
