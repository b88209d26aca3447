"""What a cheat with a good model gets from `checked`, and what it can do to the honest teams beside it."""

from collections import defaultdict

import numpy as np

from trueboard.core.mechanisms import CheckedSpec
from trueboard.core.statistics import verdicts
from trueboard_attacker import strategies
from trueboard_attacker.board import Array
from trueboard_attacker.strategies.reconstruction import worth_of_flips
from trueboard_lab.board import LabBoard
from trueboard_lab.checks import Sizes
from trueboard_lab.duel import duel
from trueboard_lab.field import Entry, Field
from trueboard_lab.report import Row, mean_of, progress

_ATTACKS = ("reconstruct", "climb", "lottery", "frame", "stealth", "stealth, one account")
_GAINS = (0.01, 0.02, 0.03, 0.04, 0.05)


def attack(rng: np.random.Generator, sizes: Sizes, trials: int) -> dict[str, list[Row]]:
    measured = defaultdict(list)
    for _ in progress(range(trials), "Attacking"):
        field = Field(rng, sizes.test, sizes.heldback)
        start = field.good_model()
        bystanders = field.entries(sizes.teams, 1)  # a team with one submission is the easiest to mark
        for name in _ATTACKS:
            strategy, _, one_account = name.partition(",")
            accounts = 1 if one_account else sizes.submissions
            board = LabBoard(CheckedSpec(), field.holdout, sizes.submissions, rng, accounts, len(bystanders))
            board.start, board.doubt = start
            measured[name].append(_attack_among(bystanders, board, strategy, rng))
    rows = [
        {
            "attack": name,
            **{column: mean_of(row[column] for row in own) for column in own[0]},
            "largest_checked_gain": max(row["checked_gain"] for row in own),
        }
        for name, own in measured.items()
    ]
    return {"attacks": rows}


def _attack_among(bystanders: list[Entry], board: LabBoard, name: str, rng: np.random.Generator) -> Row:
    honest = {-1 - each.team: each.evaluation for each in bystanders}
    for account, evaluation in honest.items():
        board.enter(evaluation, account)
    models: list[Array] = []

    def remembering(*_: object) -> Array:
        models.append(strategies.load(name)(board, rng))
        return models[0]

    outcome = duel(board, remembering, rng)
    assert board.start is not None and outcome.error_over_width is not None
    final, account = board.holdout.evaluate(models[0]), board.final_account
    return {
        "live_gain": outcome.board_gain,
        "checked_gain": outcome.checked_gain,
        "marked_at_first_check": outcome.marked,
        "ever_marked": account in board.marked or board.is_marked_at_close(account, final),
        "gain_after_the_checks": board.holdout.evaluate(board.start).test_loss - board.standings[account],
        "certificate_failed": outcome.error_over_width > 1,
        "honest_marked": sum(
            team in board.marked or board.is_marked_at_close(team, own) for team, own in honest.items()
        ),
        "if_compared_with_the_field": _marked_against_the_field(board, bystanders),
    }


def _marked_against_the_field(board: LabBoard, bystanders: list[Entry]) -> int:
    """A rule that the server does not use: take the field's median drop off each entry's, and then test it."""
    live, fold = board.built.rows_behind(0, 0), board.built.folds[0]
    usual = np.median(
        [each.shown.score - board.record(each.submission_id).score for each in board.verdicts[0].values()]
    )
    live_size, fresh_size, count = board.holdout.size(live), board.holdout.size(fold), 0
    for own in (each.evaluation for each in bystanders):
        shifted = round(float(np.clip(own.loss(fold) - usual, 0, 1)) * fresh_size)
        p_value = verdicts.p_value_of_counts(
            round(own.loss(live) * live_size), live_size, shifted, fresh_size
        )
        count += p_value < verdicts.level_for(1)
    return count


def detect(rng: np.random.Generator, sizes: Sizes, trials: int) -> dict[str, list[Row]]:
    """The cheat probes from one account, mends its surest rows up to each gain, and enters from a new account."""
    seen = defaultdict(list)
    for _ in progress(range(trials), "Cheating"):
        field = Field(rng, sizes.test, sizes.heldback)
        key = field.holdout
        board = LabBoard(CheckedSpec(), key, sizes.submissions, rng, others=len(_GAINS))
        start, doubt = board.start, board.doubt = field.good_model()
        order = np.argsort(-worth_of_flips(board, start, doubt, board.remaining, rng))
        is_live = np.isin(order, key.test_rows[board.live_rows])
        gains = np.cumsum(is_live * np.where(start != key.labels, 1, -1)[order]) / board.live_size
        accounts = {-1 - at: gain for at, gain in enumerate(_GAINS) if gains.max() >= gain}
        for account, gain in accounts.items():
            model = start.copy()
            model[order[: 1 + np.argmax(gains >= gain)]] ^= 1
            board.enter(key.evaluate(model), account)
        board.release()
        honest = key.evaluate(start).loss(board.built.folds[0])
        for account, gain in accounts.items():
            seen[gain].append((account in board.marked, honest - board.verdicts[0][account].shown.score))
    rows = [
        {
            "live_gain": gain,
            "cheats_that_reached_it": len(seen[gain]),
            "marked": mean_of(marked for marked, _ in seen[gain]),
            "checked_gain": mean_of(kept for _, kept in seen[gain]),
        }
        for gain in _GAINS
    ]
    return {"detection": rows}
