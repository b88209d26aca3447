class AttackError(ValueError):
    """An attack that cannot run as it was asked to. The message says what to change."""
