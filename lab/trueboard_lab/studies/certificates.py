"""How often the strongest attacks break each margin."""

from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard.core.certificate import BETA, ladder_width
from trueboard.core.mechanisms import CheckedSpec, ExactSpec, GaussianSpec, LadderSpec, RoundsSpec, SplitSpec
from trueboard.core.mechanisms.base import Spec, Terms
from trueboard_attacker import strategies
from trueboard_lab import oracle
from trueboard_lab.board import LabBoard, synthetic_holdout
from trueboard_lab.duel import chosen, duel
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZES = ("200,1800,10", "500,500,40", "2000,2000,100")
_MECHANISMS = ("exact", "split", "gaussian", "ladder", "rounds", "checked")
_ATTACKS = (*(name for name in strategies.NAMES if name != "logloss"), "oracle")
_ONLY_AGAINST_CHECKS = ("stealth", "frame")
_ROUNDS = 4

_NOTES = (
    f"A margin allows a failure rate of {BETA:.0%}. The error is the largest that it covers in a "
    "competition, and each is divided by the margin.",
    "oracle knows every label. ladder is global, with the step that gives the narrowest margin. Under rounds "
    "each release is held to its own margin, which is narrower than the one shown.",
    "Under checked, each entry is held to its own interval, and the checks come after each fifth of the attack. "
    "stealth and frame attack only checked.",
)


COLUMNS = {
    "worst_attack": {
        "Live and fresh rows": "{test_size}",
        "Held back": "{heldback_size}",
        "Budget": "{submissions}",
        "Mechanism": "`{mechanism}`",
        "Margin": "{width:.3f}",
        "Failure rate, all attacks": "{mean_failure_rate:.1%}",
        "Highest for one attack": "{failure_rate:.1%}",
        "Share of the margin used": "{p95_error_over_width:.2f}",
        "By the attack": "`{attack}`",
    },
}


def run(
    rng: np.random.Generator,
    trials: Annotated[
        int, typer.Option(min=1, help="Competitions for each row. The full run has 1,000.")
    ] = 50,
    size: Annotated[
        list[str] | None,
        typer.Option(help="Live and fresh rows, held-back rows and budget, as N,M,K. Repeat for more."),
    ] = None,
    attack: Annotated[list[str] | None, typer.Option(help="Only this attack. Repeat for more.")] = None,
    mechanism: Annotated[list[str] | None, typer.Option(help=f"Only: {', '.join(_MECHANISMS)}.")] = None,
) -> Report:
    """Try to break every margin, also with an attacker that knows every label."""
    attacks, kinds = chosen(attack, _ATTACKS, "attack"), chosen(mechanism, _MECHANISMS, "mechanism")
    settings = [_setting(text) for text in size or _SIZES]
    cases = [(kind, setting) for setting in settings for kind in kinds]
    cases = [(kind, setting) for kind, setting in cases if _width(kind, setting) is not None]
    if not cases:
        raise ValueError("None of these mechanisms has a margin at these sizes.")
    steps = [
        (*case, name)
        for case in cases
        for name in attacks
        if case[0] == "checked" or name not in _ONLY_AGAINST_CHECKS
    ]
    if not steps:
        raise ValueError("stealth and frame attack only checked.")
    rows = [_measure(rng, *step, trials) for step in progress(steps, "Attacking")]
    by_case = groupby(rows, itemgetter("test_size", "heldback_size", "submissions", "mechanism"))
    worst = [_worst(list(own)) for _, own in by_case]
    tables = {"every_attack": rows, "worst_attack": worst}
    return Report({"trials": trials}, tables, lambda figure: _draw(figure, worst), _NOTES)


def _setting(text: str) -> Terms:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != 3 or not all(part.isdecimal() and int(part) for part in parts):
        raise ValueError(f"--size takes three positive whole numbers, such as {_SIZES[0]}, not {text!r}.")
    return Terms(int(parts[0]), int(parts[1]), int(parts[2]))


def _spec(kind: str, setting: Terms) -> Spec:
    if kind == "ladder":
        sizes = setting.test_size, setting.heldback_size, setting.required_budget(kind)
        step = 1 / min(range(2, 200), key=lambda rungs: ladder_width(*sizes, 1 / rungs))
        return LadderSpec(step=step, scope="global")
    specs = ExactSpec(), SplitSpec(), GaussianSpec(), RoundsSpec(rounds=_ROUNDS), CheckedSpec(rounds=_ROUNDS)
    return next(spec for spec in specs if spec.kind == kind)


def _width(kind: str, setting: Terms) -> float | None:
    return _spec(kind, setting).build(setting).guarantee.width


def _measure(rng: np.random.Generator, kind: str, setting: Terms, attack: str, trials: int) -> Row:
    spec, budget = _spec(kind, setting), setting.required_budget(kind)
    teams = max(1, budget // _ROUNDS) if kind in ("rounds", "checked") else 1
    ratios = np.empty(trials)
    for trial in range(trials):
        holdout = synthetic_holdout(rng, setting.test_size, setting.heldback_size)
        strategy = oracle.knowing(holdout.labels) if attack == "oracle" else strategies.load(attack)
        board = LabBoard(spec, holdout, budget, rng, teams)
        if board.fold_size:
            board.check_every = max(1, budget // (_ROUNDS + 1))
        ratios[trial] = duel(board, strategy, rng).error_over_width
    return {
        "test_size": setting.test_size,
        "heldback_size": setting.heldback_size,
        "submissions": budget,
        "mechanism": kind,
        "width": _width(kind, setting),
        "attack": attack,
        "failure_rate": np.mean(ratios > 1),
        "p95_error_over_width": np.quantile(ratios, 0.95),
    }


def _worst(rows: list[Row]) -> Row:
    """The attack with the largest 95th percentile, the highest failure rate of any, and their mean."""
    worst = max(rows, key=lambda row: row["p95_error_over_width"])
    rates = [row["failure_rate"] for row in rows]
    return {**worst, "failure_rate": max(rates), "mean_failure_rate": np.mean(rates)}


def _draw(figure: "Figure", rows: list[Row]) -> None:
    axes = figure.subplots()
    names = [f"{row['mechanism']}\nn = {row['test_size']:,}, k = {row['submissions']:,}" for row in rows]
    axes.bar(range(len(rows)), [row["p95_error_over_width"] for row in rows])
    axes.axhline(1, color="black", linestyle="--")
    axes.set_xticks(range(len(rows)), names, rotation=90, fontsize=8)
    axes.set(
        ylabel="95th percentile of error / margin",
        title="Under a valid margin, the error stays below the line",
    )
