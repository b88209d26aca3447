"""Teams that register themselves: openly, with an invite code, or with a verified address."""

import hmac
from typing import Any

from sqlalchemy import Row, delete, func, insert, select

from trueboard.accounts.actors import Actor
from trueboard.accounts.service import require_account
from trueboard.backend import Backend
from trueboard.competitions import terms
from trueboard.competitions.service import Competition, rules_of
from trueboard.errors import Conflict, Forbidden, Invalid
from trueboard.storage.records import Member
from trueboard.storage.tables import competitions, team_invitations, teams
from trueboard.teams.people import MOST_BY_INVITATION
from trueboard.teams.register import Newcomer, Register, locked_register
from trueboard.teams.schemas import NewTeam, Team, TeamToken
from trueboard.teams.series import Series, locked_series
from trueboard.teams.service import own_row, own_team
from trueboard.tokens import token_hash


def join(
    backend: Backend, competition: Competition, actor: Actor, team: NewTeam, retry_key: str | None = None
) -> TeamToken:
    with locked_series(backend, competition) as series:
        register = series.own
        register.ledger.require_on_time("no team can join")
        email = _let_in(register, actor, team)
        if competition.rules.terms_of_use and not team.accept_terms:
            raise terms.not_accepted(competition.slug, "Joining needs your acceptance of the terms.")
        existing = register.team_called(team.name)
        if existing and (made := register.just_made(register.people(team_id=existing.id), retry_key)):
            return made[0]
        if email:
            _require_no_team(register, email)
        if email and existing and _use_invitation(register, existing.id, email):
            newcomer = Newcomer(existing.id, existing.name, email, email=email)
        else:
            newcomer = Newcomer(
                register.add_teams([team.name])[0], team.name, email or team.name, email=email
            )
        [token] = register.add_people([newcomer], retry_key)
        series.seat_everywhere([token])
        _record_acceptance(backend, competition, series, register.person(token.member_id))
        return token


def _record_acceptance(backend: Backend, competition: Competition, series: Series, person: Row[Any]) -> None:
    """In each phase that has the same terms."""
    text = competition.rules.terms_of_use
    for register in (series.own, *series.others()) if text else ():
        if rules_of(backend, register.ledger.competition_id).terms_of_use == text:
            for seat in register.people(token_hash=person.token_hash):
                terms.record(register.connection, seat)


def _let_in(register: Register, actor: Actor, team: NewTeam) -> str | None:
    """Their verified address, where one is needed."""
    way_in = select(competitions.c.registration, competitions.c.invite_hash)
    registration, invite_hash = register.connection.execute(
        way_in.filter_by(id=register.ledger.competition_id)
    ).one()
    if registration == "roster":
        raise Forbidden(
            "The host makes the teams here. Ask the host for your token, or join an earlier phase that is open.",
            "registration_closed",
        )
    if registration == "invite" and not hmac.compare_digest(invite_hash, token_hash(team.invite_code or "")):
        wrong = "That invite code is wrong. " if team.invite_code else ""
        raise Forbidden(f"{wrong}Joining needs the host's invite code (--invite-code).", "invite_required")
    return require_account(actor, "Joining").email if registration == "verified" else None


def _require_no_team(register: Register, email: str) -> None:
    for person in register.people(email=email):
        raise Conflict(
            f"You are in the team {person.team!r}, and an address has one team.", "already_in_team"
        )


def _use_invitation(register: Register, team_id: int, email: str) -> bool:
    used = delete(team_invitations).filter_by(**register.own, team_id=team_id, email=email)
    return bool(register.connection.execute(used).rowcount)


def invite_address(
    backend: Backend, competition: Competition, member: Member, email: str, *, undo: bool = False
) -> Team:
    """It takes up no address: its owner decides. Nor does it tell whether that address is in a team."""
    if competition.registration != "verified":
        raise Invalid("Addresses are invited only where joining needs a verified one.")
    with locked_register(backend, competition.id) as register:
        register.ledger.require_on_time("nobody can join")
        own_row(register, member)
        _use_invitation(register, member.team_id, email)
        own = {**register.own, "team_id": member.team_id}
        if not undo:
            waiting = register.connection.execute(
                select(func.count()).select_from(team_invitations).filter_by(**own)
            )
            if waiting.scalar_one() + len(register.people(team_id=member.team_id)) >= MOST_BY_INVITATION:
                raise Conflict(f"A team can invite up to {MOST_BY_INVITATION} members.", "team_full")
            register.connection.execute(insert(team_invitations).values(**own, email=email))
    return own_team(backend, member)


def teams_inviting(backend: Backend, competition: Competition, email: str) -> list[str]:
    inviting = select(team_invitations.c.team_id).filter_by(competition_id=competition.id, email=email)
    query = select(teams.c.name).filter_by(competition_id=competition.id).where(teams.c.id.in_(inviting))
    with backend.database.read() as connection:
        return list(connection.scalars(query.limit(MOST_BY_INVITATION)))


def accept_terms(backend: Backend, competition: Competition, member: Member) -> None:
    if competition.rules.terms_of_use:
        with locked_series(backend, competition) as series:
            _record_acceptance(backend, competition, series, own_row(series.own, member))
