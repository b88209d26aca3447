"""Links, mail and single sign-on."""

import re
import threading
import warnings
from wsgiref.simple_server import WSGIRequestHandler, make_server

import httpx
import pytest
from pydantic import ValidationError
from sqlalchemy import update

from tests import storage_view
from tests.accounts.services import account_client, follow, roles, server_with_mail, signed_in
from tests.servers import InProcessServer, bearer
from tests.web.visitors import Visitor
from trueboard.accounts.schemas import as_address
from trueboard.settings import Settings
from trueboard.storage import tables
from trueboard_client import ApiError


def test_a_link_survives_a_scanner_and_works_once(any_server):
    slug = any_server.create(private=True)
    link = any_server.admin.add_host(slug, "sam@example.org").link
    scanner = Visitor(any_server)
    assert [scanner.request(method, link).status_code for method in ("HEAD", "GET", "GET")] == [200] * 3
    assert not scanner.cookies
    page, _ = follow(any_server, link)
    assert (page.status_code, page.url.path) == (200, f"/competitions/{slug}/host")
    assert scanner.get(link).status_code == 401
    assert scanner.post("/sign-in/link", data={"key": link.partition("key=")[2]}).status_code == 401


def test_a_link_ends_with_its_time_or_its_token(server):
    slug = server.create()
    replaced, expired = (server.admin.add_host(slug, "sam@example.org").link for _ in "12")
    assert follow(server, replaced)[0].status_code == 401
    storage_view.execute(server, update(tables.sign_in_links).values(expires_at=1))
    assert Visitor(server).get(expired).status_code == 401


def test_a_link_never_takes_its_address_from_the_request(mailing):
    forged = {"Host": "elsewhere.invalid", "X-Forwarded-Host": "elsewhere.invalid"}
    mailing.http.post("/sign-in-links", json={"email": "una@example.org"}, headers=forged)
    path, headers = f"/competitions/{mailing.create()}/hosts", bearer(mailing.admin_token) | forged
    made = mailing.http.post(path, json={"email": "una@example.org"}, headers=headers).json()
    for link in (*mailing.inbox.links("una@example.org"), made["link"]):
        assert link.startswith(f"{mailing.url}/sign-in/link?key=")


def test_only_a_mailed_link_opens_the_whole_account(mailing):
    one, other = mailing.create(private=True), mailing.create(private=True)
    mailing.admin.add_host(one, "Vera@Example.org")
    seen = mailing.admin.add_host(other, "vera@example.org", "assistant")
    assert roles(account_client(mailing, "VERA@example.org")) == sorted([(one, "host"), (other, "assistant")])
    assert roles(mailing.client(seen.token)) == [(other, "assistant")]
    _, browser = follow(mailing, seen.link)
    assert browser.get(f"/competitions/{one}").status_code == 404
    assert browser.post("/account/token").status_code == 403


def test_a_browser_is_in_one_account_at_a_time(mailing):
    slug = mailing.create(private=True)
    mailing.admin.add_host(slug, "first@example.org")
    browser = signed_in(mailing, "first@example.org")
    assert slug in browser.get("/").text
    mailing.client().ask_for_link("second@example.org")
    page, _ = follow(mailing, mailing.inbox.links("second@example.org")[-1], browser)
    assert "second@example.org" in page.text and slug not in browser.get("/").text


def test_asking_tells_nothing_and_is_limited(tmp_path):
    with server_with_mail(tmp_path, links_per_minute=14) as server:
        signed_in(server, "known@example.org")

        def ask(name):
            answer = server.http.post("/sign-in-links", json={"email": f"{name}@example.org"})
            return answer.status_code, answer.content

        assert ask("known") == ask("other") == (204, b"")
        assert [ask("other")[0] for _ in range(5)] == [204] * 4 + [429]
        assert [ask(number)[0] for number in range(7)] == [204] * 6 + [429]
        assert "tb_link" not in server.log_path.read_text()


def test_without_mail_asking_says_so(server):
    with pytest.raises(ApiError) as refused:
        server.client().ask_for_link("sam@example.org")
    assert refused.value.code == "mail_not_configured"


@pytest.mark.parametrize(
    "text",
    [
        "a@example.org\nBcc: b@example.org",
        "a@example.org, b@example.org",
        "Kim@example.org",
        "a@b",
        "a%b@example.org",
        "=?utf-8?q?b=40c?=@example.org",
    ],
)
def test_what_could_reach_another_mailbox_is_no_address(text):
    assert as_address(text.replace("K", "\u212a")) is None


@pytest.mark.parametrize("given", [{"smtp_host": "h", "mail_from": "a@b.org"}, {"oidc_issuer": "http://h"}])
def test_a_way_in_needs_the_servers_address(given):
    with pytest.raises(ValidationError, match="needs TRUEBOARD_"):
        Settings(**given)


MOCKS_OWN_WARNING = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class Quiet(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def signing_on(tmp_path_factory):
    with warnings.catch_warnings(record=True):  # it imports parts of Authlib that are deprecated
        import oidc_provider_mock
    provider = make_server("127.0.0.1", 0, oidc_provider_mock.app(), handler_class=Quiet)
    threading.Thread(target=provider.serve_forever, args=[0.05], daemon=True).start()
    issuer = f"http://127.0.0.1:{provider.server_port}"
    settings = {"oidc_issuer": issuer, "oidc_client_id": "board", "oidc_client_secret": "secret"}
    with InProcessServer(tmp_path_factory.mktemp("sso"), **settings) as running:
        running.issuer = issuer
        yield running
    provider.shutdown()
    provider.server_close()


def way_back(server, browser, then, **claims):
    """Where the provider sends this browser, once the person has signed in there."""
    there = browser.get("/sign-in/sso", params={"then": then}, follow_redirects=False).headers["Location"]
    with httpx.Client(trust_env=False) as provider:
        provider.put(f"{server.issuer}/users/someone", json=claims).raise_for_status()
        return provider.post(there, data={"sub": "someone"}).headers["Location"]


@MOCKS_OWN_WARNING
@pytest.mark.parametrize(("verified", "status"), [(True, 200), (False, 403), (None, 403)])
def test_single_sign_on_needs_a_verified_address(signing_on, verified, status):
    slug, browser = signing_on.create(private=True), Visitor(signing_on)
    signing_on.admin.add_host(slug, "ada@example.org")
    here = f"/competitions/{slug}/host"
    assert "/sign-in/sso?then=" in browser.get(here).text
    claims = {"email": "Ada@example.org"} | ({} if verified is None else {"email_verified": verified})
    page = browser.get(way_back(signing_on, browser, here, **claims))
    assert (page.status_code, page.url.path == here) == (status, status == 200)
    assert browser.get(here).status_code == (200 if verified else 404)


@MOCKS_OWN_WARNING
def test_only_the_browser_that_left_can_come_back(signing_on):
    left, other = Visitor(signing_on), Visitor(signing_on)
    back = way_back(signing_on, left, "/account", email="eve@example.org", email_verified=True)
    assert other.get(back).status_code == 401
    other.get("/sign-in/sso", follow_redirects=False)
    assert other.get(back).status_code == 401
    assert left.get(re.sub("code=", "code=x", back)).status_code == 401
    assert "eve@example.org" in left.get(back).text
