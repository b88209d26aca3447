"""Requests, with retries wherever a retry cannot do the work twice."""

import time
from collections.abc import Iterator
from typing import Any

import httpx

from trueboard_client.errors import ApiError, TransportError

_LONGEST_PAUSE = 10.0
_PIECE = 2**18


class _Pieces:
    """A body that can be sent more than once, a piece at a time."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __iter__(self) -> Iterator[bytes]:
        return (self._content[start : start + _PIECE] for start in range(0, len(self._content), _PIECE))


class Connection:
    def __init__(
        self, url: str, token: str | None, timeout: float, retries: int, transport: httpx.BaseTransport | None
    ) -> None:
        self.url = url.rstrip("/")
        self.token = token
        self._retries = retries
        try:
            # A proxy named in the environment cannot reach this machine's own server.
            is_remote = httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1")
            self._http = httpx.Client(
                base_url=f"{self.url}/api/v1", timeout=timeout, transport=transport, trust_env=is_remote
            )
        except httpx.InvalidURL as error:
            raise TransportError(f"{url!r} is not a server's address: {error}") from error

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, *, repeatable: bool = True, **options: Any) -> httpx.Response:
        """A request that is not `repeatable` is sent again only when it is known to have done nothing."""
        headers = options.pop("headers", {})
        if self.token:
            if not (self.token.isascii() and self.token.strip().isprintable()):
                raise ApiError(401, "unauthorized", "That token holds characters that no token has.")
            headers["Authorization"] = f"Bearer {self.token.strip()}"
        if len(content := options.get("content", b"")) > _PIECE:
            # Given one large body, httpx copies all that is left of it after every write.
            options["content"] = _Pieces(content)
            headers["Content-Length"] = str(len(content))
        attempt = 0
        while True:
            pause, last = 0.1 * 2**attempt, attempt == self._retries
            try:
                response = self._http.request(method, path, headers=headers, **options)
            except httpx.RequestError as error:
                if last or not (repeatable or isinstance(error, httpx.ConnectError)):
                    raise TransportError(
                        f"No answer from {self.url}: {error}. Is the server running?"
                    ) from error
            else:
                if response.is_success:
                    return response
                refusal = _refusal(response)
                if last or not (
                    refusal.code == "rate_limited" or (repeatable and refusal.status in (502, 503, 504))
                ):
                    raise refusal
                if (wait := response.headers.get("Retry-After", "")).isdigit():
                    pause = max(pause, int(wait))
            time.sleep(min(pause, _LONGEST_PAUSE))
            attempt += 1

    def json(self, method: str, path: str, **options: Any) -> Any:
        response = self.request(method, path, **options)
        try:
            return response.json()
        except ValueError as error:
            raise TransportError(f"{self.url} does not answer as a trueboard server does.") from error

    def pages(self, path: str, **params: Any) -> Iterator[dict[str, Any]]:
        params["limit"] = 1000
        while True:
            page = self.json("GET", path, params=params)
            yield page
            if page["next"] is None:
                return
            params["cursor"] = page["next"]

    def items(self, path: str) -> list[Any]:
        return [item for page in self.pages(path) for item in page["items"]]


def _refusal(response: httpx.Response) -> ApiError:
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem = response.json()
        return ApiError(response.status_code, problem.get("code", "http_error"), problem.get("detail", ""))
    detail = f"{response.url.copy_with(query=None)} answered {response.status_code} {response.reason_phrase}."
    return ApiError(response.status_code, "http_error", detail)
