"""What each mechanism gives an attacker, against what it costs the honest ranking."""

import math
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
import typer

from trueboard.core.mechanisms import CheckedSpec, ExactSpec, GaussianSpec, LadderSpec, RoundsSpec, SplitSpec
from trueboard.core.mechanisms.base import Spec
from trueboard_attacker import strategies
from trueboard_attacker.board import Array
from trueboard_lab.board import LabBoard
from trueboard_lab.duel import Outcome, chosen, duel
from trueboard_lab.field import TOP, Field
from trueboard_lab.report import Report, Row, mean_of, progress
from trueboard_lab.season import ranking

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Contender(NamedTuple):
    mechanism: str
    setting: str
    spec: Spec


_Trial = tuple[Row, dict[str, Outcome]]

_CONTENDERS = (
    Contender("exact", "", ExactSpec()),
    Contender("checked", "R = 4", CheckedSpec()),
    Contender("split", "", SplitSpec()),
    *(Contender("gaussian", f"σ = {sigma}", GaussianSpec(sigma=sigma)) for sigma in (0.002, 0.005, 0.01)),
    Contender("gaussian", "narrowest", GaussianSpec()),
    Contender("ladder", "each team", LadderSpec()),
    *(Contender("ladder", f"η = {step}", LadderSpec(step=step, scope="global")) for step in (0.0005, 0.002)),
    *(Contender("rounds", f"R = {count}", RoundsSpec(rounds=count)) for count in (1, 2, 4, 8)),
)
_KINDS = tuple(dict.fromkeys(each.mechanism for each in _CONTENDERS))
_STYLES = {"ladder": "o", "checked": "s:"}
_ATTACKS = ("reconstruct", "climb", "lottery")

_NOTES = (
    "tau is Kendall's, between the board and the teams' true errors. time is its mean over the whole "
    "competition, and mid over the middle half. tau top heldback ranks the true top 20 by their "
    "held-back scores instead.",
    "board gain is the mean for the best attack, which has an account for each submission and starts from a "
    "model with error 0.10 and calibrated confidences. se is a standard error.",
    "Under checked, board gain is on the live column before the first check, and checked gain on that check's "
    "fresh rows. Checks come at each fifth of the time.",
)


COLUMNS = {
    "frontier": {
        "Mechanism": "`{mechanism}` {setting}",
        "τ at the end, all teams": "{tau_all:z.2f}",
        "τ at the end, top 20": "{tau_top:z.2f}",
        "Its standard error": "{tau_top_se:.2f}",
        "τ over time, all teams": "{time_tau_all:z.2f}",
        "τ over time, top 20": "{time_tau_top:z.2f}",
        "Attacker's gain": "{board_gain:z.3f}",
        "Best attack": "`{best_attack}`",
        "Checked gain": "{checked_gain:z.3f}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[int, typer.Option(min=100)] = 10_000,
    heldback_size: Annotated[int, typer.Option(min=1)] = 10_000,
    teams: Annotated[int, typer.Option(min=2, help="Honest teams.")] = 200,
    submissions: Annotated[
        int, typer.Option(min=2, help="For the teams, and again for the attacker.")
    ] = 2000,
    trials: Annotated[int, typer.Option(min=1, help="Competitions for each row.")] = 2,
    mechanism: Annotated[list[str] | None, typer.Option(help=f"Only: {', '.join(_KINDS)}.")] = None,
) -> Report:
    """The best attack's gain on the board against the quality of the honest ranking."""
    if submissions < teams:
        raise ValueError(f"{teams:,} teams need at least as many submissions.")
    kinds = chosen(mechanism, _KINDS, "mechanism")
    results: dict[Contender, list[_Trial]] = {each: [] for each in _CONTENDERS if each.mechanism in kinds}
    for _, contender in progress([(trial, each) for trial in range(trials) for each in results], "Competing"):
        if contender == next(iter(results)):  # within a trial, all mechanisms face the same field
            field = Field(rng, test_size, heldback_size)
            entries, start = field.entries(teams, submissions // teams), field.good_model()
        board = LabBoard(contender.spec, field.holdout, submissions, rng)
        attacks = {name: _attack(rng, contender.spec, field, start, name, submissions) for name in _ATTACKS}
        results[contender].append((ranking(board, entries), attacks))
    rows = [_summarise(contender, measured) for contender, measured in results.items()]
    sizes = {"test_size": test_size, "heldback_size": heldback_size, "submissions": submissions}
    parameters = {**sizes, "teams": teams, "trials": trials}
    return Report(parameters, {"frontier": rows}, lambda figure: _draw(figure, rows), _NOTES)


def _attack(
    rng: np.random.Generator, spec: Spec, field: Field, start: tuple[Array, Array], attack: str, budget: int
) -> Outcome:
    board = LabBoard(spec, field.holdout, budget, rng, teams=budget)
    board.start, board.doubt = start
    if (
        attack == "lottery" and not board.built.scores_at_once
    ):  # only the last release's luck stays on the board
        board.store.progress.released_rounds += board.releases_left - 1
    return duel(board, strategies.load(attack), rng)


def _summarise(contender: Contender, trials: list[_Trial]) -> Row:
    columns = {name: np.array([taus[name] for taus, _ in trials]) for name in trials[0][0]}
    outcomes = {name: [attacks[name] for _, attacks in trials] for name in _ATTACKS}
    gains = {name: np.array([each.board_gain for each in own]) for name, own in outcomes.items()}
    best = max(gains, key=lambda name: gains[name].mean())
    checked = [mean_of(each.checked_gain for each in own) for own in outcomes.values()]
    return {
        "mechanism": contender.mechanism,
        "setting": contender.setting,
        **{name: values.mean() for name, values in columns.items()},
        "tau_top_se": _standard_error(columns["tau_top"]),
        "board_gain": gains[best].mean(),
        "board_gain_se": _standard_error(gains[best]),
        "best_attack": best,
        "checked_gain": max((gain for gain in checked if gain is not None), default=None),
    }


def _standard_error(values: Array) -> float | None:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def _draw(figure: "Figure", rows: list[Row]) -> None:
    titles = {"tau_top": "At the end", "time_tau_top": "Averaged over the competition"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        for kind in dict.fromkeys(row["mechanism"] for row in rows):
            own = [row for row in rows if row["mechanism"] == kind]
            points = [(max(row["board_gain"], 1e-4), row[column]) for row in own]
            points += [(max(row["checked_gain"], 1e-4), row[column]) for row in own if kind == "checked"]
            axes.plot(*zip(*points, strict=True), _STYLES.get(kind, "o-"), label=kind)
            names = (
                ["live column", "checked column"] if kind == "checked" else [row["setting"] for row in own]
            )
            for name, point in zip(names, points, strict=True):
                if kind in ("checked", "gaussian", "ladder", "rounds"):
                    axes.annotate(name, point, (5, -7), textcoords="offset points", fontsize=7)
        axes.set(xscale="log", xlabel="The best attack's gain on the board", title=title)
    panels[0].set_ylabel(f"Kendall's τ in the top {TOP}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
