import numpy as np
import pytest

from tests import storage_view
from tests.pools import csv_text, refused_for, released, solution_file
from tests.servers import InProcessServer
from tests.web.visitors import Visitor, host_of, value_of, words
from trueboard.datasets import dividing
from trueboard.storage import tables
from trueboard.submissions import rescoring, service
from trueboard_client import ApiError

SIZE = 120
OLD = np.random.default_rng(0).choice(["a", "b"], SIZE)
NEW = np.where(np.arange(SIZE) % 3 == 0, np.where(OLD == "a", "b", "a"), OLD)
GUESSES = np.where(np.random.default_rng(1).random((12, SIZE)) < 0.8, OLD, "a")
CHECKED = {"kind": "checked", "rounds": 4}


def send(team, slug, number, **options):
    return team.submit(slug, GUESSES[number], order="pool", **options)


def heldback_error(server, slug, number, labels):
    return np.mean((GUESSES[number] != labels)[storage_view.holdout(server, slug).is_heldback])


def _play(server, folder, mechanism, first_labels):
    """The same season, in which the labels become NEW midway if they were not so from the start."""
    has_releases = mechanism in ("rounds", "checked")
    spec = {"kind": mechanism, "rounds": 4} if has_releases else mechanism
    slug = server.create(solution_file(folder, first_labels), mechanism=spec, max_submissions=12)
    teams, admin, shown = [server.team(slug, name) for name in ("Oak", "Elm")], server.admin, []

    def look():
        board = [(e.team, e.score, e.submission_id, e.possible_ranks) for e in admin.leaderboard(slug)]
        own = [(each.score, each.live_score) for team in teams for each in team.submissions(slug)]
        return board, own

    for number in range(6):
        send(teams[number % 2], slug, number, blind=number == 2)
        if has_releases and number == 1:
            admin.release(slug)
    look()  # it fills the caches
    admin.correct(slug, solution_file(folder, NEW))
    shown.append(look())
    send(teams[0], slug, 6)
    if has_releases:
        admin.release(slug)
    shown += [look(), [each.checked_score for each in admin.leaderboard(slug)]]
    admin.close_competition(slug)
    shown.append([(each.team, each.score, each.error_bar) for each in admin.final(slug)])
    return shown, [(each.test_score, each.population_score) for each in admin.results(slug).items]


@pytest.mark.parametrize("mechanism", ["exact", "split", "rounds", "checked"])
def test_it_ends_as_if_the_labels_had_been_right_all_along(any_server, tmp_path, monkeypatch, mechanism):
    monkeypatch.setattr(dividing, "random_order", lambda size: np.random.default_rng(2).permutation(size))
    assert _play(any_server, tmp_path, mechanism, OLD) == _play(any_server, tmp_path, mechanism, NEW)


@pytest.mark.parametrize("mechanism", ["gaussian", "ladder"])
def test_noisy_answers_stand_and_the_final_board_is_corrected(server, tmp_path, mechanism):
    slug, admin = server.create(solution_file(tmp_path, OLD), mechanism=mechanism), server.admin
    team = server.team(slug)
    receipt, board = send(team, slug, 0), admin.leaderboard(slug)
    assert "stand" in admin.correct(slug, solution_file(tmp_path, NEW)).effect
    assert (send(team, slug, 0), admin.leaderboard(slug)) == (receipt, board)
    admin.close_competition(slug)
    assert admin.final(slug)[0].score == released(heldback_error(server, slug, 0, NEW))


def test_past_intervals_are_withdrawn_and_later_checks_have_them(server, tmp_path):
    slug, admin = server.create(solution_file(tmp_path, OLD), mechanism=CHECKED), server.admin
    team = server.team(slug)
    send(team, slug, 0)
    assert admin.release(slug).width and team.checks(slug)[0].interval
    admin.correct(slug, solution_file(tmp_path, NEW))
    assert (admin.release(slug, 1).width, admin.leaderboard(slug)[0].checked_interval) == (None, None)
    assert admin.release(slug, 2).width
    assert [bool(each.interval) for each in team.checks(slug)] == [False, True]


