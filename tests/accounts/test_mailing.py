"""A roster's addresses: mailing them, and what they open."""

import codecs
import csv
import io

import pytest

from tests.accounts.services import account_client, follow, roles, signed_in
from tests.pools import model
from tests.servers import bearer


def roster_of(folder, *names):
    (folder / "roster.csv").write_text(
        "name,email\n" + "".join(f"{each},{each}@example.org\n" for each in names)
    )
    return folder / "roster.csv"


def test_a_mail_server_that_fails_half_way_loses_nobody(mailing, trueboard, tmp_path):
    slug, names = mailing.create(private=True, title="Étude"), [f"half{at}" for at in range(6)]
    there = {"TRUEBOARD_URL": mailing.url}
    command = ("teams", "import", slug, roster_of(tmp_path, *names), "--send")
    mailing.inbox.room = 2
    first = trueboard(*command, ok=False, **there)
    mailing.inbox.room = float("inf")
    assert first.stdout.count("tb_team_") == len(mailing.admin.teams(slug)) == 6
    assert [len(mailing.inbox.links(f"{each}@example.org")) for each in names] == [1, 1, 0, 0, 0, 0]
    trueboard(*command, **there)
    trueboard("teams", "send", slug, **there)
    assert [len(mailing.inbox.links(f"{each}@example.org")) for each in names] == [1] * 6
    page, _ = follow(mailing, mailing.inbox.links("half5@example.org")[0])
    assert page.url.path == f"/competitions/{slug}/team" and "Sign out of the team" in page.text


def test_one_refused_address_stops_no_other(mailing, tmp_path):
    slug = mailing.create()
    mailing.admin.import_roster(slug, roster_of(tmp_path, "nobody", "somebody", "not one"))
    assert mailing.admin.mail_links(slug).model_dump() == {
        "sent": 1,
        "refused": ["nobody@example.org"],
        "unsent": 0,
        "without_address": ["not one"],
    }


def test_the_file_of_tokens_suits_a_mail_merge(trueboard, server, tmp_path):
    slug = server.create(private=True)
    text = trueboard("teams", "import", slug, roster_of(tmp_path, "zoe")).stdout
    assert text.encode().startswith(codecs.BOM_UTF8)
    [row] = csv.DictReader(io.StringIO(text[1:]))
    page, browser = follow(server, row["link"])
    assert row["email"] == "zoe@example.org" and "Sign out of the team" in page.text
    assert slug in browser.get("/").text


@pytest.mark.parametrize("is_first", [True, False])
def test_a_host_who_puts_anothers_address_on_a_roster_gains_nothing(mailing, tmp_path, is_first):
    name, theirs, own = f"victim{is_first:d}", mailing.create(private=True), mailing.create(private=True)
    if not is_first:
        signed_in(mailing, f"{name}@example.org")
    host = mailing.client(mailing.admin.add_host(own, "mallory@example.org").token)
    [seen] = host.import_roster(own, roster_of(tmp_path, name))
    mailing.admin.import_roster(theirs, roster_of(tmp_path, name))
    mailing.admin.add_host(theirs, f"{name}@example.org")
    victim = account_client(mailing, f"{name}@example.org")
    assert victim.submit(theirs, model(0)).id == victim.submit(own, model(0)).id == 1

    _, browser = follow(mailing, seen.link)
    assert theirs not in browser.get("/").text + browser.get("/account").text
    assert browser.post("/account/token").status_code == 403
    assert roles(mailing.client(seen.token)) == [(own, "member")]
    again = host.reissue_member_token(own, seen.member_id)
    assert mailing.http.get(f"/competitions/{theirs}", headers=bearer(again.token)).status_code == 404
    # Nor does the token that the victim makes for a notebook, which the host may come to read.
    assert len(roles(victim)) == 3
    victim.replace_token(own)
    assert roles(victim) == [(own, "member")]
