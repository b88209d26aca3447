from trueboard_client.questions import HostQuestion


class TrueboardError(Exception):
    """Anything that the client raises on purpose."""


class TransportError(TrueboardError):
    """No answer came. The request may or may not have taken effect."""


class ModelError(TrueboardError):
    """The client will not send this model, so nothing is charged. `code` is stable, and `detail` says what to do."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class ApiError(TrueboardError):
    """The server refused. `code` is stable, and so is `reason`, where a code has several.

    `detail` says what to do. With the code `needs_answer`, `questions` are what a host must answer.
    """

    def __init__(self, status: int, code: str, detail: str, reason: str | None = None) -> None:
        super().__init__(status, code, detail, reason)
        self.status = status
        self.code = code
        self.reason = reason
        self.questions: list[HostQuestion] = []
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
