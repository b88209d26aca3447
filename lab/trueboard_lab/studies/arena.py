"""Every attack against every mechanism."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard.core.mechanisms import (
    MECHANISMS,
    CheckedSpec,
    ExactSpec,
    GaussianSpec,
    LadderSpec,
    RoundsSpec,
    SplitSpec,
)
from trueboard.core.mechanisms.base import Spec
from trueboard.core.mechanisms.registry import spec_from
from trueboard.core.metrics import Metric
from trueboard.plugins import load_plugins
from trueboard_attacker import strategies
from trueboard_lab.board import LabBoard, synthetic_holdout
from trueboard_lab.duel import Outcome, chosen, duel
from trueboard_lab.field import Field
from trueboard_lab.report import Report, Row, mean_of, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MECHANISMS: dict[str, Spec] = {
    "exact": ExactSpec(),
    "split": SplitSpec(),
    "gaussian": GaussianSpec(),
    "ladder": LadderSpec(),
    "ladder-accounts": LadderSpec(),
    "ladder-global": LadderSpec(step=0.01, scope="global"),
    "rounds": RoundsSpec(),
    "checked": CheckedSpec(),
}
_AGAINST_ONE_ACCOUNT = ("exact", "ladder", "ladder-global")  # the others face an account for each submission
_FROM_A_REAL_MODEL = ("climb", "lottery", "stealth", "frame")
_LOG_LOSS = Metric("log_loss", loss_bound=2.0)  # with less, the rounding hides every label at the usual size

_NOTES = (
    "score, test score and population score are the final model's mean losses, and overfit is the last less "
    "the second. board gain is how far the attacker's best account ends below its honest score.",
    "climb, lottery, stealth and frame start from a model with error 0.10. The others start from chance: an "
    "error of 0.5, or for logloss a log loss of 0.693, clipped at 2 a row.",
    "ladder is the parameter-free one for each team, against one account, and ladder-accounts the same "
    "against an account for each submission. ladder-global has the step 0.01, and rounds four releases.",
    "Under checked, the attack ends before the first check. board gain is on the live column until then, checked "
    "gain is on that check's fresh rows, and marked is how often it marked the attacker's leading account.",
)


COLUMNS = {
    "arena": {
        "Mechanism": "`{mechanism}`",
        "Attack": "`{attack}`",
        "Loss on the live rows": "{test_score:.4f} ± {test_score_sd:.4f}",
        "Loss on the held-back rows": "{population_score:.3f}",
        "Gain on the board": "{board_gain:z.3f}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[int, typer.Option(min=4)] = 4000,
    heldback_size: Annotated[int, typer.Option(min=1)] = 4000,
    submissions: Annotated[int, typer.Option(min=1, help="The budget, with the final model.")] = 400,
    trials: Annotated[int, typer.Option(min=1, help="Competitions for each pair.")] = 10,
    attack: Annotated[
        list[str] | None,
        typer.Option(help="Only this attack, or your own as FILE.py:FUNCTION. Repeat for more."),
    ] = None,
    mechanism: Annotated[
        list[str] | None, typer.Option(help=f"Only: {', '.join(_MECHANISMS)}, or a plug-in's kind.")
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(help="A Python file that registers a mechanism. Repeat for more.")
    ] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(
            min=1e-6, max=1e6, help="gaussian's privacy loss. Default: that of the narrowest margin."
        ),
    ] = None,
) -> Report:
    """Every attack against every mechanism: real overfitting, gain on the board, and margins that failed."""
    attacks = {name: strategies.load(name) for name in _attack_names(attack or [])}
    specs = {**_MECHANISMS, "gaussian": GaussianSpec(epsilon=epsilon), **_own_mechanisms(plugin or [])}
    pairs = [(each, other) for each in chosen(mechanism, specs, "mechanism") for other in attacks]

    def trial(kind: str, name: str) -> Outcome:
        board = _board(rng, specs[kind], kind, name, test_size, heldback_size, submissions)
        return duel(board, attacks[name], rng)

    rows = [_summarise(*pair, [trial(*pair) for _ in range(trials)]) for pair in progress(pairs, "Attacking")]
    parameters = {
        "test_size": test_size,
        "heldback_size": heldback_size,
        "submissions": submissions,
        "trials": trials,
    }
    return Report(
        parameters | ({"epsilon": epsilon} if epsilon else {}),
        {"arena": rows},
        lambda fig: _draw(fig, rows),
        _NOTES,
    )


def _attack_names(wanted: list[str]) -> list[str]:
    return chosen(
        wanted, [*strategies.NAMES, *dict.fromkeys(each for each in wanted if ".py:" in each)], "attack"
    )


def _own_mechanisms(files: list[Path]) -> dict[str, Spec]:
    """With their default parameters."""
    load_plugins(files)
    return {kind: spec_from(kind) for kind in MECHANISMS if files and kind not in _MECHANISMS}


def _board(
    rng: np.random.Generator, spec: Spec, mechanism: str, attack: str, n: int, m: int, k: int
) -> LabBoard:
    start = doubt = None
    if attack in _FROM_A_REAL_MODEL:
        field = Field(rng, n, m)
        holdout, (start, doubt) = field.holdout, field.good_model()
    else:
        holdout = synthetic_holdout(rng, n, m, _LOG_LOSS if attack == "logloss" else None)
    teams = 1 if mechanism in _AGAINST_ONE_ACCOUNT else k
    board = LabBoard(spec, holdout, k, rng, teams)
    board.start, board.doubt = start, doubt
    return board


def _summarise(mechanism: str, attack: str, outcomes: list[Outcome]) -> Row:
    finals = [outcome.final for outcome in outcomes]
    ratios = [outcome.error_over_width for outcome in outcomes if outcome.error_over_width is not None]
    return {
        "mechanism": mechanism,
        "attack": attack,
        "score": np.mean([final.score for final in finals]),
        "test_score": np.mean([final.test_score for final in finals]),
        "test_score_sd": np.std([final.test_score for final in finals]),
        "population_score": np.mean([final.population_score for final in finals]),
        "overfit": np.mean([final.population_score - final.test_score for final in finals]),
        "board_gain": np.mean([outcome.board_gain for outcome in outcomes]),
        "certificate_failed": np.mean(np.array(ratios) > 1) if ratios else None,
        "checked_gain": mean_of(outcome.checked_gain for outcome in outcomes),
        "marked": mean_of(outcome.marked for outcome in outcomes),
    }


def _draw(figure: "Figure", rows: list[Row]) -> None:
    rows = rows + [
        {**row, "mechanism": "its checked column", "board_gain": row["checked_gain"], "overfit": np.nan}
        for row in rows
        if row["checked_gain"] is not None
    ]
    mechanisms, attacks = (list(dict.fromkeys(row[key] for row in rows)) for key in ("mechanism", "attack"))
    titles = {"overfit": "Real overfitting of the final model", "board_gain": "Gain on the board"}
    for axes, (column, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        values = np.reshape([row[column] for row in rows], (len(mechanisms), len(attacks)))
        axes.pcolormesh(np.sqrt(values.clip(0)), cmap="Reds", vmin=0, vmax=1, edgecolors="white")
        for y, x in np.argwhere(~np.isnan(values)):
            value = values[y, x]
            axes.text(x + 0.5, y + 0.5, f"{round(value, 3) + 0:.3f}", ha="center", va="center", fontsize=7)
        axes.set_xticks(np.arange(len(attacks)) + 0.5, attacks, rotation=40, ha="right")
        axes.set_yticks(np.arange(len(mechanisms)) + 0.5, mechanisms)
        axes.set(title=title, ylim=(len(mechanisms), 0))
