"""Who may create, and what a second competition inherits."""

import random
import re
from functools import partial

import pytest

from tests.accounts.services import account_client, roles
from tests.accounts.test_hosts import code_of
from tests.course.test_entries import create
from tests.web.visitors import Visitor, host_of

SMALL = {"test_size": 200, "heldback_size": 200}


def creator(server, email):
    return server.client(server.admin.add_creator(email))


def test_a_creator_hosts_their_own_and_sees_no_others(any_server):
    lee, theirs = creator(any_server, "lee@series.example.org"), any_server.create(private=True)
    own = lee.create_competition(f"{theirs}-lee", synthetic=SMALL, private=True).slug
    assert (roles(lee), code_of(lee.competition, theirs)) == ([(own, "host")], "not_found")
    for source in (theirs, "none-such"):
        assert code_of(lee.create_competition, f"{own}-2", synthetic=SMALL, teams_from=source) == "forbidden"
    any_server.admin.add_host(theirs, "lee@series.example.org", "assistant")
    assert code_of(lee.create_competition, f"{own}-2", synthetic=SMALL, teams_from=theirs) == "forbidden"
    guest = any_server.client(lee.add_host(own, "lee2@series.example.org").token)
    assert code_of(guest.create_competition, f"{own}-2", synthetic=SMALL) == "forbidden"
    assert code_of(lee.add_creator, "lee2@series.example.org") == "forbidden"
    any_server.admin.remove_creator("lee@series.example.org")
    assert code_of(lee.create_competition, f"{own}-2", synthetic=SMALL) == "forbidden"
    assert lee.close_competition(own).status == "closed"


def test_where_an_address_can_be_proved_no_token_of_its_account_is_shown(mailing):
    assert mailing.admin.add_creator("kim@series.example.org") is None
    assert account_client(mailing, "kim@series.example.org").account().may_create


def test_the_command_and_the_page(trueboard, server):
    token = trueboard("creators", "add", "pat@series.example.org").stdout.split()[1]
    trueboard("create", "pats-own", "--test-size", "200", TRUEBOARD_ADMIN_TOKEN=token)
    assert "pat@series.example.org" in trueboard("creators", "list").stdout
    trueboard("creators", "remove", "pat@series.example.org")
    page = host_of(server).post("/account/creators", data={"email": "pat@series.example.org"})
    browser = Visitor(server).as_host(re.search(r"tb_account_[\w-]+", page.text)[0])
    assert 'name="slug"' in browser.get("/host/new").text


def test_a_host_cannot_tell_whether_another_holds_the_same_table(server, tmp_path):
    draw = random.Random(24)
    rows = (f"{draw.random():.6f},{draw.random():.6f},{draw.choice('ab')}\n" for _ in range(600))
    (table := tmp_path / "table.csv").write_text("x,y,label\n" + "".join(rows))
    holder, asker = (creator(server, f"{name}@series.example.org") for name in ("holder", "asker"))

    def reply(client):
        made = client.create_competition("same-table", table, train_fraction=0.5, dry_run=True)
        return made.model_dump(exclude={"created_at": True, "files": {"__all__": {"size"}}})

    before = reply(asker)
    holder.create_competition("held-first", table, train_fraction=0.5, private=True)
    assert reply(asker) == before
    assert code_of(reply, holder) == "rows_in_use"
    assert asker.create_competition("same-table", table, train_fraction=0.5).warnings == before["warnings"]


def test_a_series_keeps_privacy_hosts_and_settings(any_server):
    admin = any_server.admin
    chosen = {"metric": "f_beta", "beta": 2, "team_quota": 7, "terms": "Be fair.", "max_submissions": 50}
    first = any_server.create(private=True, mechanism="exact", **chosen)
    assistant = any_server.client(admin.add_host(first, "sam@series.example.org", "assistant").token)
    admin.edit_competition(first, daily_quota=3)
    second = admin.create_competition(f"{first}-2", synthetic=SMALL, teams_from=first)
    third = admin.create_competition(f"{first}-3", synthetic=SMALL, teams_from=second.slug)
    for each in (second, third):
        assert {name: getattr(each, name) for name in chosen} == chosen
        assert (each.private, each.daily_quota, each.mechanism["kind"]) == (True, 3, "exact")
    assert roles(assistant) == [(slug, "assistant") for slug in (first, second.slug, third.slug)]
    told = {"private": False, "metric": "accuracy", "daily_quota": 0, "terms": ""}
    other = admin.create_competition(f"{first}-4", synthetic=SMALL, teams_from=first, **told)
    assert (other.private, other.beta, other.daily_quota, other.terms, other.team_quota) == (
        False,
        None,
        None,
        None,
        7,
    )
    assert code_of(any_server.create, teams_from=first, registration="open") == "invalid_request"


@pytest.mark.parametrize("kind", ["checked", "rounds"])
def test_a_second_assignment_on_the_same_rows_inherits_no_checks(server, tmp_path, kind):
    draw, admin = random.Random(kind), server.admin
    rows = (f"{draw.random():.6f},{draw.random():.6f},{draw.choice('ab')}\n" for _ in range(2000))
    (table := tmp_path / "table.csv").write_text("x,y,label\n" + "".join(rows))
    checks = {"mechanism": {"kind": kind, "rounds": 2}, "release_every": "7d"}
    first = server.create(table, train_fraction=0.5, **checks)
    admin.close_competition(first)
    again = partial(admin.create_competition, f"{first}-2", table, train_fraction=0.5, teams_from=first)
    assert code_of(partial(again, **checks)) == "invalid_request"
    second = again()
    assert (second.mechanism["rounds"], "roles_kept" in second.warning_codes) == (0, True)


@pytest.mark.parametrize(("is_real", "quota"), [(False, 10), (True, None)])
def test_real_labels_lose_their_daily_quota_only_by_the_hosts_choice(server, tmp_path, is_real, quota):
    first = create(server, tmp_path) if is_real else server.create()
    labels = random.Random(quota or 0).choices("ab", k=200)
    (other := tmp_path / "other.csv").write_text(
        "id,label\n" + "".join(f"{at},{each}\n" for at, each in enumerate(labels))
    )
    assert (
        server.admin.create_competition(f"{first}-2", other, teams_from=first, dry_run=True).daily_quota
        == quota
    )