def test_exact_scores_lose_their_certificate(server, tmp_path):
    slug = server.create(solution_file(tmp_path, OLD), max_submissions=2)
    team = server.team(slug)
    assert send(team, slug, 0).interval
    server.admin.correct(slug, solution_file(tmp_path, NEW))
    assert (send(team, slug, 1).interval, team.competition(slug).guarantee.width) == (None, None)
    assert team.submissions(slug)[0].interval is None


def test_nothing_shown_tells_the_side_of_an_unspent_row(server, tmp_path):
    slug, admin = server.create(solution_file(tmp_path, OLD), mechanism=CHECKED), server.admin
    send(server.team(slug), slug, 0)
    key, board, reports = storage_view.holdout(server, slug), admin.leaderboard(slug), []
    for row in (key.test_rows[0], key.test_rows[-1], np.flatnonzero(key.is_heldback)[0]):
        (tmp_path / "one.csv").write_text(f"id,label\n{row},{'ba'[key.labels[row]]}\n")
        report = admin.correct(slug, tmp_path / "one.csv", some_rows=True, dry_run=not reports)
        assert [each.id for each in report.rows] == [str(row)]
        reports.append(report.model_dump(exclude={"rows", "after", "applied"}))
    assert reports[0] == reports[1] == reports[2] and admin.leaderboard(slug) == board


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv_text("id,label", range(SIZE), "c" * SIZE), "class"),
        (csv_text("id,label", range(1, SIZE + 1), NEW), "unknown id"),
        (csv_text("id,label", [0, *range(SIZE)], ["a", *NEW]), "repeated"),
        (csv_text("id,label", range(SIZE - 1), NEW[:-1]), "--some-rows"),
    ],
    ids=["class", "unknown", "repeated", "missing"],
)
def test_other_ids_or_classes_are_refused(server, tmp_path, text, message):
    slug = server.create(solution_file(tmp_path, OLD))
    (tmp_path / "fixed.csv").write_text(text)
    with pytest.raises(ApiError, match=message):
        server.admin.correct(slug, tmp_path / "fixed.csv")
    assert server.admin.competition(slug).corrections == []


def test_without_stored_predictions_it_says_so(server, tmp_path):
    slug = server.create(solution_file(tmp_path, OLD), keep_predictions=False)
    send(server.team(slug), slug, 0)
    with refused_for("predictions_not_kept"):
        server.admin.correct(slug, solution_file(tmp_path, NEW), dry_run=True)


def test_a_failure_at_the_last_step_leaves_nothing_changed(any_server, tmp_path, monkeypatch):
    slug = any_server.create(solution_file(tmp_path, OLD), mechanism=CHECKED)
    send(any_server.team(slug), slug, 0)
    watched = (tables.submissions, tables.scores, tables.teams, tables.ledgers, tables.blobs)
    before = [storage_view.rows(any_server, slug, table) for table in watched]
    monkeypatch.setattr("trueboard.submissions.correcting.corrections", None)
    with refused_for("internal_error"):
        any_server.admin.correct(slug, solution_file(tmp_path, NEW))
    assert [storage_view.rows(any_server, slug, table) for table in watched] == before


def once(monkeypatch, owner, name, interruption):
    """The interruption comes just after the next call."""
    original = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, original)
        result = original(*arguments)
        interruption()
        return result

    monkeypatch.setattr(owner, name, interrupted)


def test_whatever_races_with_it_gets_the_new_labels_on_every_replica(any_server, tmp_path, monkeypatch):
    slug = any_server.create(solution_file(tmp_path, OLD), mechanism=CHECKED)
    with InProcessServer(tmp_path / "replica", any_server.database_url) as replica:
        team, admin = replica.team(slug), any_server.admin
        send(team, slug, 0)

        # The correction lands between a submission's measuring and its lock. Another submission, and then a
        # check, land between the correction's.
        def meanwhile():
            send(team, slug, 1)
            admin.release(slug)
            once(monkeypatch, rescoring.Rescoring, "catch_up", lambda: send(team, slug, 2))

        def correct():
            once(monkeypatch, rescoring.Rescoring, "catch_up", meanwhile)
            assert admin.correct(slug, solution_file(tmp_path, NEW)).submissions == 3

        once(monkeypatch, service, "prepare", correct)
        team = replica.client(team.token)
        with replica.client(team.token) as slow:
            slow.submit(slug, np.packbits(GUESSES[3] == "b").tobytes(), order="pool")
        key = storage_view.holdout(any_server, slug)
        live = key.test_rows[: 36 + 6]
        assert [each.live_score for each in team.submissions(slug)] == [
            released(np.mean((GUESSES[number] != NEW)[live])) for number in range(4)
        ]
    assert [each.population_score for each in admin.results(slug, peek=True).items] == [
        pytest.approx(heldback_error(any_server, slug, number, NEW)) for number in range(4)
    ]


