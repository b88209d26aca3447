"""An insider trains on the live rows themselves, with and without differential privacy."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from scipy.special import ndtr

from trueboard.core.accounting import DEFAULT_DELTA
from trueboard.core.arrays import Array
from trueboard_lab.private_sgd import Plain, Schedule, error_rate, noisy, train
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EPSILONS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_LEARNERS = [*(("private", epsilon) for epsilon in _EPSILONS), ("no noise", None), ("ordinary", None)]


@dataclass(frozen=True)
class LinearTask:
    """A row is label · centre + scales · (standard normals), so a linear model's population error is known."""

    centre: Array
    scales: Array

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        labels = rng.choice([-1.0, 1.0], n)
        return labels[:, None] * self.centre + self.scales * rng.standard_normal(
            (n, len(self.scales))
        ), labels

    def population_error(self, weights: Array) -> float:
        return float(ndtr(-(weights @ self.centre) / np.linalg.norm(weights * self.scales)))


def _tasks(dimension: int) -> dict[str, LinearTask]:
    """Rows have a norm near 1. The weak features carry no signal, and are enough to memorise the labels."""
    weak, first = np.full(dimension, 1 / math.sqrt(dimension)), np.arange(dimension) == 0
    return {
        "real signal": LinearTask(0.5 * first, np.where(first, 0.5, weak)),
        "random labels": LinearTask(np.zeros(dimension), weak),
    }


COLUMNS = {
    "errors": {
        "LinearTask": "{task}",
        "Learner": "{learner}",
        "ε": "{epsilon}",
        "Training error": "{training_error:.3f}",
        "Population error": "{population_error:.3f}",
        "Bound": "{bound:,.2f}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[int, typer.Option(min=2, help="n, the rows that the insider trains on.")] = 500,
    features: Annotated[int, typer.Option(min=1, help="d")] = 1000,
    trials: Annotated[int, typer.Option(min=2, help="Samples for each learner.")] = 30,
) -> Report:
    """Training and population error of an ordinary learner and of DP-SGD, against e^ε·α + δ."""
    cases = [(name, task, *learner) for name, task in _tasks(features).items() for learner in _LEARNERS]
    rows = [
        {"task": name, **_measure(task, learner, epsilon, test_size, trials, rng)}
        for name, task, learner, epsilon in progress(cases, "learner")
    ]
    notes = [
        "Errors are means over the trials. The bound is e^ε·α + δ, with α the measured training error and "
        "δ = 1e-6. Above ½ it promises no more than guessing does.",
        "No noise is the private learner with its noise removed. The ordinary one also trains longer, unclipped.",
    ]
    parameters = {"test_size": test_size, "features": features, "delta": DEFAULT_DELTA, "trials": trials}
    return Report(parameters, {"errors": rows}, lambda figure: _draw(figure, rows), notes)


def _measure(
    task: LinearTask, learner: str, epsilon: float | None, n: int, trials: int, rng: np.random.Generator
) -> Row:
    errors = []
    for _ in range(trials):
        features, labels = task.sample(n, rng)
        weights = _learn(features, labels, learner, epsilon, rng)
        errors.append((error_rate(weights, features, labels), task.population_error(weights)))
    training, population = np.transpose(errors)
    return {
        "learner": learner,
        "epsilon": epsilon,
        "training_error": training.mean(),
        "population_error": population.mean(),
        "gap_standard_error": (population - training).std(ddof=1) / math.sqrt(trials),
        "bound": None if epsilon is None else math.exp(epsilon) * training.mean() + DEFAULT_DELTA,
    }


def _learn(
    features: Array, labels: Array, learner: str, epsilon: float | None, rng: np.random.Generator
) -> Array:
    half = len(labels) // 2
    if learner == "ordinary":
        return train(features, labels, Schedule(30, half, 30.0), lambda rows: rows.mean(axis=0), rng)
    schedule = Schedule(5, half, 0.5)
    sigma = 0.0 if epsilon is None else schedule.sigma_for(epsilon)
    return train(features, labels, schedule, noisy(Plain(features.shape[1]), sigma, rng), rng)


def _draw(figure: "Figure", rows: list[Row]) -> None:
    tasks = dict.fromkeys(row["task"] for row in rows)
    for axes, task in zip(figure.subplots(1, 2, sharey=True), tasks, strict=True):
        own = [row for row in rows if row["task"] == task]
        private = len(_EPSILONS)
        for column, style in (("training_error", "C0o"), ("population_error", "C1s")):
            errors = [row[column] for row in own]
            axes.plot(errors, style, label=column.replace("_", " "))
            axes.plot(errors[:private], f"{style[:2]}-")
        axes.plot([row["bound"] for row in own[:private]], "k--", label="bound on the population error")
        axes.set_xticks(
            range(len(own)), [*(f"{epsilon:g}" for epsilon in _EPSILONS), "no\nnoise", "ordinary"]
        )
        axes.set(xlabel="ε", title=task, ylim=(-0.02, 0.7))
    figure.axes[0].set_ylabel("error")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
