"""How the largest error grows with the number of submissions, and falls with the number of live rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from scipy.special import ndtr

from trueboard.core.arrays import Array
from trueboard.core.certificate import gaussian_width, narrowest_sigma, union_width
from trueboard.core.mechanisms import ExactSpec, GaussianSpec, SplitSpec
from trueboard.core.mechanisms.base import Spec
from trueboard_attacker.board import Board, Strategy
from trueboard_attacker.strategies.votes import majority, vote, weighted
from trueboard_lab import iid
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FACTORS = (0.25, 0.5, 1, 2, 4)


@dataclass(frozen=True)
class Case:
    rate: str
    spec: Callable[[int, int], Spec]
    strategy: Strategy
    theory: Callable[[int, int], float | None]


def _blind(board: Board, rng: np.random.Generator) -> Array:
    """Random models, and a vote that ignores their scores."""
    return vote(board, rng, np.zeros_like)


def _majority_gap(n: int, k: int) -> float:
    """The vote's expected gap, by the normal approximation: its voters are 2 standard deviations ahead."""
    share = ndtr(-2)
    mean_lead = math.exp(-2) / math.sqrt(2 * math.pi) / share
    return float(ndtr(mean_lead * math.sqrt(share * (k - 1) / n))) - 0.5


_CASES = {
    "non-adaptive": Case(
        "O(√(log k / n))", lambda n, k: ExactSpec(), _blind, lambda n, k: union_width(n, None, math.log(k))
    ),
    "majority on exact": Case("Ω(√(k / n))", lambda n, k: ExactSpec(), majority, _majority_gap),
    "split": Case(
        "O(√(k log k / n))",
        lambda n, k: SplitSpec(),
        weighted,
        lambda n, k: union_width(n // k, None, math.log(k)),
    ),
    "gaussian": Case(
        "Õ(k^¼ / √n)",
        lambda n, k: GaussianSpec(sigma=narrowest_sigma(n, None, k)),
        weighted,
        lambda n, k: gaussian_width(narrowest_sigma(n, None, k), n, None, k),
    ),
}


COLUMNS = {
    "exponents": {
        "Case": "{case}",
        "Rate in theory": "{rate}",
        "What varies": "{varied}, from {from} to {to}",
        "Measured exponent": "{exponent:z.2f} ± {standard_error:.2f}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[
        int, typer.Option(min=32, help="n, which runs from a quarter to 4 times this.")
    ] = 32_000,
    submissions: Annotated[int, typer.Option(min=8, help="k, which runs likewise.")] = 800,
    trials: Annotated[int, typer.Option(min=2, help="Competitions at each point.")] = 5,
) -> Report:
    """The largest error over k submissions as k and n vary, with fitted exponents."""
    if test_size < 4 * submissions:
        raise ValueError(
            "split needs a row for each submission: make --test-size 4 times --submissions or more."
        )
    sweeps = {
        "k": [(test_size, int(submissions * factor)) for factor in _FACTORS],
        "n": [(int(test_size * factor), submissions) for factor in _FACTORS],
    }
    points, exponents = [], []
    for name, varied in progress([(name, varied) for name in _CASES for varied in sweeps], "scaling"):
        case, sizes = _CASES[name], sweeps[varied]
        errors = np.array([[_largest_error(case, n, k, rng) for _ in range(trials)] for n, k in sizes])
        rows: list[Row] = [
            {
                "case": name,
                "varied": varied,
                "n": n,
                "k": k,
                "largest_error": mean,
                "theory": case.theory(n, k),
            }
            for (n, k), mean in zip(sizes, errors.mean(axis=1), strict=True)
        ]
        points += rows
        exponents.append({"case": name, "rate": case.rate, "varied": varied, **_fit(rows, varied, errors)})
    notes = [
        "The largest error is max |score − population error| over a competition, averaged over the trials.",
        "Theory is a 95% upper bound, except for the majority vote, where it is the final model's expected gap.",
        "An exponent holds for its range alone: logarithmic factors are part of it.",
    ]
    parameters = {"test_size": test_size, "submissions": submissions, "trials": trials}
    return Report(parameters, {"points": points, "exponents": exponents}, lambda f: _draw(f, points), notes)


def _largest_error(case: Case, n: int, k: int, rng: np.random.Generator) -> float:
    return iid.attack(case.spec(n, k), case.strategy, n, k, rng).largest_error


def _fit(rows: list[Row], varied: str, errors: Array) -> Row:
    """Least squares on log scales. The standard error comes from the spread of the trials at each point."""
    logs = np.log([row[varied] for row in rows])
    weights = (logs - logs.mean()) / (logs.var() * len(logs))
    means = errors.mean(axis=1)
    log_variances = errors.var(axis=1, ddof=1) / errors.shape[1] / means**2
    return {
        "from": rows[0][varied],
        "to": rows[-1][varied],
        "exponent": weights @ np.log(means),
        "standard_error": math.sqrt(weights**2 @ log_variances),
        "theory_exponent": weights @ np.log([row["theory"] for row in rows]),
    }


def _draw(figure: "Figure", points: list[Row]) -> None:
    for axes, varied, fixed in zip(figure.subplots(1, 2, sharey=True), "kn", "nk", strict=True):
        for index, name in enumerate(_CASES):
            rows = [row for row in points if (row["case"], row["varied"]) == (name, varied)]
            sizes = [row[varied] for row in rows]
            label = name if varied == "k" else None
            axes.loglog(sizes, [row["largest_error"] for row in rows], f"C{index}o-", label=label)
            axes.loglog(sizes, [row["theory"] for row in rows], f"C{index}--")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.set(
            xlabel="submissions k" if varied == "k" else "live rows n", title=f"{fixed} = {rows[0][fixed]:,}"
        )
    figure.axes[0].plot([], [], "k--", label="theory")
    figure.axes[0].set_ylabel("largest error")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
