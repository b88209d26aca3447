"""The monitor of Bassily et al.: a private choice of the most overfitted among T independent attacks."""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from scipy.special import softmax

from trueboard.core.accounting import DEFAULT_DELTA, sigma_for
from trueboard.core.arrays import Array
from trueboard.core.mechanisms import ExactSpec, GaussianSpec
from trueboard.core.mechanisms.base import Spec
from trueboard_attacker.strategies.votes import weighted
from trueboard_lab import iid
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


COLUMNS = {
    "gaps": {
        "Mechanism": "`{mechanism}`",
        "Mean gap of the picked model": "{expected_gap:.4f} ± {standard_error:.4f}",
        "Bound": "{bound:.3f}",
        "Within the bound": "{within_bound}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[int, typer.Option(min=1, help="n, in each copy.")] = 2000,
    submissions: Annotated[int, typer.Option(min=1, help="k, in each copy.")] = 1000,
    copies: Annotated[int, typer.Option(min=1, help="T")] = 10,
    epsilon: Annotated[float, typer.Option(help="ε of the gaussian mechanism, at δ = 1e-6.")] = 0.1,
    pick_epsilon: Annotated[float, typer.Option(help="ε′ of the exponential mechanism.")] = 0.05,
    trials: Annotated[int, typer.Option(min=2, help="Runs of the whole monitor.")] = 20,
) -> Report:
    """The expected gap of the query that the monitor picks, against e^(ε+ε′) − 1 + Tδ."""
    if not (1e-3 <= epsilon <= 10 and 0 <= pick_epsilon <= 10):
        raise ValueError("--epsilon must lie from 0.001 to 10, and --pick-epsilon from 0 to 10.")
    bound = math.expm1(epsilon + pick_epsilon) + copies * DEFAULT_DELTA

    def monitor(spec: Spec) -> float:
        gaps = [iid.attack(spec, weighted, test_size, submissions, rng).final_gap for _ in range(copies)]
        return _picked_gap(np.array(gaps), test_size, pick_epsilon)

    specs = {"gaussian": GaussianSpec(sigma=sigma_for(epsilon, test_size, submissions)), "exact": ExactSpec()}
    picked = {
        name: np.array([monitor(spec) for _ in progress(range(trials), name)]) for name, spec in specs.items()
    }
    rows: list[Row] = [
        {
            "mechanism": name,
            "expected_gap": gaps.mean(),
            "standard_error": gaps.std(ddof=1) / math.sqrt(trials),
            "bound": bound,
            "within_bound": gaps.mean() <= bound,
        }
        for name, gaps in picked.items()
    ]
    parameters = {
        "test_size": test_size,
        "submissions": submissions,
        "copies": copies,
        "epsilon": epsilon,
        "pick_epsilon": pick_epsilon,
        "delta": DEFAULT_DELTA,
        "trials": trials,
    }
    notes = [
        "The gap is q(sample) − q(population). The bound holds for every (ε, δ)-private mechanism, so one "
        "that breaks it is not that private. Staying within it proves nothing."
    ]
    return Report(parameters, {"gaps": rows}, lambda figure: _draw(figure, picked, bound), notes)


def _picked_gap(gaps: Array, n: int, pick_epsilon: float) -> float:
    """The mean over the exponential mechanism's choice among each q and 1 − q, which is steadier than a draw."""
    candidates = np.concatenate([gaps, -gaps])
    return float(softmax(n * pick_epsilon / 2 * candidates) @ candidates)


def _draw(figure: "Figure", picked: dict[str, Array], bound: float) -> None:
    axes = figure.subplots()
    for name, gaps in picked.items():
        axes.plot(np.arange(len(gaps)) + 1, gaps, "o", label=f"{name}: mean {gaps.mean():.3f}")
    axes.axhline(bound, color="k", linestyle="--", label=f"bound on the mean: {bound:.3f}")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="run of the monitor", ylabel="expected gap of the picked query")
    figure.legend(loc="outside right center", frameon=False)
