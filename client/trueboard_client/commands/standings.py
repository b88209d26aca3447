"""The boards as tables. A column that is empty for everyone is left out."""

from collections.abc import Mapping, Sequence
from typing import Any

from trueboard_client.commands.output import cell, interval_in_words, print_table, say
from trueboard_client.models import Check, Competition, FinalStanding, Standing

_VERDICTS = {True: "no drop detected", False: "did not hold up", None: None}


def print_live(standings: Sequence[Standing], competition: Competition) -> None:
    _print(
        {
            "rank": _ranks(standings),
            "team": [each.team for each in standings],
            "": list(map(_label, standings)),
            competition.metric: [each.score for each in standings],
            **_further(standings, competition.metric),
            "held-back interval": [interval_in_words(each.interval) for each in standings],
            "checked": [each.checked_score for each in standings],
            "checked interval": [interval_in_words(each.checked_interval) for each in standings],
            "check": [_VERDICTS[each.held_up] or _is_earlier(each) for each in standings],
            "possible ranks": [_span(each.possible_ranks) for each in standings],
            "entry": [str(each.submission_id) for each in standings],
            "submissions": [each.submissions for each in standings],
        }
    )
    _explain(
        standings, "Possible ranks are approximate, and assume that no team has tuned on its live scores."
    )
    if any(each.held_up is False for each in standings):
        say("A team that did not hold up is ranked by its checked score until the close.")


def print_final(standings: Sequence[FinalStanding]) -> None:
    if not standings:
        return say("No team is ranked.")
    _print(
        {
            "rank": _ranks(standings),
            "team": [each.team for each in standings],
            "": list(map(_label, standings)),
            "held-back score": [each.score for each in standings],
            **_further(standings, next(iter(standings[0].scores), "")),
            "error bar": [interval_in_words(each.error_bar) for each in standings],
            "possible ranks": [_span(each.possible_ranks) for each in standings],
            "live score": [each.live_score for each in standings],
            "move": [each.move and f"{each.move:+d}" for each in standings],
            "check": [_VERDICTS[each.held_up] for each in standings],
            "entry": [str(each.submission_id) for each in standings],
        }
    )
    if any(each.late for each in standings):
        say("\nA late entry has no error bar, since it may have been tuned on the held-back rows.")
    if missing := sum(each.error_bar is None and not (each.baseline or each.late) for each in standings):
        say(f"\n{missing:,} of these have no error bar: it needs stored predictions.")
    return _explain(standings, "Error bars and possible ranks are approximate, at 95%.")


def check_in_words(check: Check) -> str:
    which = "At the close" if check.round is None else f"Check {check.round}"
    seen = (
        f"{which}: submission {check.submission_id} scored {cell(check.live_score)} on the live rows and "
        f"{cell(check.checked_score)} on fresh ones"
    )
    if check.held_up is None:
        return f"{seen}. This metric has no test for a drop."
    if not check.held_up:
        return f"{seen}, a larger drop than chance explains."
    if check.detectable_drop is None:
        return f"{seen}. No drop detected, though these rows are too few to show one."
    return f"{seen}. No drop detected; one of about {check.detectable_drop:.2g} would have been."


def _further(standings: Sequence[Standing | FinalStanding], ranked: str) -> dict[str, list[float | None]]:
    names = dict.fromkeys(name for each in standings for name in each.scores if name != ranked)
    return {f"({name})": [each.scores.get(name) for each in standings] for name in names}


def _print(columns: Mapping[str, Sequence[Any]]) -> None:
    filled = {name: cells for name, cells in columns.items() if any(each is not None for each in cells)}
    print_table(list(filled), zip(*filled.values(), strict=True))


def _explain(standings: Sequence[Standing | FinalStanding], about_ranks: str) -> None:
    if any(each.possible_ranks for each in standings):
        say(f"\n{about_ranks}")
    for standing in standings:
        for check in [each for each in standing.checks if each.held_up is False][:1]:
            say(f"{standing.team}. {check_in_words(check)}")


def _ranks(standings: Sequence[Standing | FinalStanding]) -> list[str]:
    tied = {each.shared_rank for each in standings if each.shared_rank != each.rank}
    return [f"{'=' * (each.shared_rank in tied)}{each.shared_rank or each.rank or ''}" for each in standings]


def _label(standing: Standing | FinalStanding) -> str | None:
    if standing.baseline:
        return "baseline"
    return "late" if isinstance(standing, FinalStanding) and standing.late else None


def _is_earlier(standing: Standing) -> str | None:
    return (
        "of an earlier entry"
        if standing.checked_submission_id not in (None, standing.submission_id)
        else None
    )


def _span(ranks: tuple[int, int] | None) -> str | None:
    return ranks and " to ".join(map(str, dict.fromkeys(ranks)))
