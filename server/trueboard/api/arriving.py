"""Noting when a submission or a choice of finals arrives, before it waits for any thread, queue or lock."""

import asyncio
import re
import socket
import struct
import sys
import time
from contextlib import suppress

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueboard.storage.arrivals import Arrival, Arrivals
from trueboard.storage.records import Member

_SENDING = re.compile(r"/competitions/([\w-]{1,64})/(submissions(/batch)?|team/(submit|finals))$", re.ASCII)
_LAST_DATA_RECEIVED = struct.Struct("52xI")  # in Linux's tcp_info: so many milliseconds ago


class NotingArrivals:
    """It puts the `Arrival` in the request's state. It needs uvicorn's own `receive`, so add it last."""

    def __init__(self, app: ASGIApp, arrivals: Arrivals) -> None:
        self._app, self._arrivals = app, arrivals

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in ("POST", "PUT") or not (path := _SENDING.search(scope["path"])):
            return await self._app(scope, receive, send)
        arrival = scope.setdefault("state", {})["arrival"] = Arrival(path[1], _last_byte_at(receive))
        lag = arrival.age

        async def timed() -> Message:
            with arrival.waiting_for_bytes():
                message = await receive()
            if not message.get("more_body"):
                arrival.was_whole_at(_last_byte_at(receive))
            return message

        def let_go() -> None:
            # Others may be queued behind one that was noticed late, so it holds the close a while for them.
            asyncio.get_running_loop().call_later(min(lag, 2), self._arrivals.unanswered.discard, arrival)

        async def answering(message: Message) -> None:
            let_go()  # first, since sending waits for ever on someone who does not read
            await send(message)

        self._arrivals.unanswered.add(arrival)
        try:
            return await self._app(scope, timed, answering)
        finally:
            let_go()


def _last_byte_at(receive: Receive) -> float:
    """In a rush, a request can lie unread for seconds. Linux knows when it came; elsewhere it counts from now."""
    transport = getattr(getattr(receive, "__self__", None), "transport", None)
    if sys.platform == "linux" and transport and (connection := transport.get_extra_info("socket")):
        with suppress(OSError):  # it has hung up, or is not TCP
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size)
            return time.monotonic() - float(_LAST_DATA_RECEIVED.unpack(info)[0]) / 1000
    return time.monotonic()


def with_arrival(member: Member, request: Request) -> Member:
    return member._replace(arrival=getattr(request.state, "arrival", None))
