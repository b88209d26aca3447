import mimetypes
import ssl
from collections import Counter

import httpx
import pytest

from tests.machines.proxies import nginx
from tests.pools import model
from tests.servers import InProcessServer, bearer
from trueboard_client import Client, TransportError


@pytest.mark.parametrize("size", [900_000, 20_000_000])
def test_behind_nginx_an_early_refusal_always_arrives(server_process, size):
    slug = server_process.create()
    token, body = server_process.team(slug).token, b"0" * size
    # After an early answer, nginx may close a connection that it said it would keep. So none is used twice.
    once = httpx.Limits(max_keepalive_connections=0)
    with nginx(server_process) as port, httpx.Client(trust_env=False, timeout=60, limits=once) as http:
        url = f"http://127.0.0.1:{port}"
        statuses = Counter(
            http.post(
                f"{url}/api/v1/competitions/{slug}/submissions",
                content=(body[start : start + 2**18] for start in range(0, size, 2**18)),
                headers=bearer(each, Content_Type="application/octet-stream", Content_Length=str(size)),
            ).status_code
            for each in ["wrong", token] * 25
        )
        assert statuses == {401: 25, 413: 25}
        assert Client(url, token).submit(slug, model(0)).id == 1
        assert http.get(f"{url}/metrics").status_code == 403


def test_metrics_and_logs_name_a_route_in_full(server):
    slug = server.create()
    server.http.get(f"/competitions/{slug}")
    server.http.get(f"{server.url}/competitions/{slug}")
    counted, logged = server.http.get(f"{server.url}/metrics").text, server.log_path.read_text()
    for route in ("/api/v1/competitions/{slug}", "/competitions/{slug}", "/ready"):
        assert f'route="{route}"' in counted
        assert f'"route": "{route}"' in logged


@pytest.mark.parametrize("path", ["/health", "/ready", "/", "/api/v1/competitions/{}/sample-submission"])
def test_head_gives_the_headers_of_get(server, path):
    url = server.url + path.format(server.create())
    head, get = server.http.head(url), server.http.get(url)
    assert (head.status_code, head.content) == (200, b"")
    for name in ("Content-Type", "Content-Length"):
        assert head.headers.get(name) == get.headers.get(name)


def test_head_needs_the_token_that_get_needs(server):
    assert server.http.head(f"/competitions/{server.create()}/teams").status_code == 401


def test_static_files_keep_their_types_whatever_the_system_says(tmp_path):
    kinds = {"site.js": "text/javascript", "site.css": "text/css", "icon.svg": "image/svg+xml"}
    for name in kinds:
        mimetypes.add_type("text/plain", name[name.index(".") :])  # as reading Windows' registry does
    with InProcessServer(tmp_path) as server:
        for name, kind in kinds.items():
            assert server.http.get(f"{server.url}/static/{name}").headers["Content-Type"].startswith(kind)


def test_the_client_trusts_the_certificate_that_it_is_given(server, tmp_path, monkeypatch):
    slug = server.create()
    with nginx(server, tls=True) as port:
        with pytest.raises(TransportError, match="SSL_CERT_FILE"):
            Client(f"https://127.0.0.1:{port}", "").competition(slug)
        (tmp_path / "own.pem").write_text(ssl.get_server_certificate(("127.0.0.1", port)))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        (report := tmp_path / "report.pdf").write_bytes(bytes(3_000_000))  # past nginx's usual limit
        with Client(f"https://127.0.0.1:{port}", "") as team:
            team.join(slug, "forest")
            assert team.submit(slug, dict.fromkeys(range(800), 1), attach=[report]).attachments
