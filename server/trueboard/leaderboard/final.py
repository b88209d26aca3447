"""The final board, ranked on the held-back set once the competition has closed."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import HELDBACK
from trueboard.core.lines import finals
from trueboard.core.statistics.intervals import error_bar
from trueboard.errors import Conflict
from trueboard.leaderboard import breakdown, live, paired
from trueboard.leaderboard.checks import closing_check
from trueboard.leaderboard.ranking import Place, page_of, places
from trueboard.leaderboard.schemas import ABOUT_A_LINE, FinalStanding, Standing
from trueboard.schemas import Page, Window
from trueboard.storage.lines import CHOICES, IS_ITS_LINE
from trueboard.storage.lines import lines as stored_lines
from trueboard.storage.tables import submissions

_CANDIDATES = (
    select(*(stored_lines.c[name] for name in ("team", "entry", "link", "note", "baseline")), *CHOICES)
    .add_columns(*(submissions.c[name] for name in ("id", "line_id", "late", "unanswered")))
    .add_columns(submissions.c.population_score, submissions.c.unclipped_population_score)
    .join_from(stored_lines, submissions, IS_ITS_LINE)
    .where(~stored_lines.c.disqualified, submissions.c.id.in_(CHOICES))
)


def board(
    backend: Backend, competition: Competition, window: Window, task: str | None = None
) -> Page[FinalStanding]:
    page = page_of(in_order(backend, competition, task), window)
    return Page(items=with_statistics(backend, competition, page.items), next=page.next)


def in_order(backend: Backend, competition: Competition, task: str | None) -> Sequence[FinalStanding]:
    return breakdown.in_task_order(backend, competition, HELDBACK, standings(backend, competition), task)


def standings(backend: Backend, competition: Competition) -> Sequence[FinalStanding]:
    """Every line, without the figures that need predictions. They are shared, so do not change them."""
    if not competition.is_closed:
        raise Conflict("The final board appears when the competition closes.", "competition_open")
    found: Sequence[FinalStanding] = backend.boards.get(
        f"final/{competition.ledger.version}", lambda: _rank(backend, competition)
    )
    return found


def _finals_by_line(backend: Backend, competition: Competition) -> dict[int, list[Row[Any]]]:
    def load() -> dict[int, list[Row[Any]]]:
        found: dict[int, list[Row[Any]]] = {}
        with backend.database.read() as connection:
            for row in connection.execute(_CANDIDATES.where(stored_lines.c.competition_id == competition.id)):
                if row.id in finals(row):
                    found.setdefault(row.line_id, []).append(row)
        return found

    by_line: dict[int, list[Row[Any]]] = backend.boards.get(f"finals/{competition.ledger.version}", load)
    return by_line


def _rank(backend: Backend, competition: Competition) -> list[FinalStanding]:
    terms, was = (
        competition.rules.mechanism.terms,
        {each.line_id: each for each in live.standings(backend, competition)},
    )

    def order(row: Row[Any]) -> tuple[float, bool, int]:
        return terms.metric.rank_key(terms.rounded(row.population_score)), not row.baseline, row.id

    best = sorted((min(own, key=order) for own in _finals_by_line(backend, competition).values()), key=order)
    ranks = places([None if row.baseline else order(row)[0] for row in best])
    return [
        _standing(competition, row, place, was.get(row.line_id))
        for row, place in zip(best, ranks, strict=True)
    ]


def _standing(
    competition: Competition, row: Row[Any], place: Place, before: Standing | None
) -> FinalStanding:
    rounded, unclipped = competition.rules.mechanism.terms.rounded, row.unclipped_population_score
    return FinalStanding(
        **place._asdict(),
        **{name: getattr(row, name) for name in ABOUT_A_LINE},
        line_id=row.line_id,
        score=rounded(row.population_score),
        unclipped_score=None if unclipped is None else rounded(unclipped),
        submission_id=row.id,
        late=row.late,
        live_rank=before.rank if before else None,
        live_score=before.score if before else None,
        move=before.rank - place.rank if before and before.rank and place.rank else None,
        live_submission_id=before.submission_id if before else None,
        marked=before is not None and before.marked,
        checks=before.checks if before else [],
    )


def _tested(line: FinalStanding, own: Sequence[Row[Any]]) -> set[int]:
    return {line.live_submission_id or line.submission_id, *(each.id for each in own)}


def tested_at_close(backend: Backend, competition: Competition) -> set[int]:
    """Each line's finals, and its entry on the live board."""
    if not competition.is_closed:
        return set()
    own = _finals_by_line(backend, competition)
    return {each for line in standings(backend, competition) for each in _tested(line, own[line.line_id])}


def with_verdicts(
    backend: Backend, competition: Competition, lines: Sequence[FinalStanding]
) -> list[FinalStanding]:
    """Copies of these lines with what the close found of each final, and of the entry on the live board."""
    own, completed, teams = _finals_by_line(backend, competition), {}, {each.team for each in lines}
    at_fault = set()
    for line in (each for each in standings(backend, competition) if each.team in teams):
        tested = sorted(_tested(line, own[line.line_id]))
        closing = [check for each in tested if (check := closing_check(backend, competition, each))]
        checks = [*line.checks, *closing]
        of_entry = [None, *(each.held_up for each in checks if each.submission_id == line.submission_id)]
        held_up = False if False in of_entry else of_entry[-1]
        completed[line.line_id] = line.model_copy(update={"checks": checks, "held_up": held_up})
        # An honest final from before does not clear a team that was caught.
        if line.marked or held_up is False or any(each.held_up is False for each in closing):
            at_fault.add(line.team)
    for line in completed.values():
        line.marked = line.team in at_fault
    return [completed[each.line_id] for each in lines]


def with_statistics(
    backend: Backend, competition: Competition, lines: Sequence[FinalStanding]
) -> list[FinalStanding]:
    """The same with their error bars, their possible ranks and their further scores."""
    lines, terms = with_verdicts(backend, competition, lines), competition.rules.mechanism.terms
    breakdown.add_scores(backend, competition, HELDBACK, lines)
    if why := competition.rules.mechanism.why_no_final_interval:
        for line in lines:
            line.why_no_interval = why
        return lines
    # A late entry may have been tuned on these very rows, so they say nothing sure of where it belongs.
    ranked = [each for each in standings(backend, competition) if not each.baseline]
    on_time, wanted = (
        [each.submission_id for each in ranked if not each.late],
        [each for each in lines if not each.late],
    )
    paired.add_possible_ranks(backend, competition, HELDBACK, on_time, len(ranked) - len(on_time), wanted)
    summaries = paired.summaries(backend, competition, HELDBACK, [each.submission_id for each in wanted])
    for line in wanted:
        if (summary := summaries.get(line.submission_id)) and (bar := error_bar(summary, terms.metric)):
            ends = terms.metric.interval(bar)
            line.error_bar = terms.digits.outward(ends, line.score) if terms.digits else ends
    return lines


def lines_of(backend: Backend, competition: Competition, team_name: str) -> list[FinalStanding]:
    """A team's lines on the final board, with their verdicts. It has none before the close."""
    ranked = standings(backend, competition) if competition.is_closed else []
    lines = [each for each in ranked if each.team == team_name]
    return with_verdicts(backend, competition, lines) if lines else []
