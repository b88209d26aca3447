import numpy as np
import pytest
from dp_accounting.pld.privacy_loss_distribution import from_gaussian_mechanism

from trueboard_lab.private_sgd import Plain, Schedule, error_rate, train
from trueboard_lab.studies import learner


@pytest.fixture(scope="module")
def report():
    return learner.run(np.random.default_rng(0), test_size=200, features=400, trials=12)


def test_private_learners_keep_the_bound(report):
    private = [row for row in report.tables["errors"] if row["learner"] == "private"]
    assert len(private) == 14
    for row in private:
        assert row["population_error"] < row["bound"], row


def test_the_others_overfit(report):
    rows = {row["learner"]: row for row in report.tables["errors"] if row["task"] == "random labels"}
    assert rows["ordinary"]["training_error"] < 0.05
    assert rows["no noise"]["training_error"] < 0.2
    assert rows["ordinary"]["population_error"] == 0.5


def test_a_private_learner_still_learns(report):
    [row] = [row for row in report.tables["errors"] if (row["task"], row["epsilon"]) == ("real signal", 2)]
    assert row["population_error"] < 0.2


def test_the_population_error_is_that_of_fresh_rows():
    rng = np.random.default_rng(0)
    task, weights = learner._tasks(5)["real signal"], np.array([1, 0.5, -1, 0, 0.2])
    assert error_rate(weights, *task.sample(200_000, rng)) == pytest.approx(
        task.population_error(weights), abs=0.005
    )


def test_the_accounting_covers_the_worst_replaced_row_in_every_step():
    """Measure each step's sensitivity on a run, and have an independent accountant compose them."""
    schedule, shifts = Schedule(epochs=6, batch_size=7, learning_rate=0.0), []
    features = np.zeros((28, 1))
    features[0] = 1e6

    def release(gradients):
        shifts.append(np.linalg.norm(Plain(1).mean(gradients) - Plain(1).mean(-gradients)))
        return np.zeros(1)

    train(features, np.ones(28), schedule, release, np.random.default_rng(0))
    steps = [from_gaussian_mechanism(schedule.sigma_for(1), shift) for shift in shifts if shift]
    whole = steps[0]
    for step in steps[1:]:
        whole = whole.compose(step)
    assert whole.get_epsilon_for_delta(1e-6) == pytest.approx(1, rel=1e-3)


def test_it_plots(report, tmp_path):
    report.save_plot(tmp_path / "plot.svg")
    assert "random labels" in (tmp_path / "plot.svg").read_text()
