"""A typed client for a trueboard server. docs/participants.md shows it in use."""

from trueboard_client.client import Client
from trueboard_client.errors import ApiError, TransportError, TrueboardError

__all__ = ["ApiError", "Client", "TransportError", "TrueboardError"]
