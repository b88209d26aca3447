"""The light client's saved tokens, for the host's commands."""

from trueboard_client.commands.saved import host_client

__all__ = ["host_client"]
