"""Requests, with retries wherever a retry cannot do the work twice."""

import io
import json
import os
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx

from trueboard_client.errors import ApiError, TransportError, TrueboardError
from trueboard_client.questions import HostQuestion

FilePath = str | os.PathLike[str]

_LONGEST_PAUSE = 10.0
_PIECE = 2**18


class _Pieces:
    """A body that can be sent more than once, a piece at a time."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __iter__(self) -> Iterator[bytes]:
        return (self._content[start : start + _PIECE] for start in range(0, len(self._content), _PIECE))


def _trusted(address: httpx.URL) -> ssl.SSLContext:
    """The authorities, from SSL_CERT_FILE if it is set. They are slow to load, and plain HTTP trusts none."""
    return (
        httpx.create_ssl_context() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )


class Connection:
    def __init__(
        self, url: str, token: str | None, timeout: float, retries: int, transport: httpx.BaseTransport | None
    ) -> None:
        try:
            address = httpx.URL(url.rstrip("/"))
        except httpx.InvalidURL:
            raise TransportError(f"{_without_password(url)!r} is not a server's address.") from None
        # A name and password in the address would take the token's header, so they go only where there is none.
        self._login = httpx.BasicAuth(address.username, address.password) if address.userinfo else None
        self.url = str(address.copy_with(userinfo=b"")) if address.host else _without_password(url)
        self.token = token
        self._retries = retries
        # A proxy named in the environment cannot reach this machine's own server.
        is_remote = address.host not in ("127.0.0.1", "localhost", "::1")
        try:
            self._http = httpx.Client(
                base_url=f"{self.url}/api/v1",
                timeout=timeout,
                transport=transport,
                trust_env=is_remote,
                verify=_trusted(address),
            )
        except (ImportError, ValueError, httpx.InvalidURL):  # its text may hold the proxy's password
            raise TransportError(
                "The proxy settings cannot be used. Check NO_PROXY, and that ALL_PROXY, HTTP_PROXY and "
                "HTTPS_PROXY begin with http://, https:// or socks5://."
            ) from None

    def close(self) -> None:
        self._http.close()

    def request(
        self, method: str, path: str, *, repeatable: bool = True, stream: bool = False, **options: Any
    ) -> httpx.Response:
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
                request = self._http.build_request(method, path, headers=headers, **options)
                response = self._http.send(request, stream=stream, auth=None if self.token else self._login)
                if not response.is_success:
                    response.read()
            except httpx.RequestError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise TransportError(
                        f"The certificate of {self.url} is not trusted: {error}. If its operator signed it "
                        "themselves, get its file from them, and name that in the variable SSL_CERT_FILE."
                    ) from error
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

    def download(self, path: str) -> bytes:
        """One that is cut off goes on from where it stopped."""
        content, headers = io.BytesIO(), dict[str, str]()
        for _ in range(self._retries + 1):
            with closing(self.request("GET", path, stream=True, headers=headers)) as response:
                if response.status_code != httpx.codes.PARTIAL_CONTENT:
                    content = io.BytesIO()
                with suppress(httpx.RequestError):
                    content.writelines(response.iter_bytes())
                    return content.getvalue()
            # From the last byte that came, since a range must not be empty.
            start = content.seek(max(0, content.tell() - 1))
            headers = {"Range": f"bytes={start}-", "If-Range": response.headers.get("ETag", '""')}
        raise TransportError(f"The download from {self.url} keeps being cut off. Try again.")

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


def at(slug: str, *rest: str) -> str:
    # Dots too are escaped, or a name such as ".." would move up the path.
    return "/competitions/" + "/".join(quote(part, safe="").replace("..", "%2E%2E") for part in (slug, *rest))


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def as_list(value: Any) -> Any:
    """One name, path or time may stand for a list of one."""
    return [value] if isinstance(value, str | os.PathLike | datetime) else value


def as_json(value: Any) -> tuple[str, bytes]:
    return "application/json", json.dumps(value, default=_plain, separators=(",", ":")).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TrueboardError(f"A {type(value).__name__} cannot be sent to the server.")


def _without_password(url: str) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1", url)


def _refusal(response: httpx.Response) -> ApiError:
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem = response.json()
        error = ApiError(
            response.status_code,
            problem.get("code", "http_error"),
            problem.get("detail", ""),
            problem.get("reason"),
        )
        error.questions = [HostQuestion(**each) for each in problem.get("questions", ())]
        return error
    detail = f"{response.url.copy_with(query=None)} answered {response.status_code} {response.reason_phrase}."
    if response.has_redirect_location:  # following it would hand the token or the upload to another address
        target = response.url.join(response.headers["Location"]).copy_with(userinfo=b"", query=None)
        detail += f" It points to {target}. If the server has moved there, use its new address."
    return ApiError(response.status_code, "http_error", detail)
