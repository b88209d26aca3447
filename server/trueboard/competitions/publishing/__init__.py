"""Keeping hidden labels out of what the server publishes."""
