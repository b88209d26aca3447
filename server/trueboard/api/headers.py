"""Headers that every response gets."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueboard.sizes import LARGEST_FORM


class StandardHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
                if _leaves_large_body(scope):  # keeping the connection would mean reading it to its end
                    message["headers"].append((b"connection", b"close"))
            await send(message)

        await self._app(scope, receive, with_headers)


def _leaves_large_body(scope: Scope) -> bool:
    if scope.get("trueboard.body_read"):
        return False
    headers = dict(scope["headers"])
    return b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > LARGEST_FORM
