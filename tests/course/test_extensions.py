"""A later deadline for one team."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select, update

from tests.accounts.test_hosts import code_of
from tests.course.apart import create_apart
from tests.course.test_entries import create, guesses
from tests.web.visitors import Visitor, host_of, words
from trueboard.storage.tables import competitions, ledgers, teams

DUE = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)


def days(count):
    return DUE + timedelta(days=count)


def let_pass(server, slug, count):
    """So many days, by moving its deadlines back."""
    with server.app.state.backend.database.write() as connection:
        own = connection.scalar(select(competitions.c.id).filter_by(slug=slug))
        for column in (ledgers.c.deadline, ledgers.c.usual_deadline, teams.c.extension):
            earlier = {column: column - count * 86_400}
            connection.execute(update(column.table).filter_by(competition_id=own).values(earlier))


def test_only_that_team_goes_on_and_nothing_held_back_is_shown_until_it_ends(any_server, tmp_path):
    slug, guesses = create_apart(any_server, tmp_path, deadline=DUE, publish_results=True)
    admin = any_server.admin
    oak, elm, ash = (any_server.team(slug, name) for name in ("Oak", "Elm", "Ash"))
    first, second = (elm.submit(slug, guesses(wrong, wrong), blind=True) for wrong in (3, 4))
    public = admin.edit_competition(slug, late=True)
    admin.extend(slug, 1, days(3))
    admin.extend(slug, 3, days(1))
    assert (elm.competition(slug), elm.team(slug).extension, oak.team(slug).extension) == (
        public,
        None,
        days(3),
    )

    let_pass(any_server, slug, 2.5)
    for team in (elm, ash):
        assert (
            code_of(team.submit, slug, guesses(1, 1))
            == code_of(team.pick_finals, slug, [])
            == "competition_closed"
        )
    assert elm.submit(slug, guesses(3, 3), blind=True).id == first.id
    assert elm.team(slug).finals == [second.id]
    mate = oak.invite(slug, "Bo")
    assert (
        code_of(elm.invite, slug, "Cy")
        == code_of(elm.remove_teammate, slug, mate.member_id)
        == "competition_closed"
    )
    assert code_of(any_server.client().join, slug, "Yew") == "competition_closed"
    assert (code_of(elm.final, slug), code_of(elm.results, slug)) == ("competition_open", "results_private")
    receipt = oak.submit(slug, guesses(1, 2))
    assert (receipt.late, receipt.score, oak.pick_finals(slug, [receipt.id]).finals) == (
        False,
        0.1,
        [receipt.id],
    )
    pages = [
        Visitor(any_server).as_team(slug, each.token).get(f"/competitions/{slug}/team") for each in (oak, elm)
    ]
    assert [("Your extension" in words(each.text), 'name="file"' in each.text) for each in pages] == [
        (True, True),
        (False, False),
    ]
    assert code_of(admin.extend, slug, 1, None) == "conflict"

    let_pass(any_server, slug, 2)
    assert [(each.team, each.score, each.late) for each in elm.final(slug)] == [
        ("Oak", 0.2, False),
        ("Elm", 0.4, False),
    ]
    assert code_of(admin.extend, slug, 2, days(9)) == "competition_closed"


def test_moving_the_deadline_keeps_an_extension(server, tmp_path):
    slug, admin = create(server, tmp_path, deadline=DUE), server.admin
    oak, elm = server.team(slug), server.team(slug)
    admin.extend(slug, 1, days(3))
    assert admin.edit_competition(slug, deadline=days(1)).deadline == days(1)
    let_pass(server, slug, 3)
    assert (
        oak.submit(slug, guesses(1, 1)) and code_of(elm.submit, slug, guesses(1, 1)) == "competition_closed"
    )
    admin.edit_competition(slug, deadline=days(9))
    let_pass(server, slug, 5)
    assert oak.submit(slug, guesses(2, 2)) and elm.submit(slug, guesses(2, 2))


def test_an_assistant_gives_a_week_at_most_and_takes_none_away(trueboard, server, tmp_path):
    slug = create(server, tmp_path)
    server.team(slug, "Oak")
    assistant = server.client(server.admin.add_host(slug, "sam@example.org", "assistant").token)
    assert code_of(assistant.extend, slug, 1, days(1)) == "no_deadline"
    server.admin.edit_competition(slug, deadline=DUE)
    trueboard("extend", slug, "oak", days(7).isoformat(), TRUEBOARD_ADMIN_TOKEN=assistant.token)
    codes = [code_of(assistant.extend, slug, 1, each) for each in (days(7.01), days(6), None, days(-0.5))]
    assert codes == ["extension_too_long", "forbidden", "forbidden", "invalid_request"]
    assert server.admin.extend(slug, 1, days(30)).extension == days(30)
    trueboard("extend", slug, "oak", "none")
    let_pass(server, slug, 1.5)
    assert server.admin.competition(slug).status == "closed"


def extended(server, tmp_path):
    slug = create(server, tmp_path, deadline=DUE)
    server.team(slug, "Oak"), server.team(slug, "Elm")
    server.admin.extend(slug, 1, days(3))
    return slug


def test_closing_names_the_extensions_that_it_would_cut_short(trueboard, server, tmp_path):
    slug = extended(server, tmp_path)
    assert code_of(server.admin.close_competition, slug) == "extensions_running"
    refusal = trueboard("close", slug, "--yes", ok=False).stderr
    assert "Oak" in refusal and "Elm" not in refusal and "--end-extensions" in refusal
    assert server.admin.competition(slug).status == "open"
    trueboard("close", slug, "--end-extensions")
    assert server.admin.close_competition(slug).status == "closed"


def test_a_page_that_was_opened_before_an_extension_does_not_end_it(server, tmp_path):
    slug, host = extended(server, tmp_path), host_of(server)
    refused = host.post(f"/competitions/{slug}/host/close", data={"sure": "true"})
    assert refused.status_code == 409 and 'name="end_extensions"' in refused.text
    host.post(f"/competitions/{slug}/host/close", data={"sure": "true", "end_extensions": "true"})
    assert server.admin.competition(slug).status == "closed"


def test_an_extension_that_the_deadline_has_overtaken_does_not_stop_the_close(server, tmp_path):
    slug = extended(server, tmp_path)
    server.admin.edit_competition(slug, deadline=days(4))
    assert server.admin.close_competition(slug).status == "closed"


def test_the_list_of_teams_shows_an_extension(trueboard, server, tmp_path):
    _, oak, elm = trueboard("teams", "list", extended(server, tmp_path)).stdout.splitlines()
    assert f"{days(3):%Y-%m-%d %H:%M}" in oak and elm.split()[-1] == "-"
