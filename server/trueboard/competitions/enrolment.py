"""Who a new competition starts with, and what it inherits from the earlier one of its series."""

from typing import Any

from sqlalchemy import Connection, insert, select, update

from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import require
from trueboard.backend import Backend
from trueboard.competition_settings import SETTINGS, NewCompetition
from trueboard.competitions import service, terms
from trueboard.errors import Invalid
from trueboard.schemas import validated
from trueboard.storage.ledger import lock
from trueboard.storage.tables import accounts, competitions, members, staff, teams

NEW_TEAM = {"disqualified": False, "submissions": 0, "day": 0, "day_submissions": 0}

_INHERITED = {each.name for each in SETTINGS if each.about.inherited}
# Those on the right were chosen to go with the earlier value of the one on the left.
_GO_WITH = {
    "metric": ("average", "beta", "top_k", "also", "multilabel", "allow_unanswered"),
    "mechanism": ("max_submissions", "rank_by", "release_every"),
    "release_times": ("release_every",),
    "synthetic": ("multilabel",),
}


def with_inherited(backend: Backend, settings: NewCompetition, actor: Actor) -> NewCompetition:
    """What the host has not given comes from the competition that `teams_from` names."""
    if settings.teams_from is None:
        return settings
    require(actor, "manage", settings.teams_from)
    with backend.database.read() as connection:
        _source(connection, settings.teams_from)
    source, given = service.find(backend, settings.teams_from), settings.as_given()
    inherited: dict[str, Any] = {
        **{name: each for name, each in source.rules.given.items() if name in _INHERITED},
        "private": source.private,
        "terms": source.rules.terms_of_use,
        "team_quota": source.ledger.team_quota,
    }
    if source.ledger.daily_quota or not source.rules.is_synthetic:  # real labels need a limit that it did not
        inherited["daily_quota"] = source.ledger.daily_quota
    outdated = {
        name for head, names in _GO_WITH.items() if given.get(head) not in (None, []) for name in names
    }
    if settings.test_fraction in (0, 1) or not source.rules.requested_mechanism.needs_split:
        outdated |= {"mechanism", *_GO_WITH["mechanism"]}
    kept = {name: each for name, each in inherited.items() if name not in outdated}
    return validated(NewCompetition, kept | given).noting_inherited(kept.keys() - given.keys())


def enrol(connection: Connection, competition_id: str, teams_from: str | None, owner_id: str | None) -> None:
    hosts = {}
    if teams_from:
        source = _source(connection, teams_from)
        lock(connection, source)
        connection.execute(update(competitions).filter_by(id=competition_id).values(teams_from_id=source))
        _copy_teams(connection, source, competition_id)
        terms.carry_over(connection, source, competition_id)
        earlier = connection.execute(select(staff).filter_by(competition_id=source)).mappings()
        hosts = {each["email"]: dict(each) for each in earlier}
    if email := connection.scalar(select(accounts.c.email).filter_by(id=owner_id)):
        # An assistant's token never gains another role.
        token_hash = hosts[email]["token_hash"] if hosts.get(email, {}).get("role") == "host" else None
        hosts[email] = {"email": email, "role": "host", "token_hash": token_hash}
    if hosts:
        connection.execute(
            insert(staff), [{**each, "competition_id": competition_id} for each in hosts.values()]
        )


def _source(connection: Connection, slug: str) -> str:
    source: str | None = connection.scalar(select(competitions.c.id).filter_by(slug=slug))
    if source is None:
        raise Invalid(f"teams_from: there is no competition {slug!r}.")
    return source


def _copy_teams(connection: Connection, source: str, competition_id: str) -> None:
    """Only names, people and tokens carry over. Each team starts with nothing sent and nothing against it."""
    # The rows are locked, so that a token which is being reissued through a third competition is not copied.
    everyone = select(members).filter_by(competition_id=source).with_for_update()
    people = connection.execute(everyone).mappings().all()
    if not people:
        return
    ledger, peopled = lock(connection, competition_id), {each["team_id"] for each in people}
    named = select(teams.c.id, teams.c.name, teams.c.name_key, teams.c.first_name_key).filter_by(
        competition_id=source
    )
    start = {**NEW_TEAM, "competition_id": competition_id, "created_at": ledger.now}
    rows = [{**team, **start} for team in connection.execute(named).mappings() if team["id"] in peopled]
    connection.execute(insert(teams), rows)
    connection.execute(insert(members), [{**each, "competition_id": competition_id} for each in people])
    ledger.save(connection, teams=len(rows))
