"""The published transfer theorems beside our margin, and the error that an attack reaches."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard.core.accounting import epsilon_for
from trueboard.core.certificate import gaussian_width, narrowest_sigma
from trueboard.core.mechanisms import GaussianSpec
from trueboard.core.transfer import published_bounds
from trueboard_attacker.strategies.votes import weighted
from trueboard_lab import iid
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES = {
    "bassily": ("Bassily et al.", "C3s-"),
    "jung": ("Jung et al.", "C1^-"),
    "informal": ("α + ε (no guarantee)", "C7:"),
    "certificate": ("our margin", "C0D-"),
}


COLUMNS = {
    "each_at_its_best_sigma": {
        "Live rows": "{n}",
        "Bassily et al.": "{bassily:.3f}",
        "Informal rule": "{informal:.3f}",
        "Jung et al.": "{jung:.3f}",
        "Our margin": "{certificate:.3f}",
    },
    "all_at_the_certificate_sigma": {
        "Live rows": "{n}",
        "Our σ": "{sigma:.4f}",
        "ε": "{epsilon:.2f}",
        "Bassily et al. at that σ": "{bassily:.3f}",
        "Jung et al. at that σ": "{jung:.3f}",
        "Largest error measured": "{measured_worst:.3f}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[
        int, typer.Option(min=1000, help="The largest n. A 10th, a 100th and a 1,000th are run too.")
    ] = 1_000_000,
    submissions: Annotated[int, typer.Option(min=1, help="k")] = 1000,
    trials: Annotated[int, typer.Option(min=1, help="Attacks at each size.")] = 5,
) -> Report:
    """The published bounds on population error, our margin and the measured error, as n grows."""
    sizes = [test_size // divisor for divisor in (1000, 100, 10, 1)]
    best = [_at_own_sigma(n, submissions) for n in sizes]
    shared = [_at_certificate_sigma(n, submissions, trials, rng) for n in progress(sizes, "transfer")]
    notes = [
        "Each margin covers all k answers at once, at 95% confidence. One of ½ or more says nothing here.",
        "n/a: outside the bound's conditions. Bassily et al. need ε ≤ 1/5, and 600 live rows or more.",
        "The informal rule α + ε, with ε at δ = 1e-6, is not a guarantee.",
        "Measured is the largest |score − population error| under the weighted vote.",
    ]
    return Report(
        {"test_size": test_size, "submissions": submissions, "trials": trials},
        {"each_at_its_best_sigma": best, "all_at_the_certificate_sigma": shared},
        lambda figure: _draw(figure, best, shared, submissions),
        notes,
    )


def _at_own_sigma(n: int, k: int) -> Row:
    row: Row = {"n": n}
    for bound in published_bounds(n, k):
        row |= {bound.name: bound.width, f"{bound.name}_sigma": bound.sigma}
    sigma = narrowest_sigma(n, None, k)
    return row | {"certificate": gaussian_width(sigma, n, None, k), "certificate_sigma": sigma}


def _at_certificate_sigma(n: int, k: int, trials: int, rng: np.random.Generator) -> Row:
    sigma = narrowest_sigma(n, None, k)
    errors = [iid.attack(GaussianSpec(sigma=sigma), weighted, n, k, rng).largest_error for _ in range(trials)]
    return {
        "n": n,
        "sigma": sigma,
        "epsilon": epsilon_for(sigma, n, k),
        **{bound.name: bound.width for bound in published_bounds(n, k, sigma)},
        "certificate": gaussian_width(sigma, n, None, k),
        "measured_mean": np.mean(errors),
        "measured_worst": max(errors),
    }


def _draw(figure: "Figure", best: list[Row], shared: list[Row], k: int) -> None:
    axes = figure.subplots()
    sizes = [row["n"] for row in best]
    for name, (label, style) in _LINES.items():
        axes.loglog(sizes, [row[name] or np.nan for row in best], style, label=label)
    axes.loglog(sizes, [row["measured_worst"] for row in shared], "ko", label="measured at our σ")
    axes.set_ylim(top=max(axes.get_ylim()[1], 0.7))
    axes.axhspan(0.5, axes.get_ylim()[1], color="0.92", zorder=0, label="says nothing")
    axes.set(xlabel="live rows n", ylabel="largest error", title=f"k = {k:,}, each bound at its best σ")
    figure.legend(loc="outside right center", frameon=False)
