"""Each page leads with what its reader came for, and offers nothing that it would refuse."""

import re

import numpy as np

from tests import storage_view
from tests.pools import model
from tests.web.visitors import Visitor, alert, host_of, value_of, words


def test_a_competition_opens_on_its_description_and_is_explained_alike_everywhere(server, trueboard):
    slug = server.create(description="Tell oak from elm.", team_quota=7)
    page = words(Visitor(server).get(f"/competitions/{slug}").text)
    assert page.index("Tell oak from elm.") < page.index("Join, and submit") < page.index("Live board")
    sentences, printed = server.admin.competition(slug).how_scored, trueboard("show", slug).stdout
    assert "Of the 800 hidden rows, 200 score the live board, and 600 are held back" in " ".join(sentences)
    assert all(each in page and each in printed for each in sentences)


def test_a_team_is_told_its_rank_and_what_the_check_did_and_the_host_who_was_caught(server):
    slug = server.create(
        mechanism={"kind": "checked", "rounds": 1}, synthetic={"test_size": 1000, "heldback_size": 200}
    )
    key, here = storage_view.holdout(server, slug), f"/competitions/{slug}"

    def wrong_on(rows):
        wrong = np.zeros(1200, bool)
        wrong[key.test_rows[rows]] = True
        return (key.labels ^ wrong).astype(int) * 2 - 1

    honest, cheat = server.team(slug, "honest"), server.team(slug, "cheat")
    honest.submit(slug, wrong_on(np.r_[:60]))
    honest.submit(slug, wrong_on(np.r_[:57, 600:643]))  # the best of the two, until the fresh rows count
    cheat.submit(slug, wrong_on(np.r_[:1]), note="probe", blind=True)
    cheat.submit(slug, wrong_on(np.r_[600:800]), note="final")

    def page_of(team):
        return words(Visitor(server).as_team(slug, team.token).get(f"{here}/team").text)

    assert re.search(r"Your live rank is 2 of 2, with a score of 0\.0950* from submission 2", page_of(honest))
    server.admin.release(slug)
    told = page_of(honest)
    assert "Your live rank is 1 of 1" in told and "At check 1, submission 2 scored 0.095" in told
    assert "Your entry is now submission 1" in told and "every live score is worked out again" in told
    assert "You have no live rank" in page_of(cheat)
    host = host_of(server)
    assert "Did not hold up at a check: cheat" in words(host.get(f"{here}/host").text)
    assert "caught A check scored it 0.5" in words(host.get(f"/compare?slug={slug}").text)


def test_an_older_tab_does_not_overwrite_newer_finals(server):
    slug = server.create()
    team, here = server.team(slug), f"/competitions/{slug}/team"
    team.submit_batch(slug, model(0) + model(1) + model(2))
    team.pick_finals(slug, [1])
    browser = Visitor(server).as_team(slug, team.token)
    form = {"shown": value_of(browser.get(here), "shown"), "final": "3"}
    team.pick_finals(slug, [2])
    refused = browser.post(f"{here}/finals", data=form)
    assert (alert(refused)[0], team.team(slug).finals) == (409, [2])
    form["shown"] = value_of(refused, "shown")
    assert all(browser.post(f"{here}/finals", data=form).is_success for _ in range(2))
    assert team.team(slug).finals == [3]


def test_a_private_competition_opens_on_signing_in_as_one_that_does_not_exist(server):
    slug, stranger = server.create(private=True, invite_code="the right one"), server.team(server.create())

    def answers(name):
        visitor, here = Visitor(server), f"/competitions/{name}"
        found = [
            visitor.get(f"{here}/host"),
            visitor.post(f"{here}/team/join", data={"name": "oak", "invite_code": "another"}),
            visitor.post("/sign-in", data={"token": stranger.token, "then": here}),
        ]
        return [(each.status_code, words(each.text)) for each in found]

    opened, joined, signed_in = (text for _, text in answers(slug))
    assert answers(slug) == answers("no-such-one")
    assert "Sign in to see this competition" in opened and "That invite code does not open" in joined
    assert "That token is not for a competition at this address" in signed_in


def test_versus_offers_no_pair_that_it_would_refuse(server):
    slug = server.create(mechanism="gaussian", max_submissions=5)
    teams, here = [server.team(slug) for _ in range(3)], f"/competitions/{slug}/versus"
    for seed, team in enumerate(teams):
        team.submit(slug, model(seed))
    waiting = Visitor(server).get(here).text
    assert "<option" not in waiting and "waits for the close" in waiting
    server.admin.close_competition(slug)
    server.admin.edit_competition(slug, late=True)
    teams[0].submit(slug, model(3))
    server.admin.admit(slug, 4, even_if_worse=True)
    offered = Visitor(server).as_team(slug, teams[0].token).get(here).text
    assert set(re.findall(r'<option value="(\d+)"', offered)) == {"2", "3"}


def test_a_form_is_refused_in_plain_words(server):
    slug, host = server.create(), host_of(server)
    too_long = Visitor(server).post(f"/competitions/{slug}/team/join", data={"name": "x" * 81})
    assert alert(too_long)[1] == "name: must have at most 80 characters."
    assert (
        "may hold only a-z" in alert(host.post("/host/new", data={"slug": "A B", "source": "synthetic"}))[1]
    )
