"""Small mechanisms that claim to be 1-DP, each run many times on two neighbouring databases."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from scipy.special import betaincinv

from trueboard.core.arrays import Array
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Specimen = Callable[[Array, int, np.random.Generator], Array]
"""Gives one row of output for each of many runs on a database."""

_DATABASE = np.array([0, 1, 1, 0, 1, 0, 0, 1, 0, 1])
_NEIGHBOUR = np.array([1, 1, 1, 0, 1, 0, 0, 1, 0, 1])
_N = len(_DATABASE)
_CLAIM = 1.0
_FALSE_ALARM = 1e-6


def _fixed_key(bits: Array, runs: int, rng: np.random.Generator) -> Array:
    """An ideal block cipher: one secret permutation of all 10-bit blocks, the same in every run."""
    key = np.random.default_rng(0).permutation(2**_N)
    return np.full((runs, 1), key[bits @ 2 ** np.arange(_N)])


def _laplace_mean(bits: Array, runs: int, rng: np.random.Generator, epsilon: float) -> Array:
    return rng.laplace(bits.mean(), 1 / (_N * epsilon), (runs, 1))


# Each with its true ε.
_SPECIMENS: dict[str, tuple[float, Specimen]] = {
    "one-time pad": (0.0, lambda bits, runs, rng: bits ^ rng.integers(2, size=(runs, _N))),
    "encryption with a fixed key": (math.inf, _fixed_key),
    "Laplace mean averaged with the true mean": (
        2.0,
        lambda bits, runs, rng: (_laplace_mean(bits, runs, rng, 1) + bits.mean()) / 2,
    ),
    "½-DP mean": (0.5, lambda bits, runs, rng: _laplace_mean(bits, runs, rng, 0.5)),
    "two half sums with Laplace(2)": (
        0.5,
        lambda bits, runs, rng: rng.laplace(bits.reshape(2, -1).sum(axis=1), 2, (runs, 2)),
    ),
    "mean with uniform noise": (
        math.inf,
        lambda bits, runs, rng: bits.mean() + rng.uniform(-1, 1, (runs, 1)),
    ),
}


COLUMNS = {
    "claims": {
        "Mechanism": "{specimen}",
        "True ε": "{true_epsilon}",
        "Measured lower bound on ε": "{lower_bound:.2f}",
        "The claim": "{verdict}",
    },
}


def run(
    rng: np.random.Generator,
    runs: Annotated[
        int, typer.Option(min=100, help="Runs on each database, in each of two stages.")
    ] = 500_000,
) -> Report:
    """Test the claim "1-DP" for six small mechanisms, and show what (0, δ)-DP permits."""
    claims: list[Row] = []
    for name, (epsilon, specimen) in progress(_SPECIMENS.items(), "specimens"):
        bound = _least_epsilon(specimen, runs, rng)
        verdict = "refuted" if bound > _CLAIM else "not refuted"
        claims.append(
            {"specimen": name, "true_epsilon": _shown(epsilon), "lower_bound": bound, "verdict": verdict}
        )
    leaks = [_leak(delta, runs, rng) for delta in (0.001, 0.01, 0.05, 1 / _N)]
    notes = [
        f"Each lower bound on ε is wrong with probability at most {_FALSE_ALARM:g}.",
        "An audit can refute a claim and never prove one.",
        "The second table's mechanism publishes a random person's name and bit with probability nδ, and is "
        "(0, δ)-DP. Measured δ is how much likelier the telling output is on one database than on the other.",
    ]
    return Report(
        {"bits": _N, "claim": _CLAIM, "runs": runs},
        {"claims": claims, "publishing_a_bit": leaks},
        lambda figure: _draw(figure, claims, leaks),
        notes,
    )


def _least_epsilon(specimen: Specimen, runs: int, rng: np.random.Generator) -> float:
    """Choose the most telling set of outputs on one stage of runs, and measure it on a fresh one."""
    outputs = np.array([[specimen(bits, runs, rng) for bits in (_DATABASE, _NEIGHBOUR)] for _ in range(2)])
    search, fresh = _cell_counts(outputs)
    candidates = []
    for sides in ([0, 1], [1, 0]):
        more, fewer = search[sides]
        cells = np.argsort((fewer + 1) / (more + 1))
        found = _log_ratio(more[cells].cumsum(), fewer[cells].cumsum(), runs)
        candidates.append((found.max(), sides, cells[: found.argmax() + 1]))
    _, sides, cells = max(candidates, key=lambda candidate: candidate[0])
    more, fewer = fresh[sides][:, cells].sum(axis=1)
    return max(float(_log_ratio(more, fewer, runs)), 0.0)


def _cell_counts(outputs: Array) -> Array:
    """Counts by stage, database and cell. The cells are cut at quantiles of the first stage alone."""
    cells, cell_count = np.zeros(outputs.shape[:3], np.int64), 1
    bins = 64 if outputs.shape[3] == 1 else 8  # too many cells would each be too sparse to rank
    for column in np.moveaxis(outputs, 3, 0):
        edges = np.unique(np.quantile(column[0], np.arange(1, bins) / bins, method="lower"))
        edges = edges[edges < column[0].max()]
        cells = cells * (len(edges) + 1) + np.searchsorted(edges, column)
        cell_count *= len(edges) + 1
    return np.array([[np.bincount(side, minlength=cell_count) for side in stage] for stage in cells])


def _log_ratio(more: Array, fewer: Array, runs: int) -> Array:
    """A lower confidence bound on the log ratio of two probabilities, from Clopper–Pearson limits."""
    low = np.where(more > 0, betaincinv(more, runs - more + 1, _FALSE_ALARM / 2), 1e-300)
    high = np.where(fewer < runs, betaincinv(fewer + 1, runs - fewer, 1 - _FALSE_ALARM / 2), 1.0)
    return np.asarray(np.log(low / high))


def _publish(bits: Array, delta: float, runs: int, rng: np.random.Generator) -> Array:
    """2 · person + bit with probability nδ, and otherwise −1."""
    people = rng.integers(_N, size=runs)
    return np.where(rng.random(runs) < _N * delta, 2 * people + bits[people], -1)


def _leak(delta: float, runs: int, rng: np.random.Generator) -> Row:
    here, there = (_publish(bits, delta, runs, rng) for bits in (_DATABASE, _NEIGHBOUR))
    telling = _NEIGHBOUR[0]  # "person 0 has a 1": no other output is likelier on the neighbour
    return {
        "delta": delta,
        "measured_delta": np.mean(there == telling) - np.mean(here == telling),
        "n_delta": _N * delta,
        "published": np.mean(here >= 0),
    }


def _shown(epsilon: float) -> float | str:
    return epsilon if math.isfinite(epsilon) else "infinite"


def _draw(figure: "Figure", claims: list[Row], leaks: list[Row]) -> None:
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    colours = ["C3" if row["verdict"] == "refuted" else "C0" for row in claims]
    bars = left.barh(
        [row["specimen"] for row in claims], [row["lower_bound"] for row in claims], color=colours
    )
    left.bar_label(bars, fmt="%.2f", padding=2, fontsize="small")
    left.axvline(_CLAIM, color="k", linestyle="--", label="claim")
    left.set(xlabel="lower bound on ε", xscale="symlog", xlim=(0, 40), title="Red: the claim is refuted")
    left.set_xticks([0, 1, 2, 5, 10], ["0", "1", "2", "5", "10"])
    left.invert_yaxis()
    left.legend(frameon=False, loc="upper right")
    deltas = [row["delta"] for row in leaks]
    right.loglog(deltas, [row["n_delta"] for row in leaks], "k--", label="nδ")
    right.loglog(deltas, [row["published"] or np.nan for row in leaks], "C0o", label="measured")
    right.set(xlabel="δ", ylabel="chance that a bit is published", title="(0, δ)-DP")
    right.legend(frameon=False)
