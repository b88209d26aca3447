"""One row for each student: in full, or as the file that Canvas or Moodle imports."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict
from trueboard.files.writing import report_csv
from trueboard.leaderboard import final
from trueboard.schemas import moment
from trueboard.storage.tables import members, submissions, teams
from trueboard.submissions.baselines import points_by_name
from trueboard.teams.register import PEOPLE
from trueboard_client.verdicts import verdict_of

Gradebook = Literal["canvas", "moodle"]

# Canvas skips a column with such a heading, or takes the number for one of its assignments.
_NOT_AN_ASSIGNMENT = re.compile(r"(Current|Final|Override) (Score|Points|Grade)|\(\d+\)$")


class _Grade(NamedTuple):
    """A team's. The fields are the export's columns."""

    status: str
    score: float | None = None
    rank: int | None = None
    baselines_beaten: int | None = None
    baselines: str | None = None
    submission_id: int | None = None
    submitted_at: str | None = None
    held_up: bool | None = None
    verdict: str | None = None
    baselines_matched: int | None = None
    points: Decimal | None = None


Graded = Sequence[tuple[Row[Any], _Grade]]


def as_csv(backend: Backend, competition: Competition, gradebook: Gradebook | None = None) -> bytes:
    points = points_by_name(backend, competition)
    graded = list(_graded(backend, competition, points))
    if gradebook is None:
        rows = ([person.roster_id, person.name, person.team, *grade] for person, grade in graded)
        return report_csv(["roster_id", "name", "team", *_Grade._fields], rows)
    if not points:
        raise Conflict(
            "A gradebook takes points, and no baseline carries any. Give one some, or export the plain grades. "
            f"`trueboard baseline {competition.slug} NAME --points N` gives points.",
            "no_points",
        )
    if gradebook == "moodle":
        return _for_moodle(competition, graded)
    return _for_canvas(competition, graded, sum(points.values(), Decimal()))


def _graded(
    backend: Backend, competition: Competition, points: dict[str, Decimal]
) -> Iterator[tuple[Row[Any], _Grade]]:
    key, nothing = competition.rules.metric.rank_key, Decimal() if points else None
    standings = final.with_verdicts(backend, competition, final.standings(backend, competition))
    lines = {each.team: each for each in reversed(standings)}  # each team's best
    baselines = [each for each in standings if each.baseline]
    query = select(submissions.c.id, submissions.c.created_at).filter_by(competition_id=competition.id)
    everyone = PEOPLE.add_columns(teams.c.disqualified).where(members.c.competition_id == competition.id)
    with backend.database.read() as connection:
        times, people = dict(connection.execute(query).all()), connection.execute(everyone).all()
    for person in sorted(people, key=lambda each: each.team_id):
        if (line := lines.get(person.team)) is None:
            yield person, _Grade("disqualified" if person.disqualified else "no entry", points=nothing)
            continue
        # Scores are compared as the board shows them, so the last bits of a rebuilt baseline cost nothing.
        beaten = [each.team for each in baselines if key(line.score) < key(each.score)]
        matched = [each.team for each in baselines if key(line.score) <= key(each.score)]
        grade = _Grade(
            status="late" if line.late else "ranked",
            score=line.score,
            rank=line.rank,
            baselines_beaten=len(beaten),
            baselines="; ".join(beaten),
            submission_id=line.submission_id,
            submitted_at=f"{moment(times[line.submission_id]):%Y-%m-%dT%H:%M:%SZ}",
            held_up=False if line.marked else line.held_up,
            verdict=verdict_of(line),
            baselines_matched=len(matched),
            points=sum((points.get(name, Decimal()) for name in matched), Decimal()) if points else None,
        )
        yield person, grade


def _for_canvas(competition: Competition, graded: Graded, most: Decimal) -> bytes:
    """Canvas needs these headings in this order. It finds a student by the first id that it knows, or by name."""
    ids = ["ID", "SIS User ID", "SIS Login ID", "Section"]
    rows: list[list[Any]] = [["Points Possible", *[None] * len(ids), most]]
    for person, grade in graded:
        cells = _identifiers(person, "SIS User ID")
        cells.setdefault("SIS Login ID", person.email)
        rows.append([person.name, *map(cells.get, ids), grade.points])
    title = competition.slug if _NOT_AN_ASSIGNMENT.search(competition.title) else competition.title
    return report_csv(["Student", *ids, title], rows)


def _for_moodle(competition: Competition, graded: Graded) -> bytes:
    """Moodle asks which column identifies a student, so those that the roster never filled are left out."""
    known = [_identifiers(person, "ID number") for person, _ in graded]
    ids = [
        name for name in ("ID number", "Username", "Email address") if any(each.get(name) for each in known)
    ]
    rows = (
        [person.name, *map(cells.get, ids), grade.points]
        for cells, (person, grade) in zip(known, graded, strict=True)
    )
    return report_csv(["Full name", *ids, competition.title], rows)


def _identifiers(person: Row[Any], student_number: str) -> dict[str, str | None]:
    """By the gradebooks' headings. A roster id that came under none of them is taken for the student's number."""
    cells = {"Email address": person.email, **json.loads(person.gradebook or "{}")}
    return cells if person.roster_id in cells.values() else {student_number: person.roster_id, **cells}
