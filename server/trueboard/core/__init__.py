"""Metrics, mechanisms, noise, accounting and bounds: no database, web or clock."""
