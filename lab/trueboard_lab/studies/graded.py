"""A hill climber on a graded holdout: is a gain called real only when it is?"""

from functools import cache
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard import Holdout
from trueboard_lab.report import Report, Row, mean_of, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GAINS = (0.0, 0.08, 0.12)
_ITEMS = 500
_DIFFICULTY = (0.71, 0.65)  # a beta distribution, fitted to 25 published runs on SWE-bench Verified
_REDRAWN = 0.1  # the share of items whose luck one edit changes

COLUMNS = {
    "searches": {
        "True gain": "{true_gain:.2f}",
        "Gain on the live items": "{live_gain:.2f}",
        "On the held-back items": "{gain:.2f} ± {margin:.2f}",
        "Called real": "{called_real:.1%}",
        "The interval covers the truth": "{covers:.1%}",
        "Live score did not hold up": "{dropped:.0%}",
    }
}


def run(
    rng: np.random.Generator,
    trials: Annotated[int, typer.Option(min=1, help="Searches for each true gain.")] = 100,
    steps: Annotated[int, typer.Option(min=1, help="Candidates in each search.")] = 200,
) -> Report:
    """A search on 500 items that pass or fail, with no true gain and with one."""
    rows = []
    for gain in _GAINS:
        found = [_search(gain, steps, rng) for _ in progress(range(trials), f"A gain of {gain}")]
        rows.append({"true_gain": gain, **{name: mean_of(each[name] for each in found) for name in found[0]}})
    return Report({"trials": trials, "steps": steps}, {"searches": rows}, lambda figure: _draw(figure, rows))


def _search(gain: float, steps: int, rng: np.random.Generator) -> Row:
    """Each step edits the best so far. Every candidate after the first is truly better than it by `gain`."""
    chances = rng.beta(*_DIFFICULTY, _ITEMS)
    better = chances + (1 - chances) * gain * sum(_DIFFICULTY) / _DIFFICULTY[1]
    luck = [rng.random(_ITEMS)]
    places: dict[int, int] = {}  # given as items are first graded, so the holdout's own split changes nothing

    @cache
    def passes(step: int) -> list[bool]:
        return list((luck[step] < (better if step else chances)).tolist())

    holdout = Holdout(
        range(_ITEMS), grader=lambda step, item: passes(step)[places.setdefault(item, len(places))]
    )
    scores, best = [float(holdout.score(0))], 0
    for step in range(1, steps + 1):
        luck.append(np.where(rng.random(_ITEMS) < _REDRAWN, rng.random(_ITEMS), luck[best]))
        scores.append(float(holdout.score(step)))
        if scores[step] > scores[best]:
            best = step
    answer = holdout.close(best)
    low, high = answer.gain_interval or (-1, 1)
    return {
        "live_gain": scores[best] - scores[0],
        "gain": answer.gain,
        "margin": (high - low) / 2,
        "called_real": answer.gain_is_real,
        "covers": low <= (gain if best else 0) <= high,
        "dropped": answer.held_up is False,
    }


def _draw(figure: "Figure", rows: list[Row]) -> None:
    axes, truth = figure.subplots(), [row["true_gain"] for row in rows]
    axes.plot(truth, [row["live_gain"] for row in rows], "o", label="on the live items")
    axes.errorbar(
        truth,
        [row["gain"] for row in rows],
        [row["margin"] for row in rows],
        fmt="D",
        label="on the held-back items",
    )
    axes.set(xlabel="true gain", ylabel="measured gain")
    axes.legend()
