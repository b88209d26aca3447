"""The final board, ranked on the held-back set once the competition has closed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, case, func, select, union_all

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import HELDBACK
from trueboard.core.statistics import drops, ranks
from trueboard.errors import Conflict
from trueboard.leaderboard import breakdown, live, paired
from trueboard.leaderboard.checks import drop_in_score
from trueboard.leaderboard.schemas import Check, FinalBaseline, FinalStanding, Standing, paged_with_baselines
from trueboard.schemas import EVERYTHING, Page, Window
from trueboard.storage.store import Store
from trueboard.storage.tables import submissions, teams
from trueboard.submissions import stored


def board(backend: Backend, competition: Competition, window: Window) -> Page[FinalBaseline | FinalStanding]:
    shown = ranked(backend, competition)[window.after : window.after + window.limit + 1]
    page = window.page(shown, lambda last: last.rank)
    page.items = with_statistics(backend, competition, page.items)
    return Page(items=paged_with_baselines(page, window, baselines(backend, competition)), next=page.next)


def baselines(backend: Backend, competition: Competition) -> Sequence[FinalBaseline]:
    key, lines = competition.rules.metric.rank_key, ranked(backend, competition)

    def place() -> list[FinalBaseline]:
        was = {each.team: each for each in live.baselines(backend, competition)}
        placed = [
            FinalBaseline(
                **_standing(0, 0, row, None).model_dump(
                    exclude={"rank", "shared_rank", "baseline", "live_score"}
                ),
                live_score=was[row.name].score if row.name in was else None,
                teams_ahead=sum(key(each.score) < key(row.population_score) for each in lines),
            )
            for row in _entries(backend, competition, teams.c.baseline)
        ]
        breakdown.add_scores(backend, competition, HELDBACK, placed)
        return placed

    found: Sequence[FinalBaseline] = backend.boards.get(f"baselines/{competition.ledger.version}", place)
    return found


def ranked(backend: Backend, competition: Competition) -> Sequence[FinalStanding]:
    """Every line, without the figures that need predictions. They are shared, so do not change them."""
    if not competition.is_closed:
        raise Conflict("The final board appears when the competition closes.", "competition_open")
    standings: Sequence[FinalStanding] = backend.boards.get(
        f"final/{competition.ledger.version}", lambda: _rank(backend, competition)
    )
    return standings


def _rank(backend: Backend, competition: Competition) -> list[FinalStanding]:
    was = {each.team: each for each in live.without_ranks(backend, competition, EVERYTHING).items}
    shared: dict[float, int] = {}
    return [
        _standing(rank, shared.setdefault(row.population_score, rank), row, was.get(row.name))
        for rank, row in enumerate(_entries(backend, competition, ~teams.c.baseline), 1)
    ]


def _entries(backend: Backend, competition: Competition, whose: ColumnElement[bool]) -> list[Row[Any]]:
    """The better of each team's finals, best first."""
    key = competition.rules.metric.rank_key
    best: dict[str, Row[Any]] = {}
    for row in sorted(
        _finals(backend, competition, whose), key=lambda row: (key(row.population_score), row.id)
    ):
        best.setdefault(row.name, row)
    return list(best.values())


def finals_of(backend: Backend, competition: Competition, team_id: int) -> set[int]:
    return {row.id for row in _finals(backend, competition, teams.c.id == team_id)}


def _finals(backend: Backend, competition: Competition, whose: ColumnElement[bool]) -> Sequence[Row[Any]]:
    by_default = teams.c.first_pick.is_(None)
    query = union_all(
        *(
            select(
                teams.c.name,
                submissions.c.id,
                submissions.c.late,
                submissions.c.population_score,
                submissions.c.unclipped_population_score,
            )
            .join(
                submissions,
                and_(
                    submissions.c.competition_id == teams.c.competition_id,
                    submissions.c.id
                    == func.coalesce(teams.c.admitted_id, case((by_default, default), else_=pick)),
                ),
            )
            .where(teams.c.competition_id == competition.id, ~teams.c.disqualified, whose)
            for default, pick in (
                (teams.c.latest_id, teams.c.first_pick),
                (teams.c.best_id, teams.c.second_pick),
            )
        )
    )
    with backend.database.read() as connection:
        return connection.execute(query).all()


def _standing(rank: int, shared_rank: int, row: Row[Any], before: Standing | None) -> FinalStanding:
    return FinalStanding(
        rank=rank,
        team=row.name,
        score=row.population_score,
        unclipped_score=row.unclipped_population_score,
        submission_id=row.id,
        late=row.late,
        live_rank=before.rank if before else None,
        live_score=before.score if before else None,
        move=before.rank - rank if before else None,
        shared_rank=shared_rank,
        live_submission_id=before.submission_id if before else None,
        checks=before.checks if before else [],
    )


def with_statistics(
    backend: Backend, competition: Competition, lines: Sequence[FinalStanding]
) -> list[FinalStanding]:
    """Copies of these lines with their error bars, their possible ranks, and the verdict of the close."""
    # A late entry may have been tuned on these very rows, so they say nothing sure of where it belongs.
    metric, wanted = competition.rules.metric, [each.submission_id for each in lines if not each.late]
    everyone = ranked(backend, competition)
    on_time = [each.submission_id for each in everyone if not each.late]
    spans = paired.possible_ranks(
        backend, competition, HELDBACK, on_time, len(everyone) - len(on_time), wanted
    )
    summaries = paired.summaries(backend, competition, HELDBACK, wanted)
    closing = _closing_checks(
        backend, competition, [each.live_submission_id for each in lines if each.live_submission_id]
    )
    completed = []
    for line in lines:
        summary, last = summaries.get(line.submission_id), closing.get(line.live_submission_id or 0)
        is_marked = any(check.held_up is False for check in line.checks)
        figures = {
            "possible_ranks": spans.get(line.submission_id),
            "error_bar": summary and metric.interval(ranks.error_bar(summary, metric)),
            "held_up": False if is_marked else last and last.held_up,
            "checks": [*line.checks, last] if last else line.checks,
        }
        completed.append(line.model_copy(update=figures))
    breakdown.add_scores(backend, competition, HELDBACK, completed)
    return completed


def _closing_checks(backend: Backend, competition: Competition, entries: Sequence[int]) -> dict[int, Check]:
    """The close is the last check, with the held-back set as its fold. That needs a random split."""
    rules, metric = competition.rules, competition.rules.metric
    rows = rules.mechanism.live_rows(competition.ledger.released_rounds)
    if rows is None or not rules.random_split or not entries or rules.scoring.why_unavailable:
        return {}

    def work_out(entry: int) -> list[Check]:
        """Empty where its predictions were not kept."""
        for _, evaluation in stored.evaluations(backend, competition, [entry]):
            live_loss = evaluation.loss(rows)
            held_up, rise = drops.judge(evaluation, rows, HELDBACK, _picks(backend, competition, entry))
            check = Check(
                round=None,
                submission_id=entry,
                live_score=metric.score(live_loss),
                checked_score=metric.score(evaluation.heldback_loss),
                interval=None,
                held_up=held_up,
                detectable_drop=drop_in_score(competition.rules, live_loss, rise),
            )
            return [check]
        return []

    # Kept for each entry, or every other page size or search would read the predictions again.
    prefix = f"close/{competition.id}/{competition.ledger.corrections}"
    return {
        entry: check
        for entry in entries
        for check in backend.boards.get(f"{prefix}/{entry}", partial(work_out, entry))
    }


def _picks(backend: Backend, competition: Competition, entry: int) -> int:
    with backend.database.read() as connection:
        return Store(connection, competition.id).scored_by_team_of(entry)
