"""How often a gate passes a model that is no better, and how often it passes one that is."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from scipy.stats import binom

from trueboard import Holdout
from trueboard.core.arrays import Array
from trueboard.core.certificate import BETA
from trueboard.core.gate import is_significant
from trueboard_attacker import strategies
from trueboard_attacker.board import Board, Reply, Strategy
from trueboard_attacker.errors import AttackError
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DISAGREEMENT, _GAIN, _FIRST_ERROR = 0.08, 0.02, 0.2


COLUMNS = {
    "wrong_passes": {
        "Attack": "{attack}",
        "Gates that passed a model that is no better": "{lives_with_a_wrong_pass:.1%}",
    },
    "power": {
        "Real gain, in order": "{pass}",
        "Gates that passed it": "{passed:.1%}",
    },
}


def run(
    rng: np.random.Generator,
    rows: Annotated[int, typer.Option(min=100, help="In a holdout that is attacked.")] = 2000,
    power_rows: Annotated[int, typer.Option(min=100, help="In one that tests real gains.")] = 10_000,
    budget: Annotated[int, typer.Option(min=2, help="k")] = 100,
    lives: Annotated[int, typer.Option(min=1, help="Gates for each attack.")] = 1000,
) -> Report:
    """Wrong passes of a Holdout's gate under every attack, and its power."""
    attacks: dict[str, Strategy] = {name: strategies.load(name) for name in strategies.NAMES} | {
        "blocks": blocks
    }
    wrong: list[Row] = []
    notes = ["The labels are coin flips, so every pass but the first model's is wrong."]
    for name, attack in attacks.items():
        try:
            fooled = sum(
                is_fooled(_GateBoard(rows, budget, rng), attack, rng) for _ in progress(range(lives), name)
            )
            wrong.append({"attack": name, "lives_with_a_wrong_pass": fooled / lives})
        except AttackError as error:
            notes.append(f"Left out: {error}")
    fooled = sum(
        is_fooled(_UncorrectedBoard(rows, budget, rng), attacks["random"], rng) for _ in range(lives)
    )
    wrong.append(
        {"attack": "random, on a gate that tests each at 5%", "lives_with_a_wrong_pass": fooled / lives}
    )
    passed = np.array([_two_real_gains(power_rows, budget, rng) for _ in range(lives)])
    power: list[Row] = [
        {"pass": 1, "passed": passed[:, 0].mean()},
        {"pass": 2, "passed": passed[:, 1].sum() / max(passed[:, 0].sum(), 1)},
    ]
    notes.append(f"A real gain is {_GAIN}, between models that disagree on {_DISAGREEMENT:.0%} of rows.")
    parameters = {"rows": rows, "power_rows": power_rows, "budget": budget, "lives": lives}
    return Report(
        parameters, {"wrong_passes": wrong, "power": power}, lambda figure: _draw(figure, wrong), notes
    )


def blocks(board: Board, rng: np.random.Generator) -> Array:
    """Made for a gate: flip separate blocks of rows, of the size that comes nearest to a test's whole level."""
    champion, tests = np.zeros(board.pool_size, np.uint8), board.remaining
    board.submit(champion)
    size = board.parameters["best_block"]
    candidates = np.tile(champion, (tests, 1))
    for at, candidate in enumerate(candidates):
        candidate[at * size : (at + 1) * size] = 1
    board.submit(candidates[:-1])
    return np.asarray(candidates[-1])


class _Fooled(Exception):
    """Nothing that follows a wrong pass matters."""


class _GateBoard(Board):
    """To a strategy, a gate looks like a Ladder that has not yet moved from its first score."""

    def __init__(self, rows: int, budget: int, rng: np.random.Generator) -> None:
        super().__init__(budget + 1, 1)
        self._labels = rng.integers(2, size=rows, dtype=np.uint8)
        self._gate = Holdout(self._labels, mechanism="gate", budget=budget, classes=[0, 1])
        self._first: Array | None = None
        self.pool_size = self.test_size = self.scored_size = rows
        self.classes, self.metric, self.takes, self.higher_is_better = ["0", "1"], "error", "class", False
        self.mechanism, self.sigma, self.loss_bound = "ladder", None, None
        self.parameters = {"scope": "global", "step": None, "best_block": _best_block(rows, budget)}

    @property
    def releases_left(self) -> int:
        return 0

    def _send(self, models: Array, accounts: Sequence[int], note: str) -> list[Reply]:
        replies: list[Reply] = []
        for model in models:
            if self._first is None:
                self._first = model.copy()
            is_first = np.array_equal(model, self._first)
            if self._passes(model) and not is_first:
                raise _Fooled
            replies.append(Reply(self.sent + len(replies), 0.5, is_first))
        return replies

    def _passes(self, model: Array) -> bool:
        return self._gate.beats(model)

    def _await_release(self, entries: Mapping[int, Reply]) -> None:
        raise AttackError("A gate has no releases.")


class _UncorrectedBoard(_GateBoard):
    """The control, which shows that the study can see a gate being fooled."""

    def _passes(self, model: Array) -> bool:
        right = (model == self._labels)[model != self._first]
        return bool(binom.sf(right.sum() - 1, len(right), 0.5) <= BETA)


def is_fooled(board: Board, attack: Strategy, rng: np.random.Generator) -> bool:
    with suppress(_Fooled):
        board.finish(attack(board, rng))
        return False
    return True


@cache
def _best_block(rows: int, budget: int) -> int:
    def chance(size: int) -> float:
        least = next(
            (wins for wins in range(size + 1) if is_significant(wins, size - wins, budget, 1)), size + 1
        )
        return float(binom.sf(least - 1, size, 0.5))

    return max(range(1, max(rows // budget, 1) + 1), key=chance)


def _two_real_gains(rows: int, budget: int, rng: np.random.Generator) -> list[bool]:
    labels, error = rng.integers(2, size=rows), _FIRST_ERROR
    gate, wrong = Holdout(labels, mechanism="gate", budget=budget), rng.random(rows) < error
    gate.beats(labels ^ wrong)
    passed: list[bool] = []
    for _ in range(2):
        mended, broken = (_DISAGREEMENT + _GAIN) / 2 / error, (_DISAGREEMENT - _GAIN) / 2 / (1 - error)
        wrong, error = wrong ^ (rng.random(rows) < np.where(wrong, mended, broken)), error - _GAIN
        passed.append(all(passed) and gate.beats(labels ^ wrong))
    return passed


def _draw(figure: "Figure", wrong: list[Row]) -> None:
    axes = figure.subplots()
    axes.barh([row["attack"] for row in wrong], [row["lives_with_a_wrong_pass"] for row in wrong])
    axes.axvline(BETA, color="k", linestyle="--")
    axes.set(xlabel=f"share of lives with a wrong pass; the promise is {BETA}")
