"""The Gaussian margin at a few sizes. These figures are computed, and nothing is simulated."""

from typing import TYPE_CHECKING

import numpy as np

from trueboard.core.mechanisms import GaussianSpec
from trueboard.core.mechanisms.base import Terms
from trueboard_lab.report import Report, Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZES = ((10**4, 10), (10**4, 100), (10**4, 1000), (10**4, 10**4), (10**5, 1000), (10**6, 10**4))
_HELD_BACK_FOR_A_TEST_ROW = 9

COLUMNS = {
    "widths": {
        "Live rows": "{n}",
        "Submissions": "{k}",
        "Noise σ": "{sigma:.4f}",
        "Margin": "{width:.4f}",
        "ε at δ = 1e-6": "{epsilon:.3f}",
    }
}


def run(rng: np.random.Generator) -> Report:
    """The narrowest Gaussian margin, with its noise and ε, at a few sizes."""
    rows: list[Row] = []
    for n, k in _SIZES:
        found = GaussianSpec().build(Terms(n, _HELD_BACK_FOR_A_TEST_ROW * n, k)).guarantee
        rows.append({"n": n, "k": k, "sigma": found.sigma, "width": found.width, "epsilon": found.epsilon})
    notes = [f"There are {_HELD_BACK_FOR_A_TEST_ROW} held-back rows for each live row."]
    return Report({}, {"widths": rows}, lambda figure: _draw(figure, rows), notes)


def _draw(figure: "Figure", rows: list[Row]) -> None:
    axes = figure.subplots()
    axes.barh([f"n = {row['n']:,}, k = {row['k']:,}" for row in rows], [row["width"] for row in rows])
    axes.invert_yaxis()
    axes.set(xlabel="margin")
