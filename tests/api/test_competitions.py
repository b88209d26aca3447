import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from tests import storage_view
from tests.pools import csv_text, model, post, refusal, refused_for, solution_file
from tests.servers import bearer
from trueboard.storage import tables
from trueboard_client import ApiError

SIZES = {"test_size": 100, "heldback_size": 100}


def test_the_public_description(any_server):
    sizes = {"test_size": 10_000, "heldback_size": 90_000}
    slug = any_server.create(mechanism="gaussian", max_submissions=1000, synthetic=sizes, title="Demo")
    shown = any_server.http.get(f"/competitions/{slug}").json()
    expected = {
        "title": "Demo",
        "pool_size": 100_000,
        "test_size": 10_000,
        "classes": ["-1", "1"],
        "status": "open",
    }
    assert (
        shown.items() >= {**expected, "remaining": 1000, "rank_by": "latest", "publish_results": True}.items()
    )
    figures = {"sigma": 0.01511, "epsilon": 0.876, "delta": 1e-6, "width": 0.1134, "confidence": 0.95}
    assert {name: shown["guarantee"][name] for name in figures} == pytest.approx(figures, rel=1e-3)
    assert (shown["guarantee"]["covers"], shown["guarantee"]["scale"]) == ("all_answers", "error")
    sample = any_server.http.get(f"/competitions/{slug}/sample-submission").text
    assert sample == csv_text("id,prediction", range(100_000), [-1] * 100_000)
    assert slug in [each.slug for each in any_server.admin.competitions()]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mechanism": {"kind": "split"}, "max_submissions": 101}, "cannot exceed the test size"),
        ({"mechanism": {"kind": "split"}}, r"\(2,000\) cannot exceed the test size"),
        ({"metric": "magic"}, "Choose one of error, accuracy"),
        ({"mechanism": {"kind": "gaussian", "sigma": 1, "epsilon": 1}, "max_submissions": 5}, "not both"),
        ({"mechanism": {"kind": "gaussian", "sigma": 0}, "max_submissions": 5}, "sigma"),
        ({"mechanism": {"kind": "gaussian", "sigma": 1e-300}, "max_submissions": 5}, "sigma"),
        ({"mechanism": {"kind": "gaussian", "sigma": 1e300}, "max_submissions": 5}, "sigma"),
        ({"mechanism": {"kind": "gaussian", "sigma": float("nan")}, "max_submissions": 5}, "finite"),
        ({"mechanism": {"kind": "gaussian", "epsilon": 1, "delta": 1}, "max_submissions": 5}, "delta"),
        (
            {"mechanism": {"kind": "gaussian"}, "max_submissions": 5, "metric": "roc_auc"},
            "not a mean of per-row",
        ),
        ({"mechanism": {"kind": "gaussian"}, "max_submissions": 5, "metric": "log_loss"}, "loss_bound"),
        ({"mechanism": {"kind": "exact", "sigma": 1}}, "sigma"),
        ({"mechanism": {"kind": "magic"}}, "'exact', 'split'"),
        ({"mechanism": {"kind": "rounds", "rounds": 101}}, "cannot exceed"),
        (
            {"mechanism": {"kind": "exact"}, "release_times": ["2999-01-01T00:00Z"]},
            "only with the mechanism rounds",
        ),
        ({"release_times": ["2999-01-02T00:00Z", "2999-01-01T00:00Z"]}, "ascend"),
        ({"max_submissions": 0}, "max_submissions"),
        ({"max_submissions": True}, "max_submissions"),
        ({"synthetic": {"test_size": 10**12, "heldback_size": 1}}, "10000000"),
        ({"synthetic": {"test_size": 10**7, "heldback_size": 1}}, "10,000,000"),
        ({"synthetic": None}, "solution file or synthetic"),
        ({"metric": "mse"}, "two classes"),
        ({"target": "y"}, "only with a solution file"),
        ({"deadline": "2999-01-01T00:00"}, "UTC offset"),
        ({"deadline": 29990101}, "UTC offset"),
        ({"deadline": "2001-01-01T00:00Z"}, "in the future"),
        ({"title": "a\0b"}, "control"),
        ({"slug": "Not a slug"}, "slug"),
        ({"slug": "trailing\n"}, "slug"),
    ],
)
def test_impossible_settings_are_refused_with_the_cause(server, settings, message):
    with pytest.raises(ApiError, match=message) as refused:
        server.admin.create_competition(**{"slug": "refused", "synthetic": SIZES, **settings})
    assert refused.value.status == 422
    assert server.http.get("/competitions/refused").status_code == 404


