"""Verified addresses and terms."""

import csv
import io

from tests.accounts.services import account_client, signed_in
from tests.accounts.test_hosts import code_of
from tests.pools import model
from tests.web.visitors import Visitor, words

TERMS = "Do **not** pass the data on."


def test_an_address_has_one_team(mailing):
    slug = mailing.create(registration="verified")
    ada, bo, cy = (account_client(mailing, f"{name}@terms.example.org") for name in ("ada", "bo", "cy"))
    assert code_of(mailing.client().join, slug, "Oak") == "address_not_verified"
    own = mailing.client(ada.join(slug, "Oak").token)
    assert code_of(own.join, slug, "Elm") == code_of(own.invite, slug, "Bo") == "address_not_verified"
    assert (code_of(ada.join, slug, "Elm"), code_of(bo.join, slug, "Oak")) == (
        "already_in_team",
        "name_taken",
    )
    for name in ("bo", "cy"):
        own.invite_address(slug, f"{name}@terms.example.org")
    joined = bo.join(slug, "oak")
    assert (joined.name, cy.join(slug, "Elm").name) == ("Oak", "Elm")
    assert code_of(cy.join, slug, "Oak") == "already_in_team"
    bo.submit(slug, model(0))
    assert code_of(ada.remove_teammate, slug, joined.member_id) == "forbidden"


def test_a_server_that_can_verify_no_address_takes_no_such_competition(server):
    assert code_of(server.create, registration="verified") == "mail_not_configured"


def test_the_pages_lead_from_an_address_to_the_data(mailing):
    slug = mailing.create(registration="verified", terms=TERMS)
    path = f"/competitions/{slug}"
    assert "Joining needs a verified email address" in words(Visitor(mailing).get(f"{path}/team").text)
    dee, eve = (signed_in(mailing, f"{name}@terms.example.org") for name in ("dee", "eve"))
    assert "<strong>not</strong>" in dee.get(f"{path}/team").text
    assert dee.post(f"{path}/team/join", data={"name": "Oak"}).status_code == 403
    assert dee.get(f"{path}/sample-submission").status_code == 403
    dee.post(f"{path}/team/join", data={"name": "Oak", "accept_terms": "true"})
    assert dee.get(f"{path}/sample-submission").status_code == 200
    dee.post(f"{path}/team/invitations", data={"email": "eve@terms.example.org"})
    assert "Oak has invited you" in words(eve.get(f"{path}/team").text)


def test_each_person_accepts_before_any_download(any_server, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    slug = any_server.create(terms=TERMS, data=tmp_path / "notes.txt")
    founder = any_server.client()
    assert code_of(founder.join, slug, "Oak") == "terms_not_accepted"
    founder.join(slug, "Oak", accept_terms=True)
    invited = founder.invite(slug, "=Bo")
    mate = any_server.client(invited.token)
    for client in (any_server.client(), mate):
        assert (
            code_of(client.file, slug, "notes.txt")
            == code_of(client.sample_submission, slug)
            == "terms_not_accepted"
        )
    assert Visitor(any_server).get(f"/competitions/{slug}/files/notes.txt").status_code == 403
    browser = Visitor(any_server).as_team(slug, mate.token)
    assert "I accept the terms" in browser.get(f"/competitions/{slug}/team").text
    browser.post(f"/competitions/{slug}/team/terms")
    mate.accept_terms(slug)
    assert {each.file(slug, "notes.txt") for each in (founder, mate, any_server.admin)} == {b"hello"}
    founder.remove_teammate(slug, invited.member_id)
    rows = list(csv.reader(io.StringIO(any_server.admin.export(slug, "acceptances").decode())))
    assert [row[:3] for row in rows] == [["name", "email", "team"], ["Oak", "", "Oak"], ["'=Bo", "", "Oak"]]
    assert rows[1][3] >= founder.competition(slug).created_at[:19]


def test_each_person_accepts_before_they_submit(server, tmp_path):
    slug = server.create(terms=TERMS)
    (tmp_path / "roster.csv").write_text("name,team\nAda,Oak\nBo,Oak\n")
    ada, bo = (
        server.client(each.token) for each in server.admin.import_roster(slug, tmp_path / "roster.csv")
    )
    ada.accept_terms(slug)
    assert (
        code_of(bo.submit, slug, model(0)) == code_of(bo.submit_batch, slug, [[0, 1]]) == "terms_not_accepted"
    )
    page = Visitor(server).as_team(slug, bo.token).upload(slug, ada.sample_submission(slug))
    assert page.status_code == 403 and "I accept the terms" in page.text
    assert server.admin.competition(slug).submissions == 0
    bo.accept_terms(slug)
    (tmp_path / "sample.csv").write_bytes(bo.sample_submission(slug))
    assert bo.submit(slug, model(0)) and server.admin.add_baseline(slug, "Guess", tmp_path / "sample.csv")


def test_acceptance_carries_over_to_a_later_phase_with_the_same_terms(any_server):
    server, ada = any_server, any_server.client()
    first = server.create(terms=TERMS)
    ada.join(first, "Oak", accept_terms=True)
    bo, gone = (ada.invite(first, name) for name in ("Bo", "Cy"))
    server.client(gone.token).accept_terms(first)
    ada.remove_teammate(first, gone.member_id)
    same = server.create(teams_from=first, registration="open")
    other = server.create(teams_from=first, terms="Be kind.")

    assert ada.submit(same, model(0)).score
    assert code_of(ada.submit, other, model(0)) == "terms_not_accepted"
    for each in (bo, ada.invite(same, "Di")):
        assert code_of(server.client(each.token).submit, same, model(1)) == "terms_not_accepted"
    earlier, later = (server.admin.export(each, "acceptances").splitlines() for each in (first, same))
    assert later == earlier[:2]


def test_the_commands(trueboard, mailing):
    slug, url = mailing.create(registration="verified", terms=TERMS), {"TRUEBOARD_URL": mailing.url}
    fay, gus = (account_client(mailing, f"{name}@terms.example.org").token for name in ("fay", "gus"))

    def run(*arguments, **options):
        return trueboard(*arguments, **options, **url, TRUEBOARD_ADMIN_TOKEN="").stdout

    assert TERMS in run("terms", slug)
    run("download", slug, ok=False)
    run("join", slug, "Oak", "--token", fay, "--accept-terms")
    assert "sample_submission.csv" in run("download", slug)
    run("invite", slug, "gus@terms.example.org")
    run("join", slug, "Oak", "--token", gus, "--accept-terms", "--home", "another")
    assert "gus@terms.example.org" in trueboard("export", slug, "acceptances", **url).stdout
