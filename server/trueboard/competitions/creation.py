"""Checking a new competition against the earlier ones, and storing it whole or not at all."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, exc, insert, select

from trueboard.backend import Backend
from trueboard.competition_settings import NewCompetition
from trueboard.competitions import cautions, enrolment, pools, schedule, service, withholding
from trueboard.competitions.drafting import Draft, Upload, draft
from trueboard.competitions.publishing import backfill, history
from trueboard.competitions.publishing.division import divide
from trueboard.competitions.publishing.inspection import Inspection, inspect
from trueboard.competitions.schemas import CreatedCompetition
from trueboard.errors import Conflict, Unavailable
from trueboard.storage import blobs
from trueboard.storage.database import Now
from trueboard.storage.ledger import Ledger
from trueboard.storage.tables import competitions, label_fingerprints, ledgers
from trueboard.tokens import new_token, token_hash

_ATTEMPTS = 20
_COUNTS = dict.fromkeys(
    ("answered", "submissions", "teams", "released_rounds", "most_entries", "revision", "corrections"), 0
)
# It only spares work. Between processes, the record's number decides who was first.
_ONE_FILE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Checked:
    draft: Draft
    cautions: list[cautions.Caution]
    inspection: Inspection | None = None  # a synthetic pool needs none
    number: int = 0  # of its record


def check(
    backend: Backend, settings: NewCompetition, solution: bytes | None, data: Sequence[Upload]
) -> Checked:
    """All that `create` would refuse or warn of. It stores nothing."""
    _require_possible(backend, settings)
    if solution is None and not data:
        drafted = draft(settings, None)
        return Checked(
            drafted, [*cautions.about_names(backend.database, drafted), *cautions.about_settings(drafted)]
        )
    past = history.read(backend)
    drafted = draft(
        settings, solution, data, partial(divide, history=past.earlier, redivide=settings.redivide)
    )
    if drafted.withheld:
        drafted.withheld.require_room(backend.settings.model_memory_mb)
    inspection = inspect(drafted, past.earlier)
    withholding.require_kept(backend, drafted.rules, [each.id for each in inspection.sharing if each.is_open])
    reuse = cautions.about_reuse(backend.database, drafted, inspection.sharing)
    found = [
        *cautions.about_names(backend.database, drafted),
        *cautions.about_settings(drafted),
        *inspection.cautions,
        *reuse,
    ]
    return Checked(drafted, found, inspection, past.next_number)


def dry_run(
    backend: Backend, settings: NewCompetition, solution: bytes | None, data: Sequence[Upload]
) -> CreatedCompetition:
    checked = check(backend, settings, solution, data)
    with backend.database.read() as connection:
        now = _now_before_its_times(connection, settings)
    ledger = Ledger(competition_id="", closed_at=None, now=now, **_new_ledger(checked.draft, now))
    words = (settings.slug, settings.title or settings.slug, settings.description or "")
    competition = service.Competition(
        *words, settings.way_in, now, ledger, checked.draft.rules, settings.private
    )
    return _answer(competition, checked, None)


def create(
    backend: Backend, settings: NewCompetition, solution: bytes | None, data: Sequence[Upload]
) -> CreatedCompetition:
    invite_code = settings.invite_code or (new_token("invite") if settings.registration == "invite" else None)
    has_files = solution is not None or bool(data)
    with _ONE_FILE_AT_A_TIME if has_files else nullcontext():
        if has_files:
            backfill.record_all(backend)
        for _ in range(_ATTEMPTS):
            checked = check(backend, settings, solution, data)
            try:
                _store(backend, checked, invite_code)
            except (
                exc.IntegrityError
            ):  # another create took the slug or the number, and the next check sees it
                continue
            return _answer(service.find(backend, settings.slug), checked, invite_code)
    raise Unavailable(
        "Many competitions are being created at once. Send the same request again.", retry_after=1
    )


def _store(backend: Backend, checked: Checked, invite_code: str | None) -> None:
    drafted, inspection, competition_id = checked.draft, checked.inspection, secrets.token_hex(16)
    pool_parts = pools.serialise(drafted.pool)
    record = inspection.record.to_bytes() if inspection else b""
    with backend.database.write() as connection:
        _insert(connection, competition_id, drafted, invite_code)
        if inspection:
            sharing = [each.id for each in inspection.sharing]
            history.store(connection, checked.number, competition_id, drafted.settings.slug, record, sharing)
        pools.store(connection, competition_id, pool_parts)
        for file in drafted.rules.files:
            blobs.store(connection, competition_id, f"data/{file.name}", dict(drafted.files)[file.name])
        if drafted.withheld:
            drafted.withheld.store(connection, competition_id)
    backend.pools.get(pools.pool_key(competition_id, 0), lambda: drafted.pool)


def _answer(
    competition: service.Competition, checked: Checked, invite_code: str | None
) -> CreatedCompetition:
    return CreatedCompetition(
        **dict(service.public(competition)),
        warnings=[each.text for each in checked.cautions],
        serious_warnings=[each.text for each in checked.cautions if each.is_serious],
        advice=checked.draft.advice,
        invite_code=invite_code,
    )


def _require_possible(backend: Backend, settings: NewCompetition) -> None:
    with backend.database.read() as connection:
        _now_before_its_times(connection, settings)
        if settings.teams_from:
            enrolment.source_of_teams(connection, settings.teams_from)
        if connection.scalar(select(competitions.c.id).filter_by(slug=settings.slug)):
            raise Conflict(
                f"A competition called {settings.slug!r} exists. Choose another slug.", "slug_taken"
            )


def _new_ledger(draft: Draft, now: float) -> dict[str, Any]:
    deadline = draft.settings.deadline.timestamp() if draft.settings.deadline else None
    return {
        **_COUNTS,
        **draft.settings.model_dump(include={"team_quota", "daily_quota"}),
        "late": False,
        "deadline": deadline,
        "scheduled_at": schedule.following(draft.rules, now, deadline),
    }


def _now_before_its_times(connection: Connection, settings: NewCompetition) -> float:
    now: float = connection.execute(select(Now())).scalar_one()
    first_release = min(settings.release_times, default=None)
    for time, what in ((settings.deadline, "deadline"), (first_release, "first release")):
        service.require_future(time.timestamp() if time else None, now, what)
    return now


def _insert(connection: Connection, competition_id: str, draft: Draft, invite_code: str | None) -> None:
    settings = draft.settings
    now = _now_before_its_times(connection, settings)
    connection.execute(
        insert(competitions).values(
            id=competition_id,
            slug=settings.slug,
            title=settings.title or settings.slug,
            description=settings.description or "",
            rules=draft.rules.model_dump_json(),
            registration=settings.way_in,
            private=settings.private,
            invite_hash=token_hash(invite_code) if invite_code else None,
            created_at=now,
        )
    )
    connection.execute(insert(ledgers).values(competition_id=competition_id, **_new_ledger(draft, now)))
    if settings.teams_from:
        enrolment.copy_teams(connection, settings.teams_from, competition_id)
    for fingerprint in draft.solution.fingerprints:
        connection.execute(
            insert(label_fingerprints).values(
                fingerprint=fingerprint, competition_id=competition_id, slug=settings.slug
            )
        )
