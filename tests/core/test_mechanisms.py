import math

import numpy as np
import pytest

from tests.pools import refused_for
from trueboard.core.answer_key import AnswerKey
from trueboard.core.errors import OverBudget, ParameterError
from trueboard.core.mechanisms import CheckedSpec, ExactSpec, GaussianSpec, LadderSpec, RoundsSpec, SplitSpec
from trueboard.core.mechanisms.base import Entrant, Terms, Turn, rounded_up
from trueboard.core.metrics import Metric

HOLDOUT = AnswerKey(Metric(), np.zeros(2000, np.uint8), np.arange(1000))
CERTIFIED = [
    ExactSpec(),
    SplitSpec(),
    GaussianSpec(),
    LadderSpec(step=0.01, scope="global"),
    RoundsSpec(),
    CheckedSpec(),
]


def wrong_on(rows):
    predictions = np.zeros(2000, np.uint8)
    predictions[rows] = 1
    return HOLDOUT.evaluate(predictions)


def turn(answered=0, noise=0):
    return Turn(answered, 0, lambda scale, count: np.full(count, round(noise * scale)))


def test_split_gives_each_answer_its_own_rows():
    mechanism = SplitSpec().build(Terms(1000, 1000, 3))
    answers = mechanism.answer([wrong_on(range(333, 666))] * 3, turn())
    assert [answer.loss for answer in answers] == [0, 1, 0]
    assert mechanism.answer([wrong_on(range(333, 666))], turn(1))[0].loss == 1
    assert mechanism.guarantee.width == pytest.approx(
        math.sqrt(2 * 1333 * 1001 / (4 * 333 * 1000**2) * math.log(120))
    )


@pytest.mark.parametrize("spec", [SplitSpec(), GaussianSpec()])
def test_a_mechanism_itself_refuses_answer_k_plus_one(spec):
    with pytest.raises(OverBudget):
        spec.build(Terms(1000, 1000, 3)).answer([wrong_on([])] * 2, turn(2))


def test_gaussian_adds_noise_of_its_scale_and_clips():
    mechanism = GaussianSpec(sigma=0.05).build(Terms(1000, 1000, 5))
    assert [mechanism.answer([wrong_on(range(300))], turn(noise=z))[0].loss for z in (2, -7, 15)] == [
        0.4,
        0,
        1,
    ]


def test_gaussian_measures_everything_in_the_bounded_loss():
    unit = GaussianSpec(epsilon=1).build(Terms(1000, 1000, 50)).guarantee
    metric = Metric("rmse", 0, loss_bound=100)
    mechanism = GaussianSpec(epsilon=1).build(Terms(1000, 1000, 50, metric))
    guarantee = mechanism.guarantee
    assert (guarantee.sigma, guarantee.width) == pytest.approx((100 * unit.sigma, 100 * unit.width))
    assert guarantee.scale == "mse"
    assert 0.999999 < guarantee.epsilon <= 1
    evaluation = AnswerKey(metric, np.zeros(2000), np.arange(1000)).evaluate(np.full(2000, 5.0))
    assert mechanism.answer([evaluation], turn(noise=1))[0].loss == pytest.approx(25 + guarantee.sigma)


def test_the_pinned_spec_rebuilds_the_same_mechanism():
    setting = Terms(5000, 1000, 50)
    mechanism = GaussianSpec(epsilon=0.5, delta=1e-8).build(setting)
    assert mechanism.spec.sigma is not None
    assert mechanism.spec.build(setting).guarantee == mechanism.guarantee


def test_the_ladder_moves_only_for_more_than_a_step():
    mechanism = LadderSpec(step=0.01, scope="global").build(Terms(1000, 1000, 10))
    answers = mechanism.answer([wrong_on(range(count)) for count in (304, 295, 290, 289, 500, 0)], turn())
    assert [(each.loss, each.improved) for each in answers] == [
        (0.3, True),
        (0.3, False),
        (0.3, False),
        (0.29, True),
        (0.29, False),
        (0, True),
    ]
    assert answers[1].interval[1] is None  # it may be far worse than the best
    assert mechanism.guarantee.covers == "best_score"


def test_the_parameter_free_ladder_compares_row_by_row():
    mechanism = LadderSpec().build(Terms(1000, 1000))
    # Five fewer mistakes are clear among the same rows, and within the noise among other rows.
    answers = mechanism.answer(
        [wrong_on(range(300)), wrong_on(range(500, 795)), wrong_on(range(295))], turn()
    )
    assert [(each.loss, each.improved) for each in answers] == [(0.3, True), (0.3, False), (0.295, True)]


def test_rounds_release_one_fold_with_a_width_for_the_number_of_entries():
    mechanism = RoundsSpec(rounds=4).build(Terms(1000, 1000))
    [entry] = mechanism.answer([wrong_on(range(250, 375))], turn())
    assert (entry.loss, entry.interval) == (None, None)
    measured = mechanism.measure(wrong_on(range(250, 375)))
    assert mechanism.release(0, [Entrant(1, measured[0])])[0].shown.score == 0
    answer = mechanism.release(1, [Entrant(1, measured[1])] * 7)[0]
    width = math.sqrt(2 * 1250 * 1001 / (4 * 250 * 1000**2) * math.log(2 * 4 * 7 / 0.05))
    assert answer.shown == (0.5, math.floor((0.5 - width) * 1e4) / 1e4, math.ceil((0.5 + width) * 1e4) / 1e4)


@pytest.mark.parametrize("spec", CERTIFIED)
def test_a_split_that_the_host_chose_has_no_certificate(spec):
    assert spec.build(Terms(1000, 1000, 5)).guarantee.width > 0
    mechanism = spec.build(Terms(1000, 1000, 5, random_split=False))
    assert (mechanism.guarantee.width, mechanism.guarantee.confidence) == (None, None)
    assert "--resplit" in mechanism.guarantee.note
    assert mechanism.answer([wrong_on([])], turn())[0].interval is None


@pytest.mark.parametrize("spec", CERTIFIED)
@pytest.mark.parametrize("name", ["roc_auc", "f1", "balanced_accuracy", "mse", "log_loss"])
def test_only_a_bounded_mean_is_certified(spec, name):
    setting = Terms(1000, 1000, 5, Metric(name))
    if spec.kind == "gaussian":
        with refused_for("no_loss_bound", ParameterError):
            spec.build(setting)
    else:
        assert spec.build(setting).guarantee.width is None


@pytest.mark.parametrize(
    ("spec", "setting"),
    [
        (ExactSpec(), Terms(1000, 1000)),
        (ExactSpec(), Terms(1000, 1000, 500)),
        (ExactSpec(), Terms(1000, 1000, 2, Metric("brier"))),
        (GaussianSpec(sigma=0.001), Terms(1000, 1000, 5)),
        (LadderSpec(step=0.01), Terms(1000, 1000, 5)),
        (LadderSpec(scope="global"), Terms(1000, 1000, 5)),
        (LadderSpec(step=0.01, scope="global"), Terms(1000, 1000)),
    ],
)
def test_what_is_not_proved_is_not_shown(spec, setting):
    guarantee = spec.build(setting).guarantee
    assert (guarantee.width, guarantee.confidence, guarantee.covers) == (None, None, None)
    assert guarantee.note.startswith("No margin")


def test_a_promise_in_words_is_rounded_up():
    assert [rounded_up(each) for each in (0.13638, 0.125, 0.09991, 12341.0)] == [
        "0.137",
        "0.125",
        "0.1",
        "12,400",
    ]
