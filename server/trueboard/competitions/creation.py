"""Checking a new competition against the earlier ones, and storing it whole or not at all."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, exc, insert, select

from trueboard.backend import Backend
from trueboard.competition_settings import NewCompetition
from trueboard.competitions import cautions, enrolment, pools, schedule, service, withholding
from trueboard.competitions.doubtful_labels import ask_about_labels
from trueboard.competitions.drafting import Draft, draft
from trueboard.competitions.inspection import inspect_files
from trueboard.competitions.recording import DatasetRecord, write_published
from trueboard.competitions.schemas import STORED_FILES, CreatedCompetition, StoredFile
from trueboard.core.notices import Notice
from trueboard.datasets.data_files import Upload
from trueboard.datasets.hashing import Rows
from trueboard.datasets.leaks import check_files
from trueboard.datasets.store import Shelf
from trueboard.errors import Conflict, Unavailable
from trueboard.storage import blobs
from trueboard.storage.database import Now
from trueboard.storage.ledger import Ledger
from trueboard.storage.tables import competitions, ledgers
from trueboard.tokens import new_token, token_hash

_ATTEMPTS = 20
_COUNTS = dict.fromkeys(
    ("answered", "submissions", "teams", "released_rounds", "most_entries", "revision", "corrections"), 0
)
# It only spares work. Between processes, the number of a dataset's use decides who was first.
_ONE_FILE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class ApprovedDraft:
    draft: Draft
    warnings: list[Notice]
    published: dict[str, Rows]  # what its data files give away of stored tables
    number: int  # of its first use of a dataset
    series_id: str | None  # of the series that it goes on with

    @property
    def files(self) -> list[StoredFile]:
        made = dict(self.draft.prepared.made if self.draft.prepared else ())
        return [
            StoredFile.of(name, content, f"data/{name}", name in made) for name, content in self.draft.files
        ]

    @property
    def left_out(self) -> list[str]:
        return self.draft.prepared.left_out if self.draft.prepared else []


def check(
    backend: Backend,
    settings: NewCompetition,
    solution: bytes | None,
    data: Sequence[Upload],
    owner_id: str | None = None,
) -> ApprovedDraft:
    """All that `create` would refuse, ask or warn of. It stores nothing."""
    _require_possible(backend, settings)
    series_id = service.find(backend, settings.teams_from).series_id if settings.teams_from else None
    shelf = Shelf(backend.database, owner_id, series_id)
    number = shelf.next_number()
    drafted = draft(settings, solution, data, shelf)
    if drafted.withheld:
        withholding.require_room(drafted.withheld, backend.settings.model_memory_mb)
    if prepared := drafted.prepared:
        if data:
            check_files(prepared.hidden, drafted.contents, drafted.questions)
        sharing = [use.competition_id for use in prepared.past.hiders(prepared.pool_rows) if use.is_open]
        withholding.require_kept(backend, drafted.rules, sharing if drafted.files else [])
    published = inspect_files(backend, shelf, drafted.contents, drafted.questions)
    cautions.ask_about_folds(drafted)
    ask_about_labels(drafted)
    drafted.questions.require_answered()
    return ApprovedDraft(drafted, cautions.warnings_for(drafted), published, number, series_id)


def dry_run(
    backend: Backend,
    settings: NewCompetition,
    solution: bytes | None,
    data: Sequence[Upload],
    owner_id: str | None = None,
) -> CreatedCompetition:
    approved = check(backend, settings, solution, data, owner_id)
    with backend.database.read() as connection:
        now = _now_before_its_times(connection, settings)
    ledger = Ledger(competition_id="", closed_at=None, now=now, **_new_ledger(approved.draft, now))
    words = (settings.slug, settings.title or settings.slug, settings.description or "")
    competition = service.Competition(
        *words,
        settings.way_in,
        now,
        ledger,
        approved.draft.rules,
        settings.private,
        approved.files,
        phase=settings.phase,
    )
    return _answer(competition, approved, None)


def create(
    backend: Backend,
    settings: NewCompetition,
    solution: bytes | None,
    data: Sequence[Upload],
    owner_id: str | None = None,
) -> CreatedCompetition:
    invite_code = settings.invite_code or (new_token("invite") if settings.registration == "invite" else None)
    with _ONE_FILE_AT_A_TIME if solution is not None or data else nullcontext():
        for _ in range(_ATTEMPTS):
            approved = check(backend, settings, solution, data, owner_id)
            # Another create may take the slug or the number first, and the next check sees it.
            with suppress(exc.IntegrityError):
                _store(backend, approved, invite_code, owner_id)
                return _answer(service.find(backend, settings.slug), approved, invite_code)
    raise Unavailable(
        "Many competitions are being created at once. Send the same request again.", retry_after=1
    )


def _store(backend: Backend, approved: ApprovedDraft, invite_code: str | None, owner_id: str | None) -> None:
    drafted, competition_id = approved.draft, secrets.token_hex(16)
    pool_parts = pools.serialise(drafted.pool)
    record = drafted.prepared and DatasetRecord.of(drafted, drafted.prepared)
    with backend.database.write() as connection:
        _insert(connection, competition_id, approved, invite_code)
        enrolment.enrol(connection, competition_id, drafted.settings.teams_from, owner_id)
        if record:
            record.write(
                connection, competition_id, approved.series_id or competition_id, owner_id, approved.number
            )
        number = approved.number + bool(record)
        write_published(connection, approved.published, competition_id, drafted.settings.slug, number)
        pools.store(connection, competition_id, pool_parts)
        for file, (_, content) in zip(approved.files, drafted.files, strict=True):
            blobs.store(connection, competition_id, file.blob, content)
        if drafted.withheld:
            withholding.store(connection, competition_id, drafted.withheld)
    backend.pools.get(pools.pool_key(competition_id, 0), lambda: drafted.pool)


def _answer(
    competition: service.Competition, approved: ApprovedDraft, invite_code: str | None
) -> CreatedCompetition:
    return CreatedCompetition(
        **dict(service.public(competition)),
        warnings=[each.text for each in approved.warnings],
        warning_codes=[each.code for each in approved.warnings],
        left_out=approved.left_out,
        advice=approved.draft.advice,
        invite_code=invite_code,
    )


def _require_possible(backend: Backend, settings: NewCompetition) -> None:
    if settings.registration == "verified" and not backend.settings.ways_in:
        raise Conflict(
            "This server can verify no address. Its operator can set up mail or single sign-on.",
            "mail_not_configured",
        )
    with backend.database.read() as connection:
        _now_before_its_times(connection, settings)
        if connection.scalar(select(competitions.c.id).filter_by(slug=settings.slug)):
            raise Conflict(
                f"A competition called {settings.slug!r} exists. Choose another slug.", "slug_taken"
            )


def _new_ledger(draft: Draft, now: float) -> dict[str, Any]:
    starts_at, deadline = (
        time.timestamp() if time else None for time in (draft.settings.starts_at, draft.settings.deadline)
    )
    return {
        **_COUNTS,
        **draft.settings.model_dump(include={"team_quota", "daily_quota"}),
        "late": False,
        "starts_at": starts_at,
        "deadline": deadline,
        "scheduled_at": schedule.following(draft.rules, max(now, starts_at or 0), deadline),
    }


def _now_before_its_times(connection: Connection, settings: NewCompetition) -> float:
    now: float = connection.execute(select(Now())).scalar_one()
    first_release = min(settings.release_times, default=None)
    for time, what in ((settings.deadline, "deadline"), (first_release, "first release")):
        service.require_future(time.timestamp() if time else None, now, what)
        if time and settings.starts_at:
            service.require_start_before(settings.starts_at.timestamp(), time.timestamp(), what)
    return now


def _insert(
    connection: Connection, competition_id: str, approved: ApprovedDraft, invite_code: str | None
) -> None:
    draft, settings = approved.draft, approved.draft.settings
    now = _now_before_its_times(connection, settings)
    connection.execute(
        insert(competitions).values(
            id=competition_id,
            slug=settings.slug,
            title=settings.title or settings.slug,
            description=settings.description or "",
            phase=settings.phase,
            series_id=approved.series_id or competition_id,
            rules=draft.rules.model_dump_json(),
            files=STORED_FILES.dump_json(approved.files).decode(),
            registration=settings.way_in,
            private=settings.private,
            invite_hash=token_hash(invite_code) if invite_code else None,
            created_at=now,
        )
    )
    connection.execute(insert(ledgers).values(competition_id=competition_id, **_new_ledger(draft, now)))