def test_the_form_corrects_once_and_the_board_announces_it(server, tmp_path):
    slug, host = server.create(solution_file(tmp_path, OLD)), host_of(server)
    here, files = (
        f"/competitions/{slug}/host/correct",
        {"solution": solution_file(tmp_path, NEW).read_bytes()},
    )
    preview = host.post(here, files=files)
    form = {"note": "<b>Sorry</b>", **{name: value_of(preview, name) for name in ("confirm", "after")}}
    assert [host.post(here, files=files, data=form).status_code for _ in "12"] == [200, 200]
    page = words(Visitor(server).get(f"/competitions/{slug}").text)
    assert page.count("The host corrected 40 labels") == 1 and "<b>Sorry</b>" in page
    server.admin.correct(slug, solution_file(tmp_path, OLD))
    assert host.post(here, files=files, data=form).status_code == 409


def test_the_command_corrects_numbers_after_the_close(trueboard, server, tmp_path):
    slug = server.create(
        solution_file(tmp_path, [1, 2, 3, 4], ["Public"] * 2 + ["Private"] * 2), metric="mae"
    )
    team = server.team(slug)
    for guesses in ([1, 2, 3, 5], [1, 9, 3, 8], [0, 0, 0, 0]):
        team.submit(slug, guesses, order="pool")
    trueboard("close", slug)
    fixed = solution_file(tmp_path, [1, 9, 3, 8])
    assert "nothing was changed" in trueboard("correct", slug, fixed, "--dry-run").stdout
    assert "Labels to change: 2" in trueboard("correct", slug, fixed).stdout
    assert "The host corrected" in trueboard("board", slug).stdout
    assert [(each.submission_id, each.score) for each in team.final(slug)] == [
        (1, 1.5)
    ]  # the finals were fixed


@pytest.mark.parametrize(
    ("header", "old", "new", "settings"),
    [
        ("label,w,g", "1,2,{}", "3,2,{}", {"metric": "mae", "weight_column": "w", "group_column": "g"}),
        ("x,y", "1,2", "1,5", {"metric": "rmse", "targets": ["x", "y"]}),
        (
            "label",
            "a",
            "a b",
            {"metric": "f1", "multilabel": True, "average": "micro", "classes": ["a", "b"]},
        ),
        ("label", "teh", "the", {"metric": "exact_match"}),
        ("label", "low", "high", {"metric": "quadratic_kappa", "classes": ["low", "mid", "high"]}),
    ],
    ids=["groups", "targets", "sets", "text", "ordered"],
)
def test_every_form_of_label_can_be_corrected(server, tmp_path, monkeypatch, header, old, new, settings):
    monkeypatch.setattr(dividing, "random_order", np.arange)

    def file(name, every):
        rows = [(new if row % every == 0 else old).format(row // 2) for row in range(24)]
        (tmp_path / name).write_text(csv_text(f"id,{header}", range(24), rows))
        return tmp_path / name

    finals = []
    for first in (file("wrong.csv", 5), file("right.csv", 2)):
        slug = server.create(first, **settings)
        server.team(slug).submit(slug, file("guess.csv", 4))
        assert server.admin.correct(slug, tmp_path / "right.csv").applied == (first.name == "wrong.csv")
        server.admin.close_competition(slug)
        finals.append([(each.score, each.live_score, each.error_bar) for each in server.admin.final(slug)])
    assert finals[0] == finals[1]
