"""Tests, intervals and ranks that are made from a submission's losses. docs/research/checks.md has the arguments."""
