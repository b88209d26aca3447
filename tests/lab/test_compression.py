import numpy as np
import pytest

from trueboard_lab.private_sgd import Plain, Projected, WithResidual
from trueboard_lab.studies import compression

RANK = 2


@pytest.fixture(scope="module")
def report():
    return compression.run(np.random.default_rng(0), rank=RANK, draws=3000, trials=3)


@pytest.fixture
def rows(report):
    return {(row["form"], row["residual"]): row for row in report.tables["forms"]}


@pytest.mark.parametrize(
    ("form", "residual", "error"),
    [
        ("plain", 0.5, 100 * RANK),
        ("projected", 0, RANK),
        ("with residual", 0, 8 * RANK),
        ("with residual", 0.1, 8 * RANK),
    ],
)
def test_unbiased_forms_have_the_stated_error(rows, form, residual, error):
    assert rows[form, residual]["squared_error"] == pytest.approx(error, rel=0.06)
    assert abs(rows[form, residual]["squared_bias"]) < 0.05


@pytest.mark.parametrize("case", [("projected", 0.1), ("with residual", 0.5)])
def test_what_is_dropped_or_clipped_is_bias(rows, case):
    assert rows[case]["squared_bias"] > 10


def test_every_form_is_private_and_trains(rows):
    for row in rows.values():
        assert row["epsilon"] <= 0.5 + 1e-9
        assert row["accuracy"] > 0.75


@pytest.mark.parametrize("form", [Plain(6), Projected(np.eye(6)[:2]), WithResidual(np.eye(6)[:2])])
def test_no_gradient_however_large_moves_a_release_by_more_than_its_cost(form):
    rng = np.random.default_rng(0)
    precision = np.linalg.pinv(np.cov([form.noise(rng) for _ in range(20_000)], rowvar=False))
    gradients = rng.standard_normal((500, 1, 6)) * 10.0 ** rng.integers(-2, 7, (500, 1, 6))
    shifts = np.array([form.mean(gradient) - form.mean(-gradient) for gradient in gradients])
    worst = np.sqrt(np.einsum("ij,jk,ik->i", shifts, precision, shifts).max())
    assert worst == pytest.approx(2 * form.cost, rel=0.04)


def test_it_plots(report, tmp_path):
    report.save_plot(tmp_path / "plot.svg")
    assert "with residual" in (tmp_path / "plot.svg").read_text()


def test_it_refuses_an_epsilon_of_one():
    with pytest.raises(ValueError, match="--epsilon"):
        compression.run(np.random.default_rng(0), epsilon=1)
