"""How many digits a column of scores needs."""

from trueboard_client.digits import enough_digits

__all__ = ["enough_digits"]
