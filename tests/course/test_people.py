import csv
import io

import pytest

from tests.pools import model, post, refusal, refused_for
from tests.web.visitors import Visitor, alert, host_of, tokens_in, value_of
from trueboard.teams import service
from trueboard_client import ApiError


@pytest.fixture
def roster(tmp_path):
    (tmp_path / "roster.csv").write_text("name,id,team\nInes,1,Oak\nTom,2,Oak\nPia,3,Elm\n")
    return tmp_path / "roster.csv"


def works(server, slug, person):
    return post(server, slug, person.token, model(0)).is_success


def test_teammates_have_their_own_tokens_and_one_quota(any_server, roster):
    slug = any_server.create(team_quota=2)
    ines, tom, pia = (any_server.client(each.token) for each in any_server.admin.import_roster(slug, roster))
    assert ines.submit(slug, model(0)) == tom.submit(slug, model(0))
    tom.submit(slug, model(1))
    assert refusal(post(any_server, slug, ines.token, model(2))) == (429, "quota_exceeded")
    assert pia.submissions(slug) == []
    assert [(each.name, each.roster_id) for each in ines.team(slug).members] == [
        ("Ines", None),
        ("Tom", None),
    ]
    assert any_server.admin.edit_competition(slug, team_quota=None, daily_quota=9).team_quota is None
    assert ines.submit(slug, model(2)).id == 3


def test_a_move_takes_the_token_along_and_leaves_the_submissions(any_server, roster):
    slug, admin = any_server.create(), any_server.admin
    ines, _, pia = admin.import_roster(slug, roster)
    assert works(any_server, slug, ines)
    admin.move_member(slug, ines.member_id, "Ash", new=True)
    admin.move_member(slug, pia.member_id, "ASH")
    assert [(team.name, len(team.members), team.submissions) for team in admin.teams(slug)] == [
        ("Oak", 1, 1),
        ("Ash", 2, 0),
    ]
    assert (any_server.client(ines.token).team(slug).name, admin.competition(slug).teams) == ("Ash", 2)
    with refused_for("name_taken"):
        admin.rename_team(slug, ines.id, "ash")


def test_a_second_phase_shares_tokens_and_a_reissue_revokes_in_both(any_server, roster):
    first, admin = any_server.create(), any_server.admin
    ines, tom, pia = admin.import_roster(first, roster)
    second = any_server.create(teams_from=first, private=True)
    assert admin.competition(second).registration == "roster"
    new = admin.reissue_member_token(second, ines.member_id)
    for slug in (first, second):
        assert [works(any_server, slug, each) for each in (ines, new, tom)] == [False, True, True]
    team = admin.reissue_token(first, tom.id)
    assert [works(any_server, second, each) for each in (new, tom, *team, pia)] == [
        *(False, False),
        *(True, True, True),
    ]
    everyone = admin.reissue_all_tokens(second)
    admin.delete_competition(first)
    assert [works(any_server, second, each) for each in (pia, *everyone)] == [False, True, True, True]


def test_a_token_that_is_replaced_during_its_request_picks_no_finals(server, roster, monkeypatch):
    slug = server.create()
    ines, tom, _ = server.admin.import_roster(slug, roster)
    sent, pick = server.client(tom.token).submit(slug, model(0)), service.pick_finals

    def replace_and_pick(*arguments):
        server.admin.reissue_member_token(slug, ines.member_id)
        return pick(*arguments)

    monkeypatch.setattr(service, "pick_finals", replace_and_pick)
    with refused_for("unauthorized"):
        server.client(ines.token).pick_finals(slug, [sent.id])
    assert server.client(tom.token).team(slug).finals_are_default


def test_only_open_registration_lets_a_team_invite(server, roster):
    slug = server.create()
    team = server.team(slug, "Ash")
    visitor = Visitor(server).as_team(slug, team.token)
    form = {"member": "Raj", "retry_key": value_of(visitor.get(f"/competitions/{slug}/team"), "retry_key")}
    [token], again = (tokens_in(visitor.post(f"/competitions/{slug}/team/members", data=form)) for _ in "12")
    assert [token] == again
    assert [each.name for each in server.client(token).team(slug).members] == ["Ash", "Raj"]
    server.admin.import_roster(slug, roster)
    with refused_for("registration_closed"):
        team.invite(slug, "Una")


