"""Tests, intervals and ranks that are made from a submission's losses. docs/checks.md has the arguments."""
