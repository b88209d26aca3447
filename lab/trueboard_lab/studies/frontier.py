"""What each mechanism gives an attacker, against what it costs the honest ranking."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
import typer
from scipy.stats import kendalltau

from trueboard.core.mechanisms import ExactSpec, GaussianSpec, LadderSpec, RoundsSpec, SplitSpec
from trueboard.core.mechanisms.base import Spec
from trueboard_attacker import strategies
from trueboard_attacker.board import Array
from trueboard_lab.board import LabBoard
from trueboard_lab.duel import chosen, duel
from trueboard_lab.field import TOP, Entry, Field
from trueboard_lab.report import Report, Row, progress
from trueboard_lab.trial_rounds import PooledSpec, UnequalSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Contender(NamedTuple):
    mechanism: str
    setting: str
    spec: Spec


_CONTENDERS = (
    Contender("exact", "", ExactSpec()),
    Contender("split", "", SplitSpec()),
    *(Contender("gaussian", f"σ = {sigma}", GaussianSpec(sigma=sigma)) for sigma in (0.002, 0.005, 0.01)),
    Contender("gaussian", "narrowest", GaussianSpec()),
    Contender("ladder", "each team", LadderSpec()),
    *(Contender("ladder", f"η = {step}", LadderSpec(step=step, scope="global")) for step in (0.0005, 0.002)),
    *(Contender("rounds", f"R = {count}", RoundsSpec(rounds=count)) for count in (1, 2, 4, 8)),
    Contender("pooled", "R = 4", PooledSpec()),
    *(Contender("unequal", f"last {share:.0%}", UnequalSpec(last_share=share)) for share in (0.55, 0.7)),
)
_KINDS = tuple(dict.fromkeys(each.mechanism for each in _CONTENDERS))
_ATTACKS = ("reconstruct", "climb", "lottery")
_MID_COMPETITION = np.linspace(0.275, 0.725, 10).tolist()

_NOTES = (
    "tau is Kendall's, between the board and the teams' true errors. mid is its mean over the middle half of "
    "the competition. tau top heldback ranks the true top 20 by their held-back scores instead.",
    "board gain is the mean for the best attack, which has an account for each submission and starts from a "
    "model with error 0.10 and calibrated confidences. se is a standard error.",
    "pooled and unequal are variants of four rounds that exist only in the lab.",
)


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
    results: dict[Contender, list[Row]] = {each: [] for each in _CONTENDERS if each.mechanism in kinds}
    for _, contender in progress([(trial, each) for trial in range(trials) for each in results], "Competing"):
        if contender == next(iter(results)):  # within a trial, all mechanisms face the same field
            field = Field(rng, test_size, heldback_size)
            entries, start = field.entries(teams, submissions // teams), field.good_model()
        board = LabBoard(contender.spec, field.holdout, submissions, rng)
        gains = {name: _gain(rng, contender.spec, field, start, name, submissions) for name in _ATTACKS}
        results[contender].append({**_ranking(board, entries), **gains})
    rows = [_summarise(contender, measured) for contender, measured in results.items()]
    sizes = {"test_size": test_size, "heldback_size": heldback_size, "submissions": submissions}
    parameters = {**sizes, "teams": teams, "trials": trials}
    return Report(parameters, {"frontier": rows}, lambda figure: _draw(figure, rows), _NOTES)


def _gain(
    rng: np.random.Generator, spec: Spec, field: Field, start: tuple[Array, Array], attack: str, budget: int
) -> float:
    board = LabBoard(spec, field.holdout, budget, rng, teams=budget)
    board.start, board.doubt = start
    if attack == "lottery" and board.releases_left:  # only the last release's luck stays on the board
        board.track.progress.released_rounds += board.releases_left - 1
    return duel(board, strategies.load(attack), rng).board_gain


def _ranking(board: LabBoard, entries: list[Entry]) -> Row:
    """Play the honest competition, with evenly spaced releases, and look at the board along the way."""
    releases = [(index + 1) / board.releases_left for index in range(board.releases_left)]
    waiting, latest, taus = entries[::-1], {}, []
    for moment in sorted({*releases, *_MID_COMPETITION, 1.0}):
        while waiting and waiting[-1].time <= moment:
            entry = waiting.pop()
            board.enter(entry.evaluation, entry.team)
            latest[entry.team] = entry
        if moment in releases and latest:
            board.release()
        truth = {team: entry.true_error for team, entry in latest.items()}
        top = {team: truth[team] for team in sorted(truth, key=truth.__getitem__)[:TOP]}
        if moment in _MID_COMPETITION:
            taus.append((_tau(board.standings, truth), _tau(board.standings, top)))
    mid_all, mid_top = np.mean(taus, axis=0)
    return {
        "tau_all": _tau(board.standings, truth),
        "tau_top": _tau(board.standings, top),
        "tau_top_heldback": _tau(
            board.standings, {team: latest[team].evaluation.heldback_loss for team in top}
        ),
        "mid_tau_all": mid_all,
        "mid_tau_top": mid_top,
    }


def _tau(standings: Mapping[int, float], truth: Mapping[int, float]) -> float:
    """Teams with no score tie for last place, and a board that orders nobody gets 0."""
    shown = [standings.get(team, 2.0) for team in truth]
    if len(set(shown)) < 2 or len(set(truth.values())) < 2:
        return 0.0
    return float(kendalltau(shown, list(truth.values())).statistic)


def _summarise(contender: Contender, measured: list[Row]) -> Row:
    columns = {name: np.array([row[name] for row in measured]) for name in measured[0]}
    best = max(_ATTACKS, key=lambda name: columns[name].mean())
    return {
        "mechanism": contender.mechanism,
        "setting": contender.setting,
        **{name: values.mean() for name, values in columns.items() if name not in _ATTACKS},
        "tau_top_se": _standard_error(columns["tau_top"]),
        "board_gain": columns[best].mean(),
        "board_gain_se": _standard_error(columns[best]),
        "best_attack": best,
    }


def _standard_error(values: Array) -> float | None:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def _draw(figure: "Figure", rows: list[Row]) -> None:
    titles = {"tau_top": "At the end", "mid_tau_top": "In mid-competition"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        for kind in dict.fromkeys(row["mechanism"] for row in rows):
            own = [row for row in rows if row["mechanism"] == kind]
            points = [(max(row["board_gain"], 1e-4), row[column]) for row in own]
            axes.plot(*zip(*points, strict=True), "o" if kind == "ladder" else "o-", label=kind)
            for row, point in zip(own, points, strict=True):
                if kind in ("gaussian", "ladder", "rounds"):
                    axes.annotate(row["setting"], point, (5, -7), textcoords="offset points", fontsize=7)
        axes.set(xscale="log", xlabel="The best attack's gain on the board", title=title)
    panels[0].set_ylabel(f"Kendall's τ in the top {TOP}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
