"""Releasing scores: the order of the checks, the budget, stored answers, and failures."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import insert

from tests import storage_view
from tests.noise_check import looks_gaussian
from tests.pools import csv_text, model, post, refusal
from tests.servers import Server, bearer
from trueboard.storage import tables


def test_stored_scores_are_those_of_the_secret_rows(any_server):
    slug = any_server.create(mechanism="split", max_submissions=4)
    models = [model(seed) for seed in range(4)]
    team = any_server.team(slug)
    receipts = [team.submit(slug, models[0]), *team.submit_batch(slug, b"".join(models[1:]))]
    secrets = storage_view.holdout(any_server, slug)
    results = any_server.admin.results(slug, peek=True)
    for fold, (bits, receipt, result) in enumerate(zip(models, receipts, results.items, strict=True)):
        wrong = np.unpackbits(np.frombuffer(bits, np.uint8)) != secrets.labels
        assert receipt.score == result.score == wrong[secrets.test_rows[50 * fold : 50 * fold + 50]].mean()
        assert result.test_score == wrong[secrets.test_rows].mean()
        assert result.population_score == np.delete(wrong, secrets.test_rows).mean()
    assert results.max_gap == max(abs(each.score - each.population_score) for each in results.items)


def test_the_served_noise_has_the_stated_scale(server):
    """With true noise this fails with probability at most 1e-6."""
    slug = server.create(mechanism={"kind": "gaussian", "sigma": 0.02}, max_submissions=6000)
    team = server.team(slug)
    for seed in range(5):
        team.submit_batch(slug, model(seed, 800_000))
    for seed in range(100):
        team.submit(slug, model(seed + 10))
    noise = [each.score - each.test_score for each in server.admin.results(slug, peek=True).items]
    assert len(noise) == 5100
    assert looks_gaussian(noise, 0.02)
    assert not looks_gaussian(noise, 0.02 * 1.2)
    assert not looks_gaussian(noise, 0.02 / 1.2)


def test_an_answer_carries_its_interval(any_server):
    slug = any_server.create(
        mechanism="gaussian", max_submissions=5, synthetic={"test_size": 10_000, "heldback_size": 10_000}
    )
    team = any_server.team(slug)
    receipt, width = team.submit(slug, model(0, 20_000)), team.competition(slug).guarantee.width
    assert receipt.interval == pytest.approx((receipt.score - width, receipt.score + width))
    assert receipt.remaining == 4


@pytest.mark.parametrize("mechanism", ["gaussian", "split"])
def test_200_at_once_to_two_workers_get_exactly_50_answers(database_url, tmp_path, mechanism):
    with Server(tmp_path, database_url, workers=2) as server:
        slug = server.create(mechanism=mechanism, max_submissions=50)
        tokens = [server.team(slug).token for _ in range(10)]
        with ThreadPoolExecutor(200) as pool:
            responses = list(
                pool.map(lambda seed: post(server, slug, tokens[seed % 10], model(seed)), range(200))
            )
        answers = [response.json() for response in responses if response.status_code == 201]
        assert sorted(answer["remaining"] for answer in answers) == list(range(50))
        assert [refusal(each) for each in responses if each.status_code != 201] == [
            (409, "budget_exhausted")
        ] * 150
        stored = server.admin.results(slug, peek=True).items
        assert {each.id: each.score for each in stored} == {each["id"]: each["score"] for each in answers}


@pytest.mark.parametrize("key", [None, "one-key"])
@pytest.mark.own_process
def test_racing_retries_draw_noise_once(any_server, key):
    slug = any_server.create(mechanism="gaussian", max_submissions=10)
    token, headers = any_server.team(slug).token, {"Idempotency_Key": key} if key else {}
    with ThreadPoolExecutor(20) as pool:
        answers = {
            each.text
            for each in pool.map(lambda _: post(any_server, slug, token, model(0), **headers), range(20))
        }
    assert len(answers) == 1
    assert any_server.admin.competition(slug).remaining == 9


def test_the_same_predictions_in_any_format_get_the_stored_answer(any_server):
    slug = any_server.create(mechanism="gaussian", max_submissions=10)
    team = any_server.team(slug)
    first = team.submit(slug, model(0))
    signs = np.unpackbits(np.frombuffer(model(0), np.uint8)).astype(int) * 2 - 1
    backwards = csv_text("id,prediction", range(799, -1, -1), signs[::-1])
    assert team.submit(slug, signs) == first
    assert post(any_server, slug, team.token, backwards, "text/csv").json()["score"] == first.score
    as_form = any_server.http.post(
        f"/competitions/{slug}/submissions", files={"file": backwards}, headers=bearer(team.token)
    )
    assert as_form.json()["score"] == first.score
    again = team.submit_batch(slug, model(1) + model(0) + model(1))
    assert [(each.id, each.remaining) for each in again] == [(2, 8), (1, 8), (2, 8)]
    assert again[0].score == again[2].score
    assert any_server.team(slug).submit(slug, model(0)).remaining == 7  # another team pays for its own


def test_a_change_in_any_one_row_is_charged(server):
    """Were a change outside the test set free, the charge would reveal the split."""
    slug = server.create(
        mechanism="gaussian", max_submissions=100, synthetic={"test_size": 8, "heldback_size": 56}
    )
    assert (
        server.team(slug).submit_batch(slug, np.packbits(np.eye(64, dtype=bool)).tobytes())[-1].remaining
        == 36
    )


def test_the_checks_come_in_order(any_server):
    slug = any_server.create(mechanism="gaussian", max_submissions=1, team_quota=1)
    token, other = any_server.team(slug).token, any_server.team(slug).token
    first = post(any_server, slug, token, model(0), Idempotency_Key="k").json()
    assert refusal(post(any_server, slug, token, model(1))) == (429, "quota_exceeded")
    assert refusal(post(any_server, slug, other, model(1), Idempotency_Key="k")) == (409, "budget_exhausted")
    any_server.admin.close_competition(slug)
    assert refusal(post(any_server, slug, token, model(1))) == (409, "competition_closed")
    assert refusal(post(any_server, slug, token, model(1), Idempotency_Key="k")) == (
        409,
        "idempotency_key_reused",
    )
    assert refusal(post(any_server, slug, token, b"x", Idempotency_Key="k")) == (422, "invalid_predictions")
    assert post(any_server, slug, token, model(0), Idempotency_Key="k").json() == first
    assert post(any_server, slug, token, model(0)).json() == first


def test_a_batch_is_answered_whole_or_refused_whole(any_server):
    slug = any_server.create(mechanism="split", max_submissions=2)
    team = any_server.team(slug)
    assert refusal(post(any_server, slug, team.token, model(0, 2400), query="/batch")) == (
        409,
        "budget_exhausted",
    )
    spoilt = {"submissions": [{"predictions": [1] * 800}, {"predictions": [1] * 799 + [0]}]}
    response = any_server.http.post(
        f"/competitions/{slug}/submissions/batch", json=spoilt, headers=bearer(team.token)
    )
    assert "Submission 2 of the batch" in response.json()["detail"]
    assert (team.competition(slug).remaining, team.submissions(slug)) == (2, [])
    assert [each.id for each in team.submit_batch(slug, [[1] * 800, [-1] * 800])] == [1, 2]


def test_a_failure_after_the_charge_releases_and_keeps_nothing(any_server):
    slug = any_server.create(mechanism={"kind": "ladder", "step": 0.01}, max_submissions=5)
    team = any_server.team(slug)
    [ledger] = storage_view.rows(any_server, slug, tables.ledgers)
    # A row in the way of the next id makes the write fail after the mechanism has answered.
    blocker = {
        "id": 1,
        "team_id": 99,
        "digest": b"",
        "blind": False,
        "created_at": 0,
        "test_score": 0,
        "population_score": 0,
    }
    storage_view.execute(
        any_server, insert(tables.submissions).values(competition_id=ledger.competition_id, **blocker)
    )
    response = post(any_server, slug, team.token, model(0), Connection="close")
    assert refusal(response) == (500, "internal_error")
    assert "score" not in response.text
    assert storage_view.rows(any_server, slug, tables.ledgers) == [ledger]
    assert storage_view.rows(any_server, slug, tables.mechanism_states) == []
    assert team.leaderboard(slug) == []
    assert "Failing row" not in any_server.log_path.read_text()


def test_a_blind_submission_uses_quota_and_no_budget(any_server):
    slug = any_server.create(mechanism="gaussian", max_submissions=1, team_quota=3)
    team, late = any_server.team(slug), any_server.team(slug, "late")
    blind = team.submit(slug, model(0), blind=True)
    assert (blind.score, blind.interval, blind.remaining, team.leaderboard(slug)) == (None, None, 1, [])
    assert team.submit(slug, model(0), blind=True) == blind
    scored = team.submit(slug, model(0))
    assert (scored.id, scored.remaining) == (2, 0)
    assert team.submit(slug, model(0), blind=True) == scored
    team.submit(slug, model(1), blind=True)
    assert refusal(post(any_server, slug, team.token, model(2), query="?blind=true")) == (
        429,
        "quota_exceeded",
    )
    late.submit(slug, model(3), blind=True)
    any_server.admin.close_competition(slug)
    assert "late" in {each.team for each in team.final(slug)}


def test_a_restart_loses_nothing(database_url, tmp_path):
    with Server(tmp_path, database_url) as server:
        slug = server.create(mechanism="gaussian", max_submissions=3)
        team = server.team(slug)
        first, before = team.submit(slug, model(0), idempotency_key="k"), team.competition(slug)
        server.kill()
        server.start()
        assert (team.competition(slug), team.submit(slug, model(0), idempotency_key="k")) == (before, first)
        team.submit(slug, bytes(255 - byte for byte in model(0)))
        one, opposite = server.admin.results(slug, peek=True).items
        assert one.test_score + opposite.test_score == pytest.approx(1)
