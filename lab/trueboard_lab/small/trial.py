"""One small competition under the default mechanism: honest teams, cheats, and then the final board's figures."""

from collections.abc import Mapping

import numpy as np

from trueboard.core.answer_key import HELDBACK, Evaluation
from trueboard.core.mechanisms import CheckedSpec
from trueboard.core.statistics.intervals import error_bar, summarise
from trueboard.core.statistics.ranks import possible_ranks
from trueboard.core.statistics.versus import compare
from trueboard_attacker.board import Array
from trueboard_lab.board import LabBoard
from trueboard_lab.report import Row
from trueboard_lab.small.tasks import HiddenRows

HONEST_TEAMS = 5
TRIES_OF_A_CHEAT = 50
_PERFECT, _PLANTED, _THIRD, _DECOY = range(HONEST_TEAMS, HONEST_TEAMS + 4)
_HALVINGS = 9


def play(table: HiddenRows, rng: np.random.Generator) -> Row:
    key, board = table.key, LabBoard(CheckedSpec(), table.key, 1000, rng)
    live = board.built.rows_behind(0, 0)
    rows, model = key.rows(live), table.model()
    perfect, others = table.mended(model, rows), np.setdiff1d(np.arange(table.rows), rows)
    models = {team: table.model() for team in range(HONEST_TEAMS)}
    models |= {
        _PERFECT: perfect,
        _PLANTED: table.planted(perfect, rows),
        _THIRD: _a_third_too_low(table, model, live, rng),
    }
    models[_DECOY] = table.mended(model, others)  # beside it, every honest entry seems to drop
    entries = {team: key.evaluate(each) for team, each in models.items()}
    for team, entry in entries.items():
        board.enter(entry, team)
    for team in (_PERFECT, _PLANTED):  # each of a team's tries raises the bar for a mark
        [scores] = board.store.folds[team].values()
        board.store.folds[team] |= {-number: scores for number in range(1, TRIES_OF_A_CHEAT)}
    first = _first_verdicts(board, entries)
    while board.releases_left:
        board.release()
    honest = [entries[team] for team in range(HONEST_TEAMS)]
    last = table.mended(model, key.test_rows)  # a cheat keeps its live score perfect as the live rows grow
    return {
        "checks": board.released,
        "perfect_marked_at_once": first[_PERFECT] is False,
        "perfect_marked": first[_PERFECT] is False or board.is_marked_at_close(_PERFECT, key.evaluate(last)),
        "planted_marked": first[_PLANTED] is False
        or board.is_marked_at_close(_PLANTED, key.evaluate(table.planted(last, key.test_rows))),
        "third_passed": first[_THIRD] is True,
        "honest_passed": np.mean([first[team] is True for team in range(HONEST_TEAMS)]),
        "honest_marked": any(
            team in board.marked or board.is_marked_at_close(team, each) for team, each in enumerate(honest)
        ),
        **_final_figures(honest, table.task.true_loss),
    }


def _first_verdicts(board: LabBoard, entries: Mapping[int, Evaluation]) -> dict[int, bool | None]:
    if not board.releases_left:
        return {team: board.verdict_at_close(team, entry) for team, entry in entries.items()}
    board.release()
    return {team: verdict.held_up for team, verdict in board.verdicts[0].items()}


def _a_third_too_low(table: HiddenRows, model: Array, live: slice, rng: np.random.Generator) -> Array:
    """Mended on the live rows until its distance from a perfect score is two thirds of its own there."""
    key, metric = table.key, table.key.metric
    rows = rng.permutation(key.rows(live))

    def mended(share: float) -> Array:
        is_by_rows = metric.takes in ("class", "scores")
        return (
            table.mended(model, rows[: round(share * len(rows))])
            if is_by_rows
            else table.mended(model, rows, share)
        )

    def distance(predictions: Array) -> float:
        return abs(metric.score(key.evaluate(predictions).loss(live)) - metric.score(0))

    wanted, low, high = distance(model) * 2 / 3, 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if distance(mended(middle)) <= wanted else (middle, high)
    return mended(high)


def _final_figures(honest: list[Evaluation], true_loss: float) -> Row:
    """The models are equally good, so the true difference is 0 and each one's ranks should be all of them."""
    summaries = [summarise(each, HELDBACK) for each in honest[:2]]
    bar, compared = error_bar(summaries[0], honest[0].key.metric), compare(honest[0], honest[1], HELDBACK)
    [ranks] = possible_ranks(summaries, [0])
    return {
        "shown": bar is not None,
        "bar_covers": bar and bar[0] <= true_loss <= bar[1],
        "difference_covers": compared.interval and compared.interval[0] <= 0 <= compared.interval[1],
        "ranks_cover": ranks and ranks == (1, 2),
        "called_different": compared.is_real,
    }
