class ParameterError(ValueError):
    """Parameters that no competition can run with. The message says what to change."""
