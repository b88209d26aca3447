"""Every route, tried in every role. A new route needs its line here."""

import re
from collections import defaultdict

import pytest

from tests.pools import model
from tests.servers import bearer
from tests.web.visitors import Visitor, page_routes

ROLES = ("stranger", "member", "assistant", "host", "other host", "creator", "operator")
STAFF = {"assistant", "host", "operator"}

# `…` is /competitions/{slug}. An address that begins with /api is under /api/v1.
LET_IN = {
    "anyone": """
        GET /health; GET /ready; GET /metrics; GET /api/plan; GET /api/competitions; POST /api/sign-in-links
        GET /; GET /docs; GET /host; GET /sign-in; POST /sign-in/mail; POST /sign-out
        GET /sign-in/sso; GET /sign-in/sso/return
    """,
    "whoever holds what they send": "POST /sign-in; GET /sign-in/link; POST /sign-in/link; POST …/team/sign-in",
    "whoever is signed in": "GET /api/account; GET /account",
    "whoever has proved an address": "POST /api/account/token; POST /account/token",
    "whoever sees it": """
        GET /api…; GET /api…/sample-submission; GET /api…/files/{name}; POST /api…/teams; GET /api…/releases
        GET /api…/leaderboard; GET /api…/final; GET /api…/versus; GET /api…/leaderboard.csv; GET /api…/final.csv
        GET …; GET …/sample-submission; GET …/files/{name}; GET …/results; GET …/versus; GET …/team
        GET …/leaderboard.csv; GET …/final.csv; POST …/team/join; POST …/team/sign-out; GET /compare
        GET /api…/phases; GET /api…/announcements; GET /api…/site.zip
    """,
    "members": """
        GET /api…/team; GET /api…/team/checks; PUT /api…/team/finals; POST /api…/team/token
        POST /api…/team/members; DELETE /api…/team/members/{member_id}
        GET /api…/submissions; POST /api…/submissions; POST /api…/submissions/batch
        POST …/team/submit; POST …/team/finals; POST …/team/token
        PUT /api…/team/invitations/{email}; DELETE /api…/team/invitations/{email}; POST …/team/invitations
        POST /api…/team/terms; POST …/team/terms
        POST …/team/members; POST …/team/members/{member_id}/remove
    """,
    "its team and staff": """
        GET /api…/submissions/{submission_id}/predictions; GET …/submissions/{submission_id}/predictions.csv
        GET /api…/submissions/{submission_id}/attachments.zip; GET …/submissions/{submission_id}/attachments.zip
    """,
    "staff": """
        GET /api…/teams; GET /api…/hosts; GET /api…/late; GET /api…/similar; GET /api…/teams.csv; GET /api…/grades.csv
        POST /api…/tokens; POST /api…/teams/{team_id}/token; POST /api…/members/{member_id}/token
        GET …/host; GET …/host/similar; GET …/host/predictions; GET …/teams.csv; GET …/grades.csv
        GET /api…/baselines
        GET /api…/attachments.zip; GET …/attachments.zip; GET /api…/acceptances.csv; GET …/acceptances.csv
        PUT /api…/teams/{team_id}/extension; POST …/host/teams/{team_id}/extension
        POST …/host/tokens; POST …/host/teams/{team_id}/token; POST …/host/members/{member_id}/token
    """,
    "hosts": """
        PATCH /api…; DELETE /api…; POST /api…/close; DELETE /api…/files/{name}; POST /api…/releases
        POST /api…/roster; POST /api…/mailings; PATCH /api…/teams/{team_id}
        PATCH /api…/members/{member_id}; DELETE /api…/members/{member_id}
        POST /api…/hosts; DELETE /api…/hosts/{email}
        POST /api…/baselines; PATCH /api…/baselines/{baseline_id}
        PATCH /api…/late/{submission_id}; POST /api…/corrections
        GET /api…/results; GET /api…/results.csv; GET …/results.csv; GET …/plots/{name}.svg; GET /compare.svg
        POST …/host/edit; POST …/host/delete; POST …/host/close; POST …/host/delete-file; POST …/host/release
        POST …/host/roster; POST …/host/mailings; POST …/host/teams/{team_id}
        POST …/host/members/{member_id}; POST …/host/members/{member_id}/remove
        POST …/host/hosts; POST …/host/hosts/remove
        POST …/host/baselines; POST …/host/baselines/{baseline_id}; POST …/host/late; POST …/host/late/{submission_id}
        GET …/host/correct; POST …/host/correct; POST /api…/files; GET …/host/files; POST …/host/files
        POST /api…/announcements; POST …/host/announce; PUT /api…/settings
        GET /api…/competition.toml; GET …/host/competition.toml
    """,
    "creators": """
        POST /api/competitions; POST /api/competitions/dry-run; GET /host/new; POST /host/new
        GET /api/datasets; GET /api/datasets/{name}; DELETE /api/datasets/{name}
        GET /host/datasets; POST /host/datasets/{name}/delete
    """,
    "the operator": "GET /api/creators; POST /api/creators; DELETE /api/creators/{email}; POST /account/creators",
}
ROUTES = {
    route.strip(): group
    for group, text in LET_IN.items()
    for route in text.replace("\n", ";").split(";")
    if route.strip()
}
OFFER_TO_SIGN_IN = ("/host", "/sign-in", "/sign-in/mail")
# These end what the others need.
LAST = (
    "POST /api/account/token",
    "POST /api…/team/token",
    "POST …/team/sign-out",
    "POST /sign-out",
    "POST /api…/close",
    "DELETE /api…",
)


