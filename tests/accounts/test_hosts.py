"""Hosts and assistants, and what their tokens open."""

import pytest

from tests.accounts.services import roles
from tests.web.visitors import Visitor
from trueboard_client import ApiError


def code_of(call, *arguments, **options):
    with pytest.raises(ApiError) as refused:
        call(*arguments, **options)
    return refused.value.code


def test_a_token_that_was_seen_never_gains_another_role(any_server):
    slug = any_server.create()
    old = any_server.client(any_server.admin.add_host(slug, "sam@example.org", "assistant").token)
    new = any_server.client(any_server.admin.add_host(slug, "sam@example.org", "host").token)
    assert (code_of(old.teams, slug), roles(new)) == ("unauthorized", [(slug, "host")])
    assert code_of(new.remove_host, slug, "sam@example.org") == "own_role"
    any_server.admin.remove_host(slug, "SAM@example.org")
    assert (code_of(new.teams, slug), any_server.admin.hosts(slug)) == ("unauthorized", [])


def test_an_assistant_replaces_only_members_tokens(server):
    slug = server.create()
    server.team(slug, "Oak")
    host = server.client(server.admin.add_host(slug, "lee@example.org").token)
    assistant = server.client(host.add_host(slug, "sam@example.org", "assistant").token)
    assert [each.member for each in assistant.reissue_all_tokens(slug)] == ["Oak"]
    assert roles(host) == [(slug, "host")]


def test_an_assistants_page_offers_only_what_they_may_do(server):
    slug = server.create(mechanism="checked")
    server.team(slug)
    browser = Visitor(server).as_host(server.admin.add_host(slug, "sam@example.org", "assistant").token)
    page = browser.get(f"/competitions/{slug}/host").text
    assert "/host/teams/1/token" in page
    for form in ("close", "delete", "edit", "roster", "release", "hosts", "baselines", "members/1"):
        assert f'/host/{form}"' not in page and f"/host/{form}?" not in page


def test_the_commands(trueboard, server):
    slug = server.create(private=True)
    token = trueboard("hosts", "add", slug, "sam@example.org", "--role", "assistant").stdout.split()[1]
    assert "assistant" in trueboard("account", TRUEBOARD_ADMIN_TOKEN=token).stdout
    assert "sam@example.org" in trueboard("hosts", "list", slug, TRUEBOARD_ADMIN_TOKEN=token).stdout
    trueboard("close", slug, ok=False, TRUEBOARD_ADMIN_TOKEN=token)
    trueboard("hosts", "remove", slug, "sam@example.org")
    trueboard("show", slug, ok=False, TRUEBOARD_ADMIN_TOKEN=token)
