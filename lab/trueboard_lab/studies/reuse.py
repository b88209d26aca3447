"""The experiment of Dwork, Feldman, Hardt, Pitassi, Reingold and Roth (2015): choosing among features of pure noise.

Features and labels are fair coins, so a feature's correlation with the label is twice its accuracy less one, and
every question is a model's accuracy. Every model's true accuracy is one half.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard.core.answer_key import AnswerKey, Evaluation, Packed
from trueboard.core.arrays import Array
from trueboard.core.board import Board
from trueboard.core.mechanisms import MECHANISMS
from trueboard.core.mechanisms.base import Terms
from trueboard.core.metrics import Metric
from trueboard.core.store import Measured
from trueboard_lab.board import seeded_sampler
from trueboard_lab.memory import MemoryStore
from trueboard_lab.report import Report, Row, mean_of, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KINDS = ("exact", "checked", "rounds", "gaussian", "ladder", "split")
_SHARES = (0.002, 0.01, 0.025, 0.05)  # of the features, in each of the four models


COLUMNS = {
    "largest_model": {
        "Holdout": "`{holdout}`",
        "Reported accuracy": "{reported:.3f}",
        "On fresh rows": "{checked:.3f}",
        "Did not hold up": "{marked:.0%}",
        "True accuracy": "{true:.3f}",
    },
}


def run(
    rng: np.random.Generator,
    rows: Annotated[int, typer.Option(min=1000, max=50_000, help="In each of the three sets.")] = 10_000,
    features: Annotated[int, typer.Option(min=500, max=20_000, help="Of pure noise.")] = 10_000,
    trials: Annotated[int, typer.Option(min=1, help="Runs, each with new data.")] = 10,
) -> Report:
    """Select noise features with a reused holdout, under each mechanism and under Thresholdout."""
    found: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for _ in progress(range(trials), "trials"):
        for name, size, figures in _trial(rng, rows, features):
            found[name, size].append(figures)
    table: list[Row] = [
        {
            "holdout": name,
            "most_features": size,
            **{each: mean_of(run[each] for run in runs) for each in runs[0]},
        }
        for (name, size), runs in found.items()
    ]
    notes = [
        "exact is a plain holdout. True accuracy is measured on held-back rows, and its expectation is 0.5.",
        "rounds gives no score between checks, so its features are chosen on the training set alone.",
    ]
    parameters = {"rows": rows, "features": features, "trials": trials}
    largest = [row for row in table if row["most_features"] == table[-1]["most_features"]]
    tables = {"accuracy": table, "largest_model": largest}
    return Report(parameters, tables, lambda figure: _draw(figure, table), notes)


def thresholdout(training: float, holdout: float, rows: int, rng: np.random.Generator) -> float:
    """The training value, unless the holdout clearly disagrees. This is the form with Gaussian noise and no budget."""
    threshold, noise = 4 / math.sqrt(rows), 1 / math.sqrt(rows)
    if abs(training - holdout) < threshold + rng.normal(0, noise):
        return training
    return holdout + rng.normal(0, noise)


class _Data:
    """Each feature is a row of packed bits, turned so that it agrees with the label on the training set."""

    def __init__(self, rng: np.random.Generator, rows: int, features: int) -> None:
        self.rows = rows
        labels = rng.integers(2, size=3 * rows, dtype=np.uint8)
        self._training = AnswerKey(Metric(), labels, np.arange(2 * rows, 3 * rows))
        self.key = AnswerKey(Metric(), labels[: 2 * rows], np.arange(rows))
        bits = rng.integers(256, size=(features, (3 * rows + 7) // 8), dtype=np.uint8)
        leads = np.array([0.5 - self.training_error(each) for each in bits])
        bits[leads < 0] ^= 0xFF
        self.least_lead = 0.5 / math.sqrt(rows)  # a correlation of 1/√n
        self.promising = bits[np.argsort(-abs(leads))[: np.count_nonzero(abs(leads) > self.least_lead)]]

    def training_error(self, bits: Array) -> float:
        return self._training.evaluate(Packed(bits)).test_loss

    def evaluate(self, bits: Array) -> Evaluation:
        return self.key.evaluate(Packed(bits[: (2 * self.rows + 7) // 8]))


def _trial(rng: np.random.Generator, rows: int, features: int) -> Iterator[tuple[str, int, Row]]:
    data, sizes = _Data(rng, rows, features), [round(share * features) for share in _SHARES]
    terms = Terms(rows, rows, len(data.promising) + len(sizes), is_solo=True)
    for kind in _KINDS:
        board = Board[Measured](
            MECHANISMS[kind].model_validate({}).build(terms), MemoryStore(), seeded_sampler(rng)
        )

        def ask(bits: Array, board: Board[Measured] = board) -> float | None:
            model = data.evaluate(bits)
            return board.submit(1, [Measured(model.digest, model)])[0].score

        for size, model, figures in _analyse(data, ask, sizes):
            yield kind, size, figures | _check(board, model)

    def ask_thresholdout(bits: Array) -> float:
        correlations = (1 - 2 * error for error in (data.training_error(bits), data.evaluate(bits).test_loss))
        return (1 - thresholdout(next(correlations), next(correlations), rows, rng)) / 2

    for size, _, figures in _analyse(data, ask_thresholdout, sizes):
        yield "thresholdout", size, figures | {"checked": None, "marked": None}


def _analyse(
    data: _Data, ask: Callable[[Array], float | None], sizes: list[int]
) -> Iterator[tuple[int, Evaluation, Row]]:
    """Keep the features that the holdout confirms, and let the strongest of them vote."""
    errors = [ask(each) for each in data.promising]
    kept = data.promising[[error is None or 0.5 - error > data.least_lead for error in errors]]
    for size in sizes:
        voters = kept[:size] if len(kept) else data.promising[:1]
        model = np.packbits(2 * np.unpackbits(voters, axis=1).sum(axis=0, dtype=np.int32) > len(voters))
        error, evaluation = ask(model), data.evaluate(model)
        reported = None if error is None else 1 - error
        yield size, evaluation, {"reported": reported, "true": 1 - evaluation.heldback_loss}


def _check(board: Board[Measured], model: Evaluation) -> Row:
    if not board.checks_left:
        return {"checked": None, "marked": None}
    verdict = board.check_chosen(1, Measured(model.digest, model))
    marked = verdict.held_up is False if board.mechanism.has_checks else None
    return {"checked": 1 - verdict.shown.score, "marked": marked}


def _draw(figure: "Figure", table: list[Row]) -> None:
    reported, true = figure.subplots(1, 2, sharey=True)
    for at, name in enumerate(dict.fromkeys(row["holdout"] for row in table)):
        own = [row for row in table if row["holdout"] == name]
        sizes = [row["most_features"] for row in own]
        for axes, column, style, label in (
            (reported, "reported", "o-", name),
            (reported, "checked", "s--", f"{name}, on fresh rows"),
            (true, "true", "o-", None),
        ):
            if own[0][column] is not None:
                axes.plot(sizes, [row[column] for row in own], style, color=f"C{at}", label=label)
    reported.set(title="reported", xlabel="features in the model, at most", ylabel="accuracy")
    true.set(title="true", xlabel="features in the model, at most")
    figure.legend(loc="outside right center", frameon=False)
