"""Alembic migrations, which `trueboard serve` applies."""
