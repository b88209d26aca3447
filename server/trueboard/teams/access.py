"""Whose a token is. Every look-up goes to the database, so a replaced token stops working everywhere at once."""

from trueboard.storage.database import Database
from trueboard.storage.records import Member
from trueboard.storage.store import member_with

__all__ = ["Member", "member_for"]


def member_for(database: Database, hashed: bytes, slug: str) -> Member | None:
    """One token can serve in several competitions, so the slug says which is meant."""
    with database.read() as connection:
        return member_with(connection, hashed, slug) if slug.isascii() and slug.isprintable() else None
