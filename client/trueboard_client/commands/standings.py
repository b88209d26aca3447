"""The boards as tables. A column that is empty for everyone is left out."""

from collections.abc import Mapping, Sequence
from typing import Any

from trueboard_client.commands.output import cell, interval_in_words, print_table, say
from trueboard_client.models import Check, Competition, FinalStanding, Standing
from trueboard_client.verdicts import MEANINGS, VERDICTS, verdict_of


def print_live(standings: Sequence[Standing], competition: Competition) -> None:
    _print(
        {
            "rank": _ranks(standings),
            **_who(standings),
            competition.metric: [each.score for each in standings],
            **_further(standings, competition.metric),
            "held-back interval": [interval_in_words(each.interval) for each in standings],
            "checked": [each.checked_score for each in standings],
            "checked interval": [interval_in_words(each.checked_interval) for each in standings],
            "check": list(map(_latest_verdict, standings)),
            "possible ranks": [_span(each.possible_ranks) for each in standings],
            "submission": [str(each.submission_id) for each in standings],
            "sent": [each.submissions for each in standings],
            **_remarks(standings),
        },
        competition,
    )
    _explain(standings, "Possible ranks assume that no team has tuned on its live scores.")
    if why := standings[0].why_no_interval:
        say(f"\nThere are no possible ranks: {why}.")
    if any(each.marked for each in standings):
        is_left = (
            competition.status == "open" and competition.released_rounds != competition.mechanism["rounds"]
        )
        until = " until a check has tested its newer work" * is_left
        say(f"A team with an entry that did not hold up has no live rank{until}.")


def print_final(standings: Sequence[FinalStanding], competition: Competition) -> None:
    if not standings:
        return say("No team is ranked.")
    _print(
        {
            "rank": _ranks(standings),
            **_who(standings),
            "held-back score" if competition.heldback_size else "practice score": [
                each.score for each in standings
            ],
            **_further(standings, next(iter(standings[0].scores), "")),
            "error bar": [interval_in_words(each.error_bar) for each in standings],
            "possible ranks": [_span(each.possible_ranks) for each in standings],
            "live score": [each.live_score for each in standings],
            "move": [each.move and f"{each.move:+d}" for each in standings],
            "check": list(map(verdict_of, standings)),
            "submission": [str(each.submission_id) for each in standings],
            **_remarks(standings),
        },
        competition,
    )
    if any(each.late for each in standings):
        say("\nA late entry has no error bar, since it may have been tuned on the held-back rows.")
    if missing := sum(each.error_bar is None and not (each.baseline or each.late) for each in standings):
        why = (
            "it could give away the unpublished features"
            if competition.models
            else "it needs stored predictions"
        )
        why = next(filter(None, (each.why_no_interval for each in standings)), why)
        say(f"\n{missing:,} of these have no error bar: {why}.")
    return _explain(standings, "Error bars and possible ranks say what the rows cannot rule out, at 95%.")


def check_in_words(check: Check) -> str:
    which = "At the close" if check.round is None else f"Check {check.round}"
    seen = (
        f"{which}: submission {check.submission_id} scored {cell(check.live_score)} on the live rows and "
        f"{cell(check.checked_score)} on {'held-back' if check.round is None else 'fresh'} ones"
    )
    return f"{seen}: {VERDICTS[check.held_up]}. {MEANINGS[check.held_up]}"


def _who(standings: Sequence[Standing | FinalStanding]) -> dict[str, Sequence[Any]]:
    return {
        "team": [each.team for each in standings],
        "entry": [each.entry for each in standings],
        "": list(map(_label, standings)),
    }


def _remarks(standings: Sequence[Standing | FinalStanding]) -> dict[str, Sequence[Any]]:
    return {
        name: [getattr(each, name) or None for each in standings] for name in ("unanswered", "link", "note")
    }


def _further(standings: Sequence[Standing | FinalStanding], ranked: str) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for name in dict.fromkeys(name for each in standings for name in each.scores if name != ranked):
        columns[f"({name})"] = [each.scores.get(name) for each in standings]
        tasks = (each.tasks.get(name) for each in standings)
        columns[f"({name}: ranks)"] = [_span(each.possible_ranks) if each else None for each in tasks]
    return columns


def _print(columns: Mapping[str, Sequence[Any]], competition: Competition) -> None:
    filled = {name: cells for name, cells in columns.items() if any(each is not None for each in cells)}
    print_table(list(filled), zip(*filled.values(), strict=True), competition.digits)


def _explain(standings: Sequence[Standing | FinalStanding], about_ranks: str) -> None:
    if any(each.possible_ranks for each in standings):
        say(f"\n{about_ranks}")
    for standing in standings:
        for check in [each for each in standing.checks if standing.marked and each.held_up is False][-1:]:
            say(f"{standing.team}. {check_in_words(check)}")


def _ranks(standings: Sequence[Standing | FinalStanding]) -> list[str]:
    return [f"{'=' * each.tied}{each.rank or ''}" for each in standings]


def _label(standing: Standing | FinalStanding) -> str | None:
    if standing.baseline:
        return "baseline"
    return "late" if isinstance(standing, FinalStanding) and standing.late else None


def _latest_verdict(standing: Standing) -> str | None:
    if standing.marked and standing.held_up is not False:
        return "another entry did not hold up"
    for check in standing.checks[-1:]:
        is_another = check.submission_id != standing.submission_id
        return VERDICTS[check.held_up] + f" (submission {check.submission_id})" * is_another
    return None


def _span(ranks: tuple[int, int] | None) -> str | None:
    return ranks and " to ".join(map(str, dict.fromkeys(ranks)))
