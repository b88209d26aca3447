"""Comparing the mechanisms before a competition starts."""
