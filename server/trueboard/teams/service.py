from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition, rules_of
from trueboard.core.board import picks_by_line
from trueboard.core.errors import NeverScored, TooManyPicks
from trueboard.core.lines import finals
from trueboard.errors import Invalid, Unauthorized
from trueboard.schemas import Page, Window, moment
from trueboard.storage.records import Member
from trueboard.storage.tables import entries, members, submissions, team_invitations, teams
from trueboard.teams.names import as_seen
from trueboard.teams.register import Register, locked_register
from trueboard.teams.schemas import Entry, Person, Team, TeamEdit


def listing(backend: Backend, competition: Competition, window: Window) -> Page[Team]:
    query = select(teams).filter_by(competition_id=competition.id).where(teams.c.id > window.after)
    with backend.database.read() as connection:
        rows = connection.execute(query.order_by(teams.c.id).limit(window.limit + 1)).all()
        return window.page(described(connection, rows), lambda last: last.id)


def own_team(backend: Backend, member: Member) -> Team:
    query = select(teams).filter_by(competition_id=member.competition_id, id=member.team_id)
    with backend.database.read() as connection:
        for team in described(connection, connection.execute(query).all()):
            return _for_its_members(team)
    raise Unauthorized("The host has just changed your team. Try again.")


def edit(backend: Backend, competition: Competition, team_id: int, changes: TeamEdit) -> Team:
    """It works after closing too: cheating often comes to light on the final board."""
    with locked_register(backend, competition.id) as register:
        team = register.team(team_id)
        if changes.name is not None:
            register.require_free([changes.name], besides=team_id)
            keys = {"name_key": as_seen(changes.name), "first_name_key": team.first_name_key or team.name_key}
            register.change_team(team_id, name=changes.name, **keys)
        if changes.disqualified is not None:
            register.change_team(team_id, disqualified=changes.disqualified)
        register.change_boards()
        return described(register.connection, [register.team(team_id)])[0]


def pick_finals(backend: Backend, member: Member, submission_ids: Sequence[int]) -> Team:
    mechanism = rules_of(backend, member.competition_id).mechanism
    query = select(submissions.c.id, submissions.c.line_id).where(
        submissions.c.competition_id == member.competition_id,
        submissions.c.team_id == member.team_id,
        submissions.c.id.in_(submission_ids),
    )
    with locked_register(backend, member.competition_id) as register:
        if member.arrival:
            register.ledger.go_back_to(member.arrival.time)
        own_row(register, member)  # it may have been replaced while the request's body was on its way
        register.ledger.require_on_time(
            "the final submissions are fixed", register.team(member.team_id).extension
        )
        line_of = dict(register.connection.execute(query).all())
        if line_of.keys() != set(submission_ids):
            raise Invalid("Pick among your own team's submissions. `trueboard submissions` lists them.")
        own = select(entries.c.id).filter_by(**register.own, team_id=member.team_id)
        in_order = {each: line_of[each] for each in submission_ids}
        try:
            picks = picks_by_line(mechanism, in_order, register.connection.scalars(own).all())
        except NeverScored:
            raise Invalid(
                "A practice board has no final score, so there is nothing to pick.", reason="no_final_score"
            ) from None
        except TooManyPicks as error:
            raise Invalid(str(error), reason="too_many_picks") from None
        for line_id, (first, second) in picks.items():
            register.change_entry(line_id, first_pick=first, second_pick=second)
        return _for_its_members(described(register.connection, [register.team(member.team_id)])[0])


def own_row(register: Register, member: Member) -> Row[Any]:
    """It refuses a token that has been replaced or moved since it was looked up."""
    for person in register.people(token_hash=member.token_hash):
        if person.team_id == member.team_id:
            return person
    raise Unauthorized("This token has been replaced. Ask the host for the new one.")


def described(connection: Connection, rows: Sequence[Row[Any]]) -> list[Team]:
    """`rows` are teams of one competition, in the order of their ids."""
    if not rows:
        return []

    def by_team(table: Table) -> dict[int, list[Row[Any]]]:
        query = select(table).filter_by(competition_id=rows[0].competition_id)
        found = defaultdict(list)
        for each in connection.execute(query.where(table.c.team_id.between(rows[0].id, rows[-1].id))):
            found[each.team_id].append(each)
        return found

    people, invited, lines = map(by_team, (members, team_invitations, entries))
    return [_team(row, people[row.id], invited[row.id], lines[row.id]) for row in rows]


def _team(row: Row[Any], people: list[Row[Any]], invited: list[Row[Any]], lines: list[Row[Any]]) -> Team:
    own = [
        Entry(**each._mapping, finals=finals(each), finals_are_default=each.first_pick is None)
        for each in sorted(lines, key=lambda each: each.id)
    ]
    return Team(
        id=row.id,
        name=row.name,
        members=[Person(**each._mapping) for each in sorted(people, key=lambda each: each.id)],
        invited=sorted(each.email for each in invited),
        entries=own,
        disqualified=row.disqualified,
        extension=row.extension and moment(row.extension),
        created_at=moment(row.created_at),
        submissions=row.submissions,
        finals=sorted(final for each in own for final in each.finals),
        finals_are_default=all(each.finals_are_default for each in own),
    )


def _for_its_members(team: Team) -> Team:
    """A student's id and address are no business of their teammates."""
    people = [each.model_copy(update={"roster_id": None, "email": None}) for each in team.members]
    return team.model_copy(update={"members": people})