@pytest.mark.own_process
def test_every_way_in_has_the_same_defaults_and_spellings(server, trueboard):
    through_the_api = server.admin.create_competition(
        "any", dry_run=True, synthetic={}, mechanism={"kind": "gaussian"}
    )
    printed = trueboard("create", "any", "--dry-run", "--mechanism", "gaussian").stdout
    assert (through_the_api.max_submissions, through_the_api.pool_size) == (2000, 100_000)
    assert through_the_api.noise_gap == pytest.approx(2.77 * through_the_api.guarantee.sigma, rel=1e-3)
    assert (
        "2,000 of 2,000 answers" in printed
        and f"closer than about {through_the_api.noise_gap:.2g}" in printed
    )
    assert (
        "log_loss has no bound"
        in trueboard("plan", "--test-size=99", "--submissions=9", "--metric=log-loss").stdout
    )


def test_a_slug_is_taken_once(any_server):
    def create(_):
        body = {"slug": "raced", "synthetic": SIZES}
        return any_server.http.post(
            "/competitions", json=body, headers=bearer(any_server.admin_token)
        ).status_code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(create, range(4))) == [201, 409, 409, 409]


@pytest.mark.parametrize(
    ("size", "budget", "kind"),
    [(10_000, None, "checked"), (10_000, 2000, "checked"), (500_000, 200, "gaussian")],
)
def test_without_a_mechanism_the_planner_chooses(server, size, budget, kind):
    sizes = {"test_size": size, "heldback_size": size}
    created = server.admin.create_competition(
        f"advised-{size}-{budget or 0}", synthetic=sizes, max_submissions=budget
    )
    assert created.mechanism["kind"] == kind
    assert kind in created.advice
    if budget:
        assert server.admin.plan(**sizes, submissions=budget)["recommended"] == kind


def test_only_words_and_a_future_deadline_can_change(any_server):
    slug, admin = any_server.create(max_submissions=5), any_server.admin
    later = datetime(2999, 1, 1, 12, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    edited = admin.edit_competition(slug, title="New", description="# Hi\n", deadline=later)
    assert (edited.title, edited.description, edited.deadline) == ("New", "# Hi\n", later)
    for change in (
        {"max_submissions": 9},
        {"metric": "accuracy"},
        {"mechanism": {"kind": "split"}},
        {"deadline": "2001-01-01T00:00Z"},
    ):
        with pytest.raises(ApiError) as refused:
            admin.edit_competition(slug, **change)
        assert refused.value.status == 422
    assert admin.competition(slug) == edited
    assert admin.edit_competition(slug, deadline=None).deadline is None


def test_no_answer_follows_the_deadline_and_it_cannot_be_moved(any_server):
    slug = any_server.create()
    team, deadline = any_server.team(slug), datetime.now(UTC) + timedelta(seconds=2)
    team.submit(slug, model(0))
    any_server.admin.edit_competition(slug, deadline=deadline)
    for seed in range(1, 1000):
        if (response := post(any_server, slug, team.token, model(seed))).status_code != 201:
            break
        time.sleep(0.01)
    assert datetime.now(UTC) >= deadline - timedelta(milliseconds=1)
    assert refusal(response) == (409, "competition_closed")
    with refused_for("competition_closed"):
        any_server.admin.edit_competition(slug, deadline="2999-01-01T00:00Z")
    closed = any_server.admin.close_competition(slug)
    assert (closed.status, closed.closed_at) == ("closed", deadline)
    assert max(each.created_at for each in team.submissions(slug)) < deadline


@pytest.mark.own_process
def test_closing_amid_submissions_is_final(any_server):
    slug = any_server.create(mechanism="gaussian", max_submissions=1000)
    token, admin = any_server.team(slug).token, any_server.admin
    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(post, any_server, slug, token, model(seed)) for seed in range(120)]
        sent[20].result()
        closed = admin.close_competition(slug)
        published = admin.results(slug)
    assert len(published.items) == sum(each.result().status_code == 201 for each in sent)
    assert (admin.results(slug), admin.close_competition(slug)) == (published, closed)


def test_deleting_removes_everything_but_the_roles_of_its_rows(any_server, tmp_path):
    labels = np.random.default_rng(5).choice(["a", "b"], 300)
    slug = any_server.create(solution_file(tmp_path, labels), mechanism="rounds")
    any_server.team(slug).submit(slug, dict.fromkeys(range(300), "a"))
    any_server.admin.release(slug)
    [ledger] = storage_view.rows(any_server, slug, tables.ledgers)
    any_server.admin.delete_competition(slug)
    assert storage_view.tables_that_mention(any_server, ledger.competition_id) == {"dataset_uses"}
    again = any_server.admin.create_competition(slug, solution_file(tmp_path, labels), metric="accuracy")
    assert "roles_kept" in again.warning_codes


