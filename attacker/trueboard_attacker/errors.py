class AttackError(ValueError):
    """An attack that cannot run as it was asked to. The message says what to change, and `code` is stable."""

    def __init__(self, message: str, code: str = "cannot_attack") -> None:
        super().__init__(message)
        self.code = code
