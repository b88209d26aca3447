"""Every refusal that the service makes. The message says what to do.

`code` is stable. Where one code has many causes, `reason` tells them apart, and is stable too.
"""


class Problem(Exception):
    status = 500
    code = "internal_error"

    def __init__(
        self,
        detail: str,
        code: str | None = None,
        retry_after: int | None = None,
        *,
        reason: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.reason = reason
        self.retry_after = retry_after
        self.members: dict[str, object] = {}  # further ones of its JSON


class Unauthorized(Problem):
    status, code = 401, "unauthorized"


class Forbidden(Problem):
    status, code = 403, "forbidden"


class NotFound(Problem):
    status, code = 404, "not_found"


class Stalled(Problem):
    status, code = 408, "request_timeout"


class Conflict(Problem):
    status, code = 409, "conflict"


class TooLarge(Problem):
    status, code = 413, "too_large"


class Unsupported(Problem):
    status, code = 415, "unsupported_media_type"


class Invalid(Problem):
    status, code = 422, "invalid_request"


class InvalidFile(Invalid):
    code = "invalid_file"


class InvalidPredictions(Invalid):
    code = "invalid_predictions"


class TooMany(Problem):
    status, code = 429, "rate_limited"


class Unavailable(Problem):
    status, code = 503, "storage_unavailable"
