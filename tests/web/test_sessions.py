"""Signing in, cookies, and the guards in front of every form."""

import http.client

import pytest
from sqlalchemy import update

from tests import storage_view
from tests.servers import Server
from tests.web.visitors import Visitor, alert, host_of, page_routes, tokens_in, value_of
from trueboard.storage import tables
from trueboard.tokens import token_hash

OPEN_TO_ALL = ("/sign-out", "/join", "/sign-in", "/sign-in/mail", "/sign-in/link", "/account/token")


def is_in_team(visitor, slug):
    return "Sign out of the team" in visitor.get(f"/competitions/{slug}/team").text


def is_host(visitor):
    return "New competition" in visitor.get("/").text


def status_without_body(server, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    connection.request("POST", path, headers={"Content-Length": "100", **headers})  # the body never comes
    status = connection.getresponse().status
    connection.close()
    return status


def test_every_guarded_form_refuses_before_it_reads_the_body(server):
    slug = server.create()
    member, host = Visitor(server).as_team(slug, server.team(slug).token), host_of(server)
    guarded = [path for path in page_routes("POST") if not path.endswith(OPEN_TO_ALL)]
    assert len(guarded) >= 9
    for path in guarded:
        [other] = (host if "/team/" in path else member).cookies.values()
        is_for_any_account = path == "/account/token"
        for cookie in ("",) if is_for_any_account else ("", f"trueboard_session={other}"):
            address = path.format(slug=slug, team_id=1, member_id=1, submission_id=1, baseline_id=1, name="x")
            assert status_without_body(server, address, Origin=server.url, Cookie=cookie) == 401, path


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_every_form_refuses_another_site(server, headers):
    slug = server.create()
    visitor = host_of(server).as_team(slug, server.team(slug).token)
    cookie = "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())
    for path in page_routes("POST"):
        assert (
            status_without_body(
                server,
                path.format(slug=slug, team_id=1, member_id=1, submission_id=1, baseline_id=1, name="x"),
                Cookie=cookie,
                **headers,
            )
            == 403
        ), path


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_out_of_reach_and_holds_no_token(server, scheme):
    headers = {"Origin": server.url.replace("http", scheme)}
    response = server.http.post(f"{server.url}/sign-in", data={"token": server.admin_token}, headers=headers)
    server.http.cookies.clear()
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and server.admin_token not in cookie
    assert ("; Secure" in cookie) == (scheme == "https")


def test_the_api_takes_no_cookie(server):
    assert host_of(server).post(f"/api/v1/competitions/{server.create()}/close").status_code == 401


def test_a_session_ends_with_its_token_its_time_or_signing_out(any_server):
    slug = any_server.create()
    teams = [any_server.team(slug) for _ in range(3)]
    replaced, expired, left = visitors = [Visitor(any_server).as_team(slug, each.token) for each in teams]
    assert all(is_in_team(each, slug) for each in visitors)
    any_server.admin.reissue_token(slug, 1)
    change = update(tables.sessions).filter_by(token_hash=token_hash(teams[1].token))
    storage_view.execute(any_server, change.values(expires_at=1))
    copy = Visitor(any_server)
    copy.cookies.update(left.cookies)
    left.post(f"/competitions/{slug}/team/sign-out")
    assert not any(is_in_team(each, slug) for each in (replaced, expired, left, copy))
    assert f'href="/competitions/{slug}/team">Sign in' in replaced.upload(slug, "").text


def test_a_token_keeps_only_its_newest_sessions(any_server):
    slug = any_server.create()
    token = any_server.team(slug).token
    first, last = Visitor(any_server).as_team(slug, token), Visitor(any_server)
    for _ in range(50):
        last.cookies.clear()
        last.as_team(slug, token)
    assert (is_in_team(first, slug), is_in_team(last, slug)) == (False, True)


def test_a_session_is_for_one_competition(server):
    one, other = server.create(), server.create()
    token = server.team(one).token
    visitor = Visitor(server).as_team(one, token)
    assert alert(visitor.post(f"/competitions/{other}/team/sign-in", data={"token": token}))[0] == 401
    assert (is_in_team(visitor, one), is_in_team(visitor, other), is_host(visitor)) == (True, False, False)
    visitor.as_team(other, server.team(other).token)
    assert is_in_team(visitor, one) and is_in_team(visitor, other)


def test_signing_in_leads_only_to_this_site(server):
    data = {"token": server.admin_token, "then": "//elsewhere.invalid/host/new"}
    assert Visitor(server).post("/sign-in", data=data, follow_redirects=False).headers["Location"] == "/"


def test_signing_in_leads_back_to_the_page_that_asked_for_it(server):
    for page in ("/account", "/host/new", "/host/datasets"):
        visitor = Visitor(server)
        data = {"token": server.admin_token, "then": value_of(visitor.get(page), "then")}
        assert visitor.post("/sign-in", data=data).url.path == page


def test_sessions_outlive_a_restart_but_not_a_new_admin_token_and_leave_no_trace(tmp_path):
    with Server(tmp_path) as server:
        visitor, here = host_of(server), f"/competitions/{server.create()}/team"
        key = value_of(visitor.get(here), "retry_key")
        [token] = tokens_in(visitor.post(f"{here}/join", data={"name": "forest", "retry_key": key}))
        server.stop()
        server.start()
        assert is_host(visitor)
        server.stop()
        server.environment["TRUEBOARD_ADMIN_TOKEN"] = "the-second-admin-token-here"
        server.start()
        assert not is_host(visitor)
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"/team/join" in stored
    for secret in (token, key, server.admin_token, *visitor.cookies.values()):
        assert secret.encode() not in stored


def test_the_rate_limits_of_the_api_apply(tmp_path):
    limits = ("registrations_per_minute", "failed_sign_ins_per_minute", "refused_uploads_per_minute")
    with Server(tmp_path, **dict.fromkeys(limits, 2)) as server:
        slug, visitor = server.create(), Visitor(server)
        here = f"/competitions/{slug}/team"
        joins = [visitor.post(f"{here}/join", data={"name": name}) for name in "abc"]
        sign_ins = [
            visitor.post(path, data={"token": "x"}) for path in ("/sign-in", f"{here}/sign-in", "/sign-in")
        ]
        uploads = [visitor.upload(slug, "id,label\n") for _ in range(3)]
    for responses, usual in ((joins, 200), (sign_ins, 401), (uploads, 422)):
        assert [each.status_code for each in responses] == [usual, usual, 429]
        assert "Too many" in alert(responses[2])[1] and "Retry-After" in responses[2].headers
