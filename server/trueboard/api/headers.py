"""Headers that every response gets, and requests for the headers alone."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send


class StandardHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
            await send(message)

        await self._app(scope, receive, with_headers)


class HeadAsGet:
    """Monitors and link checkers send HEAD, which FastAPI's GET routes do not take."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "HEAD":
            return await self._app(scope, receive, send)

        async def without_body(message: Message) -> None:
            if message["type"] == "http.response.start":
                await send(message)
                await send({"type": "http.response.body"})  # this also stops a download

        as_get = {**scope, "method": "GET"}
        try:
            return await self._app(as_get, receive, without_body)
        finally:
            scope.update(as_get, method="HEAD")  # the logs want the route that was found
