import pytest

from trueboard_client import ApiError

SIZES = {"test_size": 10_000, "heldback_size": 90_000}


def test_the_plan_states_what_a_competition_would(server):
    plan = server.admin.plan(**SIZES, submissions=1000, epsilon=1)
    for kind, planned in plan["mechanisms"].items():
        slug = server.create(mechanism=planned["mechanism"], max_submissions=1000, synthetic=SIZES)
        guarantee = server.admin.competition(slug).guarantee.model_dump()
        assert guarantee == {name: planned[name] for name in guarantee}, kind
    assert plan["mechanisms"]["gaussian"]["sigma"] == pytest.approx(0.01336, abs=1e-5)
    assert {each["name"] for each in plan["published_bounds"]} == {"bassily", "informal", "jung"}


def test_solving_backward_lands_just_inside_the_wanted_width(server):
    def width(kind, size=10_000, submissions=500):
        return server.admin.plan(test_size=size, submissions=submissions)["mechanisms"][kind]["width"]

    for kind, needs in server.admin.plan(test_size=10_000, submissions=500, width=0.06)["needs"].items():
        assert (
            width(kind, size=needs["test_size"]) <= 0.06 < width(kind, size=int(needs["test_size"] / 1.03))
        ), kind
        assert (
            width(kind, submissions=needs["submissions"])
            <= 0.06
            < width(kind, submissions=int(needs["submissions"] * 1.03) + 1)
        )
    assert server.admin.plan(submissions=500, width=0.06)["mechanisms"]["gaussian"]["width"] == pytest.approx(
        0.06, rel=0.02
    )


def test_a_small_test_set_is_told_so(server):
    plan = server.admin.plan(test_size=300, teams=30, days=20, rounds=4)
    assert plan["submissions"] == 600
    assert "too few rows" in server.admin.plan(test_size=300, teams=30, days=20)["reason"]
    assert "too few rows" in plan["reason"]
    assert "live and fresh rows" in plan["reason"]
    assert plan["mechanisms"]["split"]["width"] is None
    assert "cannot exceed the test size" in plan["mechanisms"]["split"]["note"]


def test_a_metric_without_a_certificate_is_given_no_figures(server):
    plan = server.admin.plan(**SIZES, submissions=10, metric="roc_auc")
    assert {(each["width"], each["attack_gain"]) for each in plan["mechanisms"].values()} == {(None, None)}
    assert (plan["recommended"], plan["published_bounds"]) == ("checked", [])


@pytest.mark.parametrize(
    "question", [SIZES, {"submissions": 5}, {**SIZES, "submissions": 5, "sigma": 1, "epsilon": 1}]
)
def test_an_unanswerable_question_is_refused(server, question):
    with pytest.raises(ApiError, match="Give"):
        server.admin.plan(**question)


def test_extreme_questions_get_an_answer_or_a_reason(server):
    assert server.admin.plan(test_size=10**6, submissions=10, metric="mse", loss_bound=1e-6)["recommended"]
    assert "at most 10,000,000 rows" in server.admin.plan(submissions=2000, width=0.002)["reason"]
    assert "both sizes" in server.http.get("/plan?submissions=9&width=0.1&heldback_size=50").json()["detail"]
