"""Ending a request that was answered before its body was read, such as an upload with a wrong token."""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueboard.sizes import LARGEST_FORM, MB

_LINGER_SECONDS = 2
_LINGER_BYTES = 16 * MB


class UnreadBodies:
    """The answer goes out at once, and then a little more of the body is taken and thrown away.

    Closing on unread bytes resets the connection, and a proxy that is still sending would lose the answer.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        declared = int(headers.get(b"content-length", 0))
        is_large = b"transfer-encoding" in headers or declared > LARGEST_FORM
        is_unread, end_is_held = is_large or declared > 0, False

        async def noting_the_end() -> Message:
            nonlocal is_unread
            message = await receive()
            is_unread = message.get("more_body", False)
            return message

        async def holding_the_end(message: Message) -> None:
            nonlocal end_is_held
            if is_unread and message["type"] == "http.response.start" and is_large:
                # Keeping the connection would mean reading the body to its end.
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            elif is_unread and message["type"] == "http.response.body" and not message.get("more_body"):
                message["more_body"] = end_is_held = True
            await send(message)

        await self._app(scope, noting_the_end, holding_the_end)
        if end_is_held:
            taken = 0
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while is_unread and taken < _LINGER_BYTES:
                        taken += len((await noting_the_end()).get("body", b""))
            await send({"type": "http.response.body"})