def expected(role, private):
    groups = {
        "anyone": True,
        "whoever holds what they send": False,
        "whoever is signed in": role != "stranger",
        "whoever has proved an address": role == "creator",
        "whoever sees it": not private or role in {"member", *STAFF},
        "members": role == "member",
        "its team and staff": role in {"member", *STAFF},
        "staff": role in STAFF,
        "hosts": role in ("host", "operator"),
        "creators": role in ("creator", "operator"),
        "the operator": role == "operator",
    }
    return {route for route, group in ROUTES.items() if groups[group]}


def test_every_route_has_its_line(server):
    api = server.app.openapi()["paths"]
    routes = [(method.upper(), path) for path, methods in api.items() for method in methods]
    routes += [(method, path) for method in ("GET", "POST") for path in page_routes(method)]
    tables = api["/api/v1/competitions/{slug}/{table}.csv"]["get"]["parameters"]
    [tables] = (each["schema"]["enum"] for each in tables if each["name"] == "table")
    assert set(ROUTES) == {
        f"{method} {path}".replace("/v1", "").replace("/competitions/{slug}", "…").replace("{table}", table)
        for method, path in routes
        for table in tables
    }


def _tokens_for(server, slug, role):
    """One for the API and one for the browser, since a member's last step is to replace theirs."""
    team, admin = server.client(), server.admin
    team.join(slug, "Oak", invite_code="sesame")
    team.submit(slug, model(0))
    mates = [team.invite(slug, name).token for name in "ABCD"]
    if role == "other host":
        return [admin.add_host(server.create(), "host@example.org").token] * 2
    if role == "creator":
        return [admin.add_creator(f"creator-{number}@example.org") for number in (1, 2)]
    if role in ("host", "assistant"):
        return [admin.add_host(slug, f"{role}@example.org", role).token] * 2
    return {"stranger": [None] * 2, "member": mates[:2], "operator": [server.admin_token] * 2}[role]


def _is_let_in(response):
    # A private competition is not found, and a page may offer to sign in instead.
    is_hidden = re.search("There is no competition ['&]|Sign in to see this competition", response.text)
    asks_to_sign_in = "<h1>Sign in</h1>" in response.text and response.url.path not in OFFER_TO_SIGN_IN
    return response.status_code not in (401, 403) and not is_hidden and not asks_to_sign_in


def _try(visitor, route, slug, token, invite_code):
    method, path = route.replace("/api", "/api/v1").replace("…", "/competitions/{slug}").split()
    values = defaultdict(lambda: 1, slug=slug, name="history", email="nobody@example.org")
    values["member_id"] = 4 if "/api" in path else 5
    joining = {"name": "Oak", "invite_code": invite_code}  # the name is taken, so nobody's role changes
    body = {"POST /api…/teams": {"json": joining}, "POST …/team/join": {"data": joining}}.get(route, {})
    query = {"peek": "true", "slug": slug} if method == "GET" else {}
    headers = bearer(token) if token and "/api" in path else {}
    response = visitor.request(method, path.format_map(values), params=query, headers=headers, **body)
    assert response.status_code < 500, route
    return response


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_in_only_where_it_should(server, role, private):
    slug = server.create(invite_code="sesame", private=private, publish_results=False)
    token, browsers = _tokens_for(server, slug, role)
    wanted, order = (
        expected(role, private),
        sorted(ROUTES, key=lambda each: (each in LAST) and LAST.index(each) + 1),
    )
    code = "sesame" if "GET /api…" in wanted else "wrong"
    with Visitor(server) as visitor:
        if browsers:
            visitor.as_host(browsers)
        assert {route for route in order if _is_let_in(_try(visitor, route, slug, token, code))} == wanted
