"""Starting a competition with the teams of another, so that the same tokens work in both."""

from sqlalchemy import Connection, insert, select

from trueboard.errors import Invalid
from trueboard.storage.ledger import lock
from trueboard.storage.tables import competitions, members, teams

NEW_TEAM = {"disqualified": False, "submissions": 0, "day": 0, "day_submissions": 0}


def source_of_teams(connection: Connection, slug: str) -> str:
    source: str | None = connection.scalar(select(competitions.c.id).filter_by(slug=slug))
    if source is None:
        raise Invalid(f"teams_from: there is no competition {slug!r}.")
    return source


def copy_teams(connection: Connection, slug: str, competition_id: str) -> None:
    """Only names, people and tokens carry over. Each team starts with nothing sent and nothing against it."""
    source = source_of_teams(connection, slug)
    lock(connection, source)
    # The rows are locked, so that a token which is being reissued through a third competition is not copied.
    everyone = select(members).filter_by(competition_id=source).with_for_update()
    people = connection.execute(everyone).mappings().all()
    if not people:
        return
    ledger, peopled = lock(connection, competition_id), {each["team_id"] for each in people}
    named = select(teams.c.id, teams.c.name, teams.c.name_key).filter_by(competition_id=source)
    start = {**NEW_TEAM, "competition_id": competition_id, "created_at": ledger.now}
    rows = [{**team, **start} for team in connection.execute(named).mappings() if team["id"] in peopled]
    connection.execute(insert(teams), rows)
    connection.execute(insert(members), [{**each, "competition_id": competition_id} for each in people])
    ledger.save(connection, teams=len(rows))