def test_a_usage_column_is_honoured_without_a_certificate(server, tmp_path):
    labels, usage = (
        np.random.default_rng(6).choice(["a", "b"], 400),
        ["Public"] * 100 + ["Private"] * 290 + ["Ignored"] * 10,
    )
    path, settings = (
        solution_file(tmp_path, labels, usage),
        {"mechanism": {"kind": "gaussian"}, "max_submissions": 5},
    )
    honoured = server.admin.create_competition("honoured", path, keep="Usage", **settings)
    assert (honoured.test_size, honoured.pool_size, honoured.guarantee.width) == (100, 390, None)
    assert honoured.guarantee.epsilon > 0
    assert "usage_followed" in honoured.warning_codes
    team = server.team("honoured")
    first = team.submit("honoured", dict.fromkeys(range(400), "a"))
    assert first.interval is None
    assert team.submit("honoured", dict.fromkeys(range(390), "a") | {395: "b"}) == first
    redrawn = server.admin.create_competition(
        "redrawn", path, resplit=True, redivide=True, test_fraction=0.2, **settings
    )
    assert (redrawn.test_size, redrawn.heldback_size) == (78, 312)
    assert redrawn.guarantee.width > 0


def test_warnings_come_only_when_they_apply(server, tmp_path):
    labels = np.random.default_rng(7).choice(["a", "b"], 30_000)
    settings = {"mechanism": {"kind": "gaussian"}, "max_submissions": 10}
    settings |= {"dry_run": True, "redivide": True}
    sound = server.admin.create_competition("sound", solution_file(tmp_path, labels), **settings)
    small = server.admin.create_competition("small", solution_file(tmp_path, labels[:300]), **settings)
    assert (sound.warning_codes, small.warning_codes) == ([], ["wide_margin"])


def test_data_files_come_back_unchanged_and_never_the_solution(any_server, tmp_path):
    solution, data = solution_file(tmp_path, "abab"), tmp_path / "tést data.html"
    data.write_bytes(np.random.default_rng(0).bytes(8 * 2**20))
    slug = any_server.create(solution, data=[data])
    response = any_server.http.get(f"/competitions/{slug}/files/{data.name}")
    assert response.content == data.read_bytes()
    assert response.headers["Content-Disposition"].startswith("attachment")
    assert any_server.http.get(f"/competitions/{slug}/files/..%2Fpool%2Flabels").status_code == 404
    with refused_for("publishes_labels"):
        any_server.create(solution, data=[solution])


def test_rmse_is_noised_as_a_clipped_mse(server, tmp_path):
    slug = server.create(
        solution_file(tmp_path, [0.0] * 40_000),
        metric="rmse",
        loss_bound=16,
        mechanism="gaussian",
        max_submissions=2,
    )
    team = server.team(slug)
    receipt, guarantee = team.submit(slug, [2.0] * 40_000, order="pool"), team.competition(slug).guarantee
    assert guarantee.scale == "mse"
    assert [end**2 - receipt.score**2 for end in receipt.interval] == pytest.approx(
        [-guarantee.width, guarantee.width]
    )
    team.submit(slug, [10.0] * 40_000, order="pool")
    clipped = server.admin.results(slug, peek=True).items[1]
    assert (clipped.population_score, clipped.unclipped_population_score) == (4, 10)


def test_lists_are_paged(any_server):
    slug = any_server.create()
    teams = [any_server.team(slug) for _ in range(5)]
    for seed, team in enumerate([*teams, *[teams[0]] * 4]):
        team.submit(slug, model(seed))
    any_server.admin.close_competition(slug)
    for path in ("teams", "leaderboard", "final", "results", "submissions"):
        headers = bearer(teams[0].token if path == "submissions" else any_server.admin_token)
        whole, items, params = (
            any_server.http.get(f"/competitions/{slug}/{path}", headers=headers).json(),
            [],
            {"limit": 2},
        )
        while params.get("cursor", "") is not None:
            page = any_server.http.get(f"/competitions/{slug}/{path}", params=params, headers=headers).json()
            items, params["cursor"] = items + page["items"], page["next"]
        assert len(items) >= 5
        assert (items, None) == (whole["items"], whole["next"])
