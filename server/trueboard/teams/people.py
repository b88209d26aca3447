"""The people in teams: inviting, moving and removing them, and replacing their tokens."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from sqlalchemy import Row, select, update

from trueboard.accounts import links
from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Forbidden, Invalid
from trueboard.storage.records import Member
from trueboard.storage.tables import members, teams
from trueboard.teams import retries
from trueboard.teams.names import as_seen
from trueboard.teams.register import Newcomer, Register, locked_register, with_token
from trueboard.teams.schemas import Move, Team, TeamToken
from trueboard.teams.series import locked_series
from trueboard.teams.service import described, own_row
from trueboard.tokens import token_hash

MOST_BY_INVITATION = 20


def invite(
    backend: Backend, competition: Competition, member: Member, name: str, retry_key: str | None = None
) -> TeamToken:
    _require_own_choice(competition)
    if competition.registration == "verified":
        raise Forbidden("Each member here has a verified address. Invite theirs.", "address_not_verified")
    with locked_series(backend, competition) as series:
        register = series.own
        own_row(register, member)  # or a token could make another just as it is revoked
        team, people = register.team(member.team_id), register.people(team_id=member.team_id)
        register.ledger.require_on_time("nobody can join", team.extension)
        namesakes = [each for each in people if as_seen(each.name) == as_seen(name)]
        if made := register.just_made(namesakes, retry_key):
            return made[0]
        if namesakes:
            raise Conflict(f"Your team has a member called {name!r} already.", "name_taken")
        if len(people) >= MOST_BY_INVITATION:
            raise Conflict(f"A team can invite up to {MOST_BY_INVITATION} members.", "team_full")
        made = register.add_people([Newcomer(team.id, team.name, name)], retry_key)
        series.seat_everywhere(made)
        return made[0]


def _require_own_choice(competition: Competition) -> None:
    if competition.registration == "roster":
        raise Forbidden("The host decides who takes part here. Ask the host.", "registration_closed")


def remove(backend: Backend, competition: Competition, member_id: int) -> None:
    """From this competition alone. What they sent stays with their team."""
    with locked_register(backend, competition.id) as register:
        register.remove_person(register.person(member_id))


def remove_teammate(backend: Backend, competition: Competition, member: Member, member_id: int) -> None:
    """Only someone who came later, so that a guest cannot take a team over."""
    _require_own_choice(competition)
    with locked_series(backend, competition) as series:
        register = series.own
        own = own_row(register, member)
        register.ledger.require_on_time("its teams are fixed", register.team(member.team_id).extension)
        later = [each for each in register.people(team_id=member.team_id, id=member_id) if each.id > own.id]
        if not later:
            raise Forbidden("You can remove only a teammate who joined after you. Ask the host.")
        for phase in (register, *series.others()):
            teams_there = {each.team_id for each in phase.people(token_hash=own.token_hash)}
            for seat in phase.people(token_hash=later[0].token_hash):
                if seat.team_id not in teams_there:
                    continue
                # Or one address could found team after team, each with a new quota.
                if competition.registration == "verified" and phase.team(seat.team_id).submissions:
                    raise Forbidden(
                        "An address has one team, so after a submission only the host removes a member."
                    )
                phase.remove_person(seat)


def move(backend: Backend, competition: Competition, member_id: int, wanted: Move) -> Team:
    """Submissions stay with the old team."""
    with locked_register(backend, competition.id) as register:
        person, team = register.person(member_id), register.team_called(wanted.team)
        if team is None and not wanted.new:
            raise _no_such_team(register, wanted.team)
        team_id = team.id if team else register.add_teams([wanted.team])[0]
        change = update(members).filter_by(**register.own, id=member_id).values(team_id=team_id)
        register.connection.execute(change)
        register.drop_if_unused(person.team_id)
        return described(register.connection, [register.team(team_id)])[0]


def _no_such_team(register: Register, name: str) -> Invalid:
    names = register.connection.scalars(select(teams.c.name).filter_by(**register.own))
    guess = "".join(f" Did you mean {each!r}?" for each in get_close_matches(name, list(names), 1))
    return Invalid(
        f"There is no team {name!r}, so nobody was moved.{guess} To make it, ask for a new team (--new).",
        "no_such_team",
    )


def replace_own_token(backend: Backend, member: Member) -> TeamToken:
    """For a notebook. A host may come to read that, so the token opens this series and not the account."""
    with locked_register(backend, member.competition_id) as register:
        return _replace(register, [own_row(register, member)], None)[0]


def reissue(
    backend: Backend,
    competition: Competition,
    whose: dict[str, int],
    retry_key: str | None = None,
    asked_at: float | None = None,
) -> list[TeamToken]:
    """`whose` names an `id` or a `team_id`, and is empty for everyone.

    A form says when it was opened, so that sending it again never replaces the tokens that it made.
    """
    with locked_register(backend, competition.id) as register:
        people = [register.person(whose["id"])] if "id" in whose else register.people(**whose)
        if not people:
            where = repr(register.team(whose["team_id"]).name) if whose else competition.slug
            raise Conflict(f"There is nobody in {where}, so there is no token to replace.", "no_members")
        made = register.just_made(people, retry_key)
        if not made and asked_at is not None and any(each.issued_at > asked_at for each in people):
            raise Conflict("A token has been issued since that page was opened, so nothing was replaced.")
        return with_links(backend, competition, register, made or _replace(register, people, retry_key))


def with_links(
    backend: Backend, competition: Competition, register: Register, made: Sequence[TeamToken]
) -> list[TeamToken]:
    tokens, path = [each.token for each in made], f"/competitions/{competition.slug}/team"
    urls = links.for_tokens(register.connection, backend.settings, tokens, path)
    return [each.model_copy(update={"link": url}) for each, url in zip(made, urls, strict=True)]


def _replace(register: Register, people: Sequence[Row[Any]], retry_key: str | None) -> list[TeamToken]:
    made = []
    for person in people:
        token = retries.token_for(retry_key, register.ledger, person.id)
        everywhere = update(members).filter_by(token_hash=person.token_hash)
        change = everywhere.values(token_hash=token_hash(token), issued_at=register.ledger.now)
        # A competition that is copying these teams may add a row while this waits for it.
        while token_hash(token) != person.token_hash and register.connection.execute(change).rowcount:
            pass
        made.append(with_token(person, person.id, token))
    return made
