"""A series is one competition in phases, which a team joins once."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from tests.pools import model, refused_for
from tests.servers import keep_it
from tests.web.visitors import Visitor, value_of, words
from trueboard.competitions import service
from trueboard.datasets.store import source_of
from trueboard.datasets.tables import Role
from trueboard_client import ApiError


def in_days(days):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(days=days)


def two_phases(server, first=None, **second):
    earlier = server.create(phase="Development", **(first or {}))
    return earlier, server.create(phase="Test", teams_from=earlier, **second)


def members(server, slug):
    return {team.name: [each.name for each in team.members] for team in server.admin.teams(slug)}


def test_nothing_is_sent_or_downloaded_before_the_start(server, tmp_path):
    (tmp_path / "notes.txt").write_text("Secret until then.")
    slug = server.create(starts_at=in_days(1), data=tmp_path / "notes.txt")
    team = server.team(slug, "early")
    for early in (lambda: team.file(slug, "notes.txt"), lambda: team.sample_submission(slug)):
        with refused_for("not_started"):
            early()
    for blind in (False, True):
        with refused_for("not_started"):
            team.submit(slug, model(0), blind=blind)
    with Visitor(server) as visitor:
        assert visitor.get(f"/competitions/{slug}/files/notes.txt").status_code == 409
        assert "Not started" in visitor.get(f"/competitions/{slug}").text
    (tmp_path / "sample.csv").write_bytes(server.admin.sample_submission(slug))
    server.admin.add_baseline(slug, "constant", tmp_path / "sample.csv")

    assert server.admin.edit_competition(slug, starts_at=in_days(0)).has_started
    assert team.file(slug, "notes.txt") == b"Secret until then."
    assert team.submit(slug, model(0)).score
    with refused_for("already_started"):
        server.admin.edit_competition(slug, starts_at=in_days(1))


def test_checks_are_timed_from_the_start(server):
    start, times = in_days(10), {"mechanism": {"kind": "checked", "rounds": 1}}
    slug = server.create(starts_at=start, deadline=start + timedelta(days=2), **times)
    assert server.admin.competition(slug).next_release == start + timedelta(days=1)
    moved = server.admin.edit_competition(slug, starts_at=start + timedelta(days=1))
    assert moved.next_release == start + timedelta(days=1.5)
    slug = server.create(starts_at=start, release_every="1d", **times)
    assert server.admin.competition(slug).next_release == start + timedelta(days=1)
    with refused_for("starts_too_late"):
        server.create(starts_at=start, deadline=start)
    with refused_for("starts_too_late"):
        server.admin.edit_competition(slug, deadline=in_days(5))


def test_a_team_that_joins_afterwards_is_in_every_later_phase(any_server):
    server = any_server
    first, second = two_phases(server, {"terms": "Be kind."})
    gone = server.create(teams_from=second)
    third = server.create(teams_from=gone)
    server.admin.delete_competition(gone)
    team = server.client()
    team.join(first, "late", accept_terms=True)
    guest = team.invite(first, "guest")
    assert members(server, second) == members(server, third) == {"late": ["late", "guest"]}
    server.client(guest.token).accept_terms(first)
    assert team.sample_submission(third) and server.client(guest.token).submit(third, model(0)).score
    team.remove_teammate(first, guest.member_id)
    assert members(server, third) == {"late": ["late"]}


def test_teams_that_join_both_phases_at_once_are_each_seated_once(any_server):
    phases = two_phases(any_server, registration="open")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda at: any_server.team(phases[at % 2], f"t{at}"), range(8)))
    for slug in phases:
        assert members(any_server, slug) == {f"t{at}": [f"t{at}"] for at in range(8)}


def test_joining_opens_no_other_team_and_no_private_earlier_phase(server):
    first, second = two_phases(
        server, {"private": True, "invite_code": "code"}, private=False, registration="open"
    )
    outsider = server.team(second, "taken")
    assert members(server, first) == {} and [each.slug for each in outsider.phases(second)] == [second]
    with refused_for("name_taken"):
        server.client().join(first, "taken", invite_code="code")
    assert members(server, first) == {} and members(server, second) == {"taken": ["taken"]}


def test_an_invitation_does_not_bring_back_a_team_that_was_removed(server):
    first, second = two_phases(server)
    team = server.team(first, "out")
    server.admin.remove_member(second, server.admin.teams(second)[0].members[0].id)
    team.invite(first, "friend")
    assert members(server, second) == {}


def test_a_roster_reaches_the_later_phases_and_repeats_nobody(server, tmp_path):
    first, second = two_phases(server)
    (tmp_path / "a.csv").write_text("name,id,team\nAda,1,Red\n")
    (tmp_path / "b.csv").write_text("name,id,team\nAda,1,Red\nBo,2,Red\nCy,3,Blue\nDi,4,Blue\n")
    server.admin.import_roster(second, tmp_path / "a.csv")
    server.admin.import_roster(first, tmp_path / "b.csv")
    assert members(server, second) == {"Red": ["Ada", "Bo"], "Blue": ["Cy", "Di"]}


def test_the_command_finds_the_token_that_was_saved_for_another_phase(server, trueboard, tmp_path):
    first, second = two_phases(server, {"private": True, "invite_code": "code"})
    as_team = {"TRUEBOARD_ADMIN_TOKEN": ""}
    trueboard("join", first, "once", "--invite-code", "code", **as_team)
    trueboard("download", second, **as_team)
    assert "of once" in trueboard("submit", second, "sample_submission.csv", **as_team).stdout


def test_a_series_is_one_tile_with_a_tab_for_each_phase_that_the_visitor_may_see(server):
    first, second = two_phases(server)
    secret = server.create(teams_from=second, private=True)
    with Visitor(server) as visitor:
        [tile] = [
            each
            for each in visitor.get("/").text.split('class="card tile"')
            if first in each or second in each
        ]
        page = visitor.get(f"/competitions/{second}/team").text
    tabs = page.partition('aria-label="Phases">')[2].partition("</nav>")[0]
    assert words(tabs) == "Development Test" and second in tile and secret not in tile + page
    assert "A team joins once, in Development" in words(page)


@pytest.mark.parametrize("chosen, is_private", [("", True), ("false", False)])
def test_the_form_can_make_the_next_of_a_private_series_public(server, chosen, is_private):
    slug = f"next-{secrets.token_hex(4)}"
    form = {"slug": slug, "source": "synthetic", "test_size": "50", "private": chosen}
    form["teams_from"] = server.create(private=True)
    with Visitor(server) as host:
        host.as_host(server.admin_token)
        choices = host.get("/host/new").text.partition('<select name="private">')[2].partition("</select>")[0]
        assert f'<option value="{chosen}"' in choices
        review = host.post("/host/new", data=form, files={"data": ("", b"")})
        host.post(
            "/host/new", data={**form, "confirm": value_of(review, "confirm")}, files={"data": ("", b"")}
        )
    assert server.admin.competition(slug).private == is_private


@pytest.mark.parametrize("deleted", [False, True])
def test_a_co_host_never_holds_back_a_row_that_the_series_teams_probed(server, tmp_path, deleted):
    rng, name, file = np.random.default_rng(), secrets.token_hex(4), tmp_path / "table.csv"
    pd.DataFrame({"x": rng.normal(size=600), "label": rng.integers(0, 2, 600)}).to_csv(file, index=False)
    founder, co_host = (
        server.client(server.admin.add_creator(f"{each}-{name}@example.org")) for each in "ab"
    )
    options = {"train_fraction": 0.3, "ask": keep_it}

    def roles(slug):
        backend = server.app.state.backend
        return source_of(backend.database, service.find(backend, slug).id).use.roles

    first = founder.create_competition(f"{name}-1", file, **options).slug
    founder.add_host(first, f"b-{name}@example.org", role="host")
    before, between = (
        roles(first),
        founder.create_competition(f"{name}-2", teams_from=first, synthetic={}).slug,
    )
    with pytest.raises(ApiError, match=first):
        co_host.create_competition(f"{name}-3", file, teams_from=between, **options)
    (tmp_path / "guess.csv").write_bytes(founder.sample_submission(first))
    server.team(first).submit(first, tmp_path / "guess.csv")
    founder.delete_competition(first) if deleted else founder.close_competition(first)

    after = roles(co_host.create_competition(f"{name}-3", file, teams_from=between, **options).slug)
    assert (before == Role.LIVE).any() and (after >= before).all()
    assert [len(each.datasets()) for each in (founder, co_host)] == [1, 1]


@pytest.mark.parametrize(
    ("first", "second", "is_seated"),
    [
        ({}, {"private": True}, False),
        ({}, {"invite_code": "other"}, False),
        ({"invite_code": "code"}, {"invite_code": "other"}, False),
        ({"invite_code": "code"}, {"private": True}, True),
    ],
)
def test_joining_is_no_way_round_a_later_phases_privacy_or_code(server, tmp_path, first, second, is_seated):
    earlier, later = two_phases(server, first, **second)
    last = server.create(teams_from=later)
    stranger = server.client()
    stranger.join(earlier, "stranger", invite_code=first.get("invite_code"))
    assert [bool(members(server, each)) for each in (later, last)] == [is_seated] * 2
    (tmp_path / "a.csv").write_text("name,id\nAda,1\n")
    server.admin.import_roster(earlier, tmp_path / "a.csv")
    assert "Ada" in members(server, later)


def test_a_faulty_file_learns_no_id_before_the_start(server):
    slug = server.create(starts_at=in_days(1))
    with refused_for("not_started"):
        server.team(slug).submit(slug, {0: 1})
