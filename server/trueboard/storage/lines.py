"""Entries as the boards read them: each with its team. A baseline goes by its own name."""

from sqlalchemy import and_, case, func, select

from trueboard.core.lines import HOST
from trueboard.storage.tables import entries, submissions, teams

lines = (
    select(
        entries,
        func.coalesce(teams.c.name, entries.c.name).label("team"),
        case((entries.c.team_id != HOST, entries.c.name)).label("entry"),
        (entries.c.team_id == HOST).label("baseline"),
        func.coalesce(teams.c.disqualified, entries.c.withdrawn).label("disqualified"),
    )
    .outerjoin(
        teams, and_(teams.c.competition_id == entries.c.competition_id, teams.c.id == entries.c.team_id)
    )
    .subquery("lines")
)

IS_ITS_LINE = and_(
    lines.c.competition_id == submissions.c.competition_id, lines.c.id == submissions.c.line_id
)
CHOICES = [lines.c[name] for name in ("latest_id", "best_id", "first_pick", "second_pick", "admitted_id")]
"""What `finals` reads."""
