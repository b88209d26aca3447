"""One row for each student, for the host's gradebook."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.files.writing import report_csv
from trueboard.leaderboard import final
from trueboard.schemas import EVERYTHING, moment
from trueboard.storage.tables import submissions
from trueboard.teams import service as teams
from trueboard_client.verdicts import VERDICTS

_ABOUT_THE_STUDENT = ("roster_id", "name", "team", "status")
_ABOUT_THE_ENTRY = (
    "score",
    "rank",
    "baselines_beaten",
    "baselines",
    "submission_id",
    "submitted_at",
    "held_up",
    "verdict",
)


def as_csv(backend: Backend, competition: Competition) -> bytes:
    return report_csv([*_ABOUT_THE_STUDENT, *_ABOUT_THE_ENTRY], _rows(backend, competition))


def _rows(backend: Backend, competition: Competition) -> Iterator[list[Any]]:
    key = competition.rules.metric.rank_key
    standings = final.with_verdicts(backend, competition, final.standings(backend, competition))
    lines, baselines = {each.team: each for each in standings}, [each for each in standings if each.baseline]
    query = select(submissions.c.id, submissions.c.created_at).filter_by(competition_id=competition.id)
    with backend.database.read() as connection:
        times = dict(connection.execute(query).all())
    for team in teams.listing(backend, competition, EVERYTHING).items:
        entry: list[Any] = [None] * len(_ABOUT_THE_ENTRY)
        status = "disqualified" if team.disqualified else "no entry"
        if line := lines.get(team.name):
            beaten = [each.team for each in baselines if key(line.score) < key(each.score)]
            sent = f"{moment(times[line.submission_id]):%Y-%m-%dT%H:%M:%SZ}"
            entry = [line.score, line.rank, len(beaten), "; ".join(beaten), line.submission_id, sent]
            entry += [line.held_up, VERDICTS[line.held_up]]
            status = "late" if line.late else "ranked"
        for person in team.members:
            yield [person.roster_id, person.name, team.name, status, *entry]