def test_a_form_replaces_tokens_once_however_often_it_is_sent(server, roster):
    slug, host = server.create(), host_of(server)
    old = server.admin.import_roster(slug, roster)
    here = f"/competitions/{slug}/host"
    form = {"sure": "true", **{name: value_of(host.get(here), name) for name in ("retry_key", "asked_at")}}
    first, second = (tokens_in(host.post(f"{here}/tokens", data=form)) for _ in "12")
    assert first == second and len(first) == 3
    newest = server.admin.reissue_all_tokens(slug)
    assert alert(host.post(f"{here}/tokens", data=form))[0] == 409
    assert [works(server, slug, each) for each in (old[0], newest[0])] == [False, True]


def test_the_commands_for_a_private_class(trueboard, server, roster):
    trueboard(*"create unit --private --test-size 80 --mechanism exact".split())
    ines, *_ = csv.DictReader(io.StringIO(trueboard("teams", "import", "unit", roster).stdout))
    student = {"TRUEBOARD_ADMIN_TOKEN": ""}
    assert "no competition" in trueboard("show", "unit", ok=False, **student).stderr
    trueboard("join", "unit", "--token", ines["token"], **student)
    for line in ("download unit", "submit unit sample_submission.csv"):
        trueboard(*line.split(), **student)
    trueboard(*"teams rename unit oak Acorn".split())
    assert "with Pia" in trueboard(*"teams move unit 2 Elm".split()).stdout
    trueboard(*"baseline unit constant sample_submission.csv".split())
    board = trueboard("board", "unit", **student).stdout
    assert "Acorn" in board and "baseline" in board
    assert "3 in all" in trueboard(*"edit unit --team-quota 3 --late".split()).stdout
    trueboard("close", "unit")
    (roster.parent / "late.csv").write_text("prediction\n" + "1\n" * 800)
    assert "late" in trueboard(*"submit unit late.csv".split(), **student).stdout
    assert "Acorn" in trueboard("late", "unit").stdout
    trueboard(*"admit unit 3 --even-if-worse".split())
    assert "late" in trueboard("final", "unit", **student).stdout
    assert '"1","Ines","Acorn","late"' in trueboard(*"export unit grades".split()).stdout
    trueboard(*"create unit-2 --teams-from unit --test-size 80".split())
    assert trueboard(*"teams reissue unit-2 --all".split()).stdout.count("tb_team_") == 3
    trueboard("board", "unit", ok=False, **student)


def test_an_id_is_never_used_again(any_server, roster):
    slug, admin = any_server.create(), any_server.admin
    ines, _, pia = admin.import_roster(slug, roster)
    admin.remove_member(slug, pia.member_id)  # the newest person, and with her the newest team
    assert not works(any_server, slug, pia)
    assert admin.move_member(slug, ines.member_id, "Ash", new=True).id > pia.id
    [back] = admin.import_roster(slug, roster)
    assert back.member_id > pia.member_id
    with pytest.raises(ApiError) as refused:
        admin.disqualify(slug, pia.id)
    assert refused.value.code == "not_found"


def test_a_mistyped_team_moves_nobody(server, roster):
    slug = server.create()
    ines, *_ = server.admin.import_roster(slug, roster)
    with pytest.raises(ApiError, match="Did you mean 'Elm'") as refused:
        server.admin.move_member(slug, ines.member_id, "Elmm")
    page = host_of(server).post(f"/competitions/{slug}/host/members/{ines.member_id}", data={"team": "Elmm"})
    assert (refused.value.code, alert(page)[0]) == ("no_such_team", 422)
    assert [len(each.members) for each in server.admin.teams(slug)] == [2, 1]


def test_naming_one_person_does_not_disqualify_their_team_unasked(trueboard, server, roster):
    slug = server.create()
    server.admin.import_roster(slug, roster)
    assert "Tom" in trueboard("teams", "disqualify", slug, "1", ok=False).stderr
    trueboard("teams", "disqualify", slug, "3")  # she is alone
    assert [each.disqualified for each in server.admin.teams(slug)] == [False, True]


def test_a_team_with_an_invite_code_adds_and_removes_a_mate(server):
    slug, founder = server.create(invite_code="sesame"), server.client()
    first = founder.join(slug, "Ash", invite_code="sesame")
    mate, rival = founder.invite(slug, "Raj"), server.client("").join(slug, "Elm", invite_code="sesame")
    for client, other in ((server.client(mate.token), first), (founder, rival)):
        with pytest.raises(ApiError) as refused:
            client.remove_teammate(slug, other.member_id)
        assert refused.value.code == "forbidden"
    founder.remove_teammate(slug, mate.member_id)
    assert [works(server, slug, each) for each in (first, mate, rival)] == [True, False, True]
