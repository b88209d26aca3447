"""One file for each `trueboard-lab` command."""
