"""The client among proxies, redirects and passwords."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from trueboard.cli.serving import free_port
from trueboard_client import ApiError, Client, TransportError


class Moved(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append((self.headers["Host"], self.headers["Authorization"]))
        self.send_response(301)
        self.send_header("Location", "https://new.invalid/api/v1/competitions?limit=1000")
        self.end_headers()


class MovedBehindSocks(Moved):
    """A SOCKS5 proxy that connects to nothing, and answers the request itself."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])  # the ways to sign in
        self.wfile.write(b"\x05\x00")
        self.rfile.read(self.rfile.read(5)[4] + 2)  # the host's name and port
        self.wfile.write(b"\x05\x00\x00\x01" + socket.inet_aton("127.0.0.1") + b"\x00\x00")
        super().handle()


@contextmanager
def answering_once(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as web:
        web.heard, web.timeout = [], 30
        thread = threading.Thread(target=web.handle_request)
        thread.start()
        yield f"127.0.0.1:{web.server_port}", web.heard
        thread.join()


@pytest.fixture
def set_proxy(monkeypatch):
    for name in ("all_proxy", "http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return lambda value: monkeypatch.setenv("ALL_PROXY", value)


def test_a_socks_proxy_is_used(set_proxy):
    with answering_once(MovedBehindSocks) as (address, heard):
        set_proxy(f"socks5://{address}")
        with pytest.raises(ApiError, match="301"):
            Client("http://board.invalid", "", retries=0).competitions()
    assert heard == [("board.invalid", None)]


def test_a_proxy_of_an_unknown_kind_is_named_as_the_cause(set_proxy):
    set_proxy("socks4://user:secret@proxy.invalid")
    with pytest.raises(TransportError, match="ALL_PROXY") as raised:
        Client("http://board.invalid", "")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("token", "header"), [("t", "Bearer t"), ("", "Basic dXNlcjpzZWNyZXQ=")])
def test_a_redirect_says_where_to_and_a_password_gives_way_to_the_token(token, header):
    with answering_once(Moved) as (address, heard), pytest.raises(ApiError) as raised:
        Client(f"http://user:secret@{address}", token).competitions()
    assert heard == [(address, header)]
    assert "points to https://new.invalid/api/v1/competitions." in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("start", ["http://user:secret@", "user:secret@", "http://user:secret/x@"])
def test_no_error_shows_the_password(start):
    with pytest.raises(TransportError, match=r"127\.0\.0\.1") as raised:
        Client(f"{start}127.0.0.1:{free_port('127.0.0.1')}", "", retries=0).competitions()
    assert "secret" not in str(raised.value)
