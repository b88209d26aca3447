import hmac
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Forbidden, Invalid, InvalidFile, NotFound
from trueboard.files.cells import quoted
from trueboard.files.roster import RosterEntry, read_roster
from trueboard.schemas import Page, Window, moment, validated
from trueboard.storage.ledger import Ledger, lock
from trueboard.storage.tables import competitions, submissions, teams
from trueboard.teams import retries
from trueboard.teams.access import Member
from trueboard.teams.names import as_seen
from trueboard.teams.schemas import NewTeam, RosterRow, Team, TeamToken
from trueboard.tokens import new_token, token_hash


def join(
    backend: Backend, competition: Competition, team: NewTeam, address: str, retry_key: str | None = None
) -> TeamToken:
    backend.registrations.count(address)
    with backend.database.write() as connection:
        ledger = lock(connection, competition.id)
        ledger.require_open("no team can join")
        registration, invite_hash = connection.execute(
            select(competitions.c.registration, competitions.c.invite_hash).filter_by(id=competition.id)
        ).one()
        if registration == "roster":
            raise Forbidden(
                "The host makes the teams here. Ask the host for your token.", "registration_closed"
            )
        if registration == "invite" and not hmac.compare_digest(
            invite_hash, token_hash(team.invite_code or "")
        ):
            raise Forbidden("Joining needs the host's invite code (--invite-code).", "invite_required")
        return _add(connection, ledger, [RosterEntry(team.name, None)], retry_key)[0]


def import_roster(
    backend: Backend, competition: Competition, content: bytes, retry_key: str | None = None
) -> list[TeamToken]:
    entries = read_roster(content)
    for number, entry in enumerate(entries, 1):
        try:
            validated(RosterRow, {"name": entry.name, "id": entry.roster_id or ""})
        except Invalid as error:
            raise InvalidFile(f"Row {number} of the roster: {error.detail}") from error
    for what, values in (
        ("name", [as_seen(entry.name) for entry in entries]),
        ("id", [entry.roster_id for entry in entries if entry.roster_id]),
    ):
        if repeated := [value for value, count in Counter(values).items() if count > 1]:
            raise InvalidFile(
                f"Each row of the roster needs its own {what}. These are repeated: {quoted(repeated)}."
            )
    with backend.database.write() as connection:
        ledger = lock(connection, competition.id)
        ledger.require_open("no team can join")
        connection.execute(update(competitions).filter_by(id=competition.id).values(registration="roster"))
        return _add(connection, ledger, entries, retry_key)


def _add(
    connection: Connection, ledger: Ledger, entries: Sequence[RosterEntry], retry_key: str | None
) -> list[TeamToken]:
    keys = [as_seen(entry.name) for entry in entries]
    tokens = [retries.token_for(retry_key, ledger, key) if retry_key else new_token("team") for key in keys]
    if retry_key and (made := retries.already_made(connection, ledger, tokens)):
        return made
    same_names = (
        select(teams.c.name).filter_by(competition_id=ledger.competition_id).where(teams.c.name_key.in_(keys))
    )
    if taken := connection.scalars(same_names).all():
        raise Conflict(
            f"The name {quoted(taken)} is taken. Choose another, or ask the host to reissue a lost token.",
            "name_taken",
        )
    made = [
        TeamToken(id=number, name=entry.name, token=token, roster_id=entry.roster_id)
        for number, (entry, token) in enumerate(zip(entries, tokens, strict=True), ledger.teams + 1)
    ]
    start = {
        "disqualified": False,
        "created_at": ledger.now,
        "submissions": 0,
        "day": 0,
        "day_submissions": 0,
    }
    rows = [
        {
            "competition_id": ledger.competition_id,
            **team.model_dump(exclude={"token"}),
            "name_key": key,
            "token_hash": token_hash(team.token),
            **start,
        }
        for team, key in zip(made, keys, strict=True)
    ]
    connection.execute(insert(teams), rows)
    ledger.save(connection, teams=ledger.teams + len(made))
    return made


def listing(backend: Backend, competition: Competition, window: Window) -> Page[Team]:
    query = select(teams).filter_by(competition_id=competition.id).where(teams.c.id > window.after)
    with backend.database.read() as connection:
        rows = connection.execute(query.order_by(teams.c.id).limit(window.limit + 1)).all()
    return window.page([_described(row) for row in rows], lambda last: last.id)


def own_team(backend: Backend, member: Member) -> Team:
    with backend.database.read() as connection:
        return _described(_row(connection, member.competition_id, member.team_id))


def set_disqualified(backend: Backend, competition: Competition, team_id: int, disqualified: bool) -> Team:
    """It works after closing too: cheating often comes to light on the final board."""
    with backend.database.write() as connection:
        ledger = lock(connection, competition.id)
        ledger.save(connection, revision=ledger.revision + 1)
        return _change(connection, competition.id, team_id, disqualified=disqualified)


def reissue_token(backend: Backend, competition: Competition, team_id: int) -> TeamToken:
    token = new_token("team")
    with backend.database.write() as connection:
        lock(connection, competition.id)
        team = _change(connection, competition.id, team_id, token_hash=token_hash(token))
    return TeamToken(id=team.id, name=team.name, token=token, roster_id=team.roster_id)


def pick_finals(backend: Backend, member: Member, submission_ids: Sequence[int]) -> Team:
    """No picks at all restore the default."""
    picks = list(dict.fromkeys(submission_ids))
    own = select(func.count()).where(
        submissions.c.competition_id == member.competition_id,
        submissions.c.team_id == member.team_id,
        submissions.c.id.in_(picks),
    )
    with backend.database.write() as connection:
        lock(connection, member.competition_id).require_open("the final submissions are fixed")
        if connection.scalar(own) != len(picks):
            raise Invalid("Pick among your own team's submissions. `trueboard submissions` lists them.")
        first, second = [*picks, None, None][:2]
        return _change(
            connection, member.competition_id, member.team_id, first_pick=first, second_pick=second
        )


def _change(connection: Connection, competition_id: str, team_id: int, **values: Any) -> Team:
    connection.execute(update(teams).filter_by(competition_id=competition_id, id=team_id).values(values))
    return _described(_row(connection, competition_id, team_id))


def _row(connection: Connection, competition_id: str, team_id: int) -> Row[Any]:
    row = connection.execute(select(teams).filter_by(competition_id=competition_id, id=team_id)).first()
    if row is None:
        raise NotFound(f"There is no team {team_id}. `trueboard teams list` shows them.")
    return row


def _described(row: Row[Any]) -> Team:
    chosen = (row.first_pick, row.second_pick) if row.first_pick else (row.latest_id, row.best_id)
    return Team(
        id=row.id,
        name=row.name,
        roster_id=row.roster_id,
        disqualified=row.disqualified,
        created_at=moment(row.created_at),
        submissions=row.submissions,
        finals=sorted({each for each in chosen if each}),
        finals_are_default=row.first_pick is None,
    )
