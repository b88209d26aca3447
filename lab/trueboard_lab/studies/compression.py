"""Three ways to release a mean gradient that lies near a public subspace."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard.core.accounting import DEFAULT_DELTA, gaussian_epsilon
from trueboard.core.arrays import Array
from trueboard_lab.private_sgd import Form, Plain, Projected, Schedule, WithResidual, error_rate, noisy, train
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RESIDUALS = (0.0, 0.1, 0.5)
_ROWS = 1000
_ONE_RELEASE = Schedule(1, _ROWS, 0.0)
_TRAINING = Schedule(5, _ROWS // 2, 4.0)


@dataclass(frozen=True)
class CompressibleTask:
    """Rows of norm 1, of which exactly `residual` lies outside the basis's span. Both parts tell the label."""

    basis: Array
    outside: Array  # a unit vector at right angles to the basis
    residual: float

    def sample(self, rng: np.random.Generator) -> tuple[Array, Array]:
        rank, dimension = self.basis.shape
        labels = rng.choice([-1.0, 1.0], _ROWS)
        inside = np.outer(labels, self.basis[0]) + rng.standard_normal((_ROWS, rank)) @ self.basis
        rest = np.outer(labels, self.outside) + rng.standard_normal((_ROWS, dimension)) / math.sqrt(dimension)
        rest -= rest @ self.basis.T @ self.basis
        return math.sqrt(1 - self.residual**2) * _unit(inside) + self.residual * _unit(rest), labels


COLUMNS = {
    "forms": {
        "Residual": "{residual}",
        "Form": "{form}",
        "ε of one release": "{epsilon:.3f}",
        "Squared error in theory": "{theory:,.0f}",
        "Squared error measured": "{squared_error:,.0f}",
        "Squared bias": "{squared_bias:z,.0f}",
        "Accuracy": "{accuracy:.2f}",
    },
}


def run(
    rng: np.random.Generator,
    rank: Annotated[int, typer.Option(min=1, max=100, help="p. The dimension d is 100 times this.")] = 10,
    epsilon: Annotated[float, typer.Option(help="ε of the plain form, at δ = 1e-6.")] = 0.5,
    draws: Annotated[int, typer.Option(min=2, help="Releases of one batch, for bias and error.")] = 4000,
    trials: Annotated[int, typer.Option(min=2, help="Models trained with each form.")] = 20,
) -> Report:
    """Bias and error of a plain, a projected and a residual-corrected noisy gradient, and what each trains."""
    if not 1e-3 <= epsilon < 1:
        raise ValueError("--epsilon must be at least 0.001 and below 1.")
    directions = np.linalg.qr(rng.standard_normal((100 * rank, rank + 1)))[0].T
    basis = directions[:rank]
    forms: dict[str, Form] = {
        "plain": Plain(100 * rank),
        "projected": Projected(basis),
        "with residual": WithResidual(basis),
    }
    rows = []
    for residual in progress(_RESIDUALS, "compression"):
        task = CompressibleTask(basis, directions[rank], residual)
        features, labels = task.sample(rng)
        gradients = -labels[:, None] * features  # of norm 1, the most that the logistic loss gives
        for name, form in forms.items():
            release = _measure_release(form, gradients, epsilon, draws, rng)
            trained = _measure_training(form, task, epsilon, trials, rng)
            rows.append({"residual": residual, "form": name, **release, **trained})
    notes = [
        "Squared bias and errors are in units of σ², the plain form's noise. The squared bias is an unbiased "
        "estimate, so it can fall just below 0. Theory is d, p and 8p, and leaves out any bias.",
        "Residual is the share of each gradient's norm outside the span. The third form clips it at 0.1, so it "
        "is private for any input, and unbiased only up to there.",
        "Epsilon is what one release costs at that σ, with δ = 1e-6. Accuracy is on fresh rows, after a training "
        f"run that costs ε = {epsilon:g} in all, whatever the form.",
    ]
    parameters = {"rank": rank, "dimension": 100 * rank, "epsilon": epsilon, "draws": draws, "trials": trials}
    return Report(parameters, {"forms": rows}, lambda figure: _draw(figure, rows), notes)


def _measure_release(
    form: Form, gradients: Array, epsilon: float, draws: int, rng: np.random.Generator
) -> Row:
    sigma = _ONE_RELEASE.sigma_for(epsilon)
    offset = (form.mean(gradients) - gradients.mean(axis=0)) / sigma
    errors = offset + np.array([form.noise(rng) for _ in range(draws)])
    return {
        "epsilon": gaussian_epsilon(form.cost * _ONE_RELEASE.mu(sigma), DEFAULT_DELTA),
        "squared_bias": np.sum(errors.mean(axis=0) ** 2 - errors.var(axis=0, ddof=1) / draws),
        "squared_error": np.sum(errors**2) / draws,
        "theory": form.noise_energy,
    }


def _measure_training(
    form: Form, task: CompressibleTask, epsilon: float, trials: int, rng: np.random.Generator
) -> Row:
    release = noisy(form, form.cost * _TRAINING.sigma_for(epsilon), rng)
    models = [train(*task.sample(rng), _TRAINING, release, rng) for _ in range(trials)]
    errors = np.array([error_rate(weights, *task.sample(rng)) for weights in models])
    return {"accuracy": 1 - errors.mean(), "standard_error": errors.std(ddof=1) / math.sqrt(trials)}


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _draw(figure: "Figure", rows: list[Row]) -> None:
    errors, accuracies = figure.subplots(1, 2)
    for index, name in enumerate(dict.fromkeys(row["form"] for row in rows)):
        own = [row for row in rows if row["form"] == name]
        errors.semilogy([row["squared_error"] for row in own], f"C{index}o-", label=name)
        errors.axhline(own[0]["theory"], color=f"C{index}", linestyle="--")
        accuracy, spread = ([row[column] for row in own] for column in ("accuracy", "standard_error"))
        accuracies.errorbar(range(len(own)), accuracy, spread, fmt=f"C{index}o-", capsize=3)
    errors.plot([], [], "k--", label="theory, without bias")
    for axes, label in (
        (errors, "squared error of one release / σ²"),
        (accuracies, "trained model's accuracy"),
    ):
        axes.set_xticks(range(len(_RESIDUALS)), [f"{residual:g}" for residual in _RESIDUALS])
        axes.set(xlabel="residual, as a share of the gradient's norm", ylabel=label)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
