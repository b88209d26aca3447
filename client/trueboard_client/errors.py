class TrueboardError(Exception):
    """Anything that the client raises on purpose."""


class TransportError(TrueboardError):
    """No answer came. The request may or may not have taken effect."""


class ApiError(TrueboardError):
    """The server refused. `code` is stable, and `detail` says what to do."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
