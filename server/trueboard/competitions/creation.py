"""Storing a drafted competition, whole or not at all."""

import secrets

from sqlalchemy import Connection, exc, insert, select

from trueboard.backend import Backend
from trueboard.competitions import pools, service
from trueboard.competitions.cautions import warnings_for
from trueboard.competitions.drafting import Draft
from trueboard.competitions.schemas import CreatedCompetition, NewCompetition
from trueboard.errors import Conflict
from trueboard.storage import blobs
from trueboard.storage.database import Now
from trueboard.storage.tables import competitions, label_fingerprints, ledgers
from trueboard.tokens import new_token, token_hash


def create(backend: Backend, draft: Draft) -> CreatedCompetition:
    settings, competition_id = draft.settings, secrets.token_hex(16)
    invite_code = settings.invite_code or (new_token("invite") if settings.registration == "invite" else None)
    warnings = warnings_for(backend.database, draft)
    pool_parts = pools.serialise(draft.pool)
    try:
        with backend.database.write() as connection:
            _insert(connection, competition_id, draft, invite_code)
            pools.store(connection, competition_id, pool_parts)
            for name, content in draft.files:
                blobs.store(connection, competition_id, f"data/{name}", content)
    except exc.IntegrityError as error:
        raise _slug_taken(settings) from error
    backend.pools.get(competition_id, lambda: draft.pool)
    public = service.public(service.find(backend, settings.slug))
    return CreatedCompetition(**dict(public), warnings=warnings, advice=draft.advice, invite_code=invite_code)


def require_possible(backend: Backend, settings: NewCompetition) -> None:
    """What `create` would refuse, for a caller that wants to know first."""
    with backend.database.read() as connection:
        _now_before_its_times(connection, settings)
        if connection.scalar(select(competitions.c.id).filter_by(slug=settings.slug)):
            raise _slug_taken(settings)


def _slug_taken(settings: NewCompetition) -> Conflict:
    return Conflict(f"A competition called {settings.slug!r} exists. Choose another slug.", "slug_taken")


def _now_before_its_times(connection: Connection, settings: NewCompetition) -> float:
    now: float = connection.execute(select(Now())).scalar_one()
    first_release = min(settings.release_times, default=None)
    for time, what in ((settings.deadline, "deadline"), (first_release, "first release")):
        service.require_future(time.timestamp() if time else None, now, what)
    return now


def _insert(connection: Connection, competition_id: str, draft: Draft, invite_code: str | None) -> None:
    settings = draft.settings
    now = _now_before_its_times(connection, settings)
    deadline = settings.deadline.timestamp() if settings.deadline else None
    connection.execute(
        insert(competitions).values(
            id=competition_id,
            slug=settings.slug,
            title=settings.title or settings.slug,
            description=settings.description,
            rules=draft.rules.model_dump_json(),
            registration="invite" if invite_code else settings.registration or "open",
            invite_hash=token_hash(invite_code) if invite_code else None,
            created_at=now,
        )
    )
    counts = dict.fromkeys(("answered", "submissions", "teams", "released_rounds", "most_entries"), 0)
    connection.execute(insert(ledgers).values(competition_id=competition_id, deadline=deadline, **counts))
    for fingerprint in draft.solution.fingerprints:
        connection.execute(
            insert(label_fingerprints).values(
                fingerprint=fingerprint, competition_id=competition_id, slug=settings.slug
            )
        )
