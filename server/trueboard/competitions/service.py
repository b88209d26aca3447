"""Finding, editing, closing and deleting competitions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, delete, select, true, update

from trueboard.backend import Backend
from trueboard.competition_settings import SLUG, CompetitionEdit, Registration, Synthetic
from trueboard.competitions import announcements, schedule
from trueboard.competitions.explaining import how_scored
from trueboard.competitions.pools import pool_key
from trueboard.competitions.release import Locked, releasing, require_closed, wait_for_the_close
from trueboard.competitions.rules import PublicRules, Rules
from trueboard.competitions.schemas import (
    STORED_FILES,
    Announcement,
    Correction,
    DataFile,
    PublicCompetition,
    StoredFile,
)
from trueboard.core.estimates import noise_gap
from trueboard.core.mechanisms.base import Guarantee
from trueboard.datasets import store
from trueboard.errors import Conflict, Invalid, NotFound, Unavailable
from trueboard.files.cells import quoted
from trueboard.schemas import EVERYTHING, Window, moment
from trueboard.storage.ledger import LEDGER_COLUMNS, Ledger, lock
from trueboard.storage.tables import competitions, corrections, ledgers

_ABOUT = competitions.c[
    "slug", "title", "description", "registration", "created_at", "private", "files", "phase", "series_id"
]
_ALL = select(*_ABOUT, *LEDGER_COLUMNS).join_from(competitions, ledgers)
_BY_SLUG = _ALL.where(competitions.c.slug == bindparam("slug"))
_ANY = true()


class NoSuchCompetition(NotFound):
    def __init__(self, slug: str) -> None:
        super().__init__(
            f"There is no competition {slug[:70]!r}. `trueboard list` shows those that exist. "
            "A private one needs your token."
        )


@dataclass(frozen=True)
class Competition:
    """A competition as it stood when it was read."""

    slug: str
    title: str
    description: str
    registration: Registration
    created_at: float
    ledger: Ledger
    rules: Rules
    private: bool
    stored_files: Sequence[StoredFile] = ()
    corrections: Sequence[Correction] = ()
    announcements: Sequence[Announcement] = ()
    phase: str | None = None
    series_id: str | None = None

    @property
    def files(self) -> list[DataFile]:
        return [DataFile(name=each.name, size=each.size) for each in self.stored_files if not each.is_deleted]

    @property
    def deleted_files(self) -> list[str]:
        return [each.name for each in self.stored_files if each.is_deleted]

    @property
    def id(self) -> str:
        return self.ledger.competition_id

    @property
    def is_closed(self) -> bool:
        return self.ledger.closed_at is not None

    @property
    def guarantee(self) -> Guarantee:
        mechanism, guarantee = self.rules.mechanism, self.rules.mechanism.guarantee
        if self.ledger.most_entries and not self.rules.max_submissions:
            guarantee = mechanism.guarantee_for(self.ledger.most_entries)
        return mechanism.after_correction(guarantee) if self.ledger.corrections else guarantee

    @property
    def labels_key(self) -> str:
        """It keys what is worked out from the labels."""
        return pool_key(self.id, self.ledger.corrections)


def find(backend: Backend, slug: str, among: ColumnElement[bool] = _ANY) -> Competition:
    """Reading a competition first records any release or deadline that has come, so no timer is needed.

    It finds private ones too. A request goes through `privacy.find_for`.
    """
    row = None
    if re.fullmatch(SLUG, slug):
        with backend.database.read() as connection:
            row = connection.execute(_BY_SLUG.where(among), {"slug": slug}).first()
    if row is None:
        raise NoSuchCompetition(slug)
    return _up_to_date(backend, row)


def oldest_first(
    backend: Backend, among: ColumnElement[bool], window: Window = EVERYTHING
) -> list[Competition]:
    query = _ALL.where(among).order_by(competitions.c.created_at, competitions.c.slug)
    with backend.database.read() as connection:
        rows = connection.execute(query.offset(window.after).limit(window.limit + 1)).all()
    return [_up_to_date(backend, row) for row in rows]


def rules_of(backend: Backend, competition_id: str) -> Rules:
    def load() -> Rules:
        with backend.database.read() as connection:
            text = connection.scalar(select(competitions.c.rules).where(competitions.c.id == competition_id))
        if text is None:
            raise NotFound("The competition has been deleted.")
        return Rules.model_validate_json(text)

    rules: Rules = backend.rules.get(competition_id, load)
    return rules


def _up_to_date(backend: Backend, row: Row[Any]) -> Competition:
    ledger = Ledger.of(row[len(_ABOUT) :])
    rules = rules_of(backend, ledger.competition_id)
    if ledger.is_behind:
        # With a full disk it is shown as it stood. That reveals nothing, and every change catches up first.
        with suppress(Unavailable):
            ledger = wait_for_the_close(backend, ledger.competition_id, rules)
    corrected = _corrections(backend, ledger)
    return Competition(
        row.slug,
        row.title,
        row.description,
        row.registration,
        row.created_at,
        ledger,
        rules,
        row.private,
        STORED_FILES.validate_json(row.files),
        corrected,
        announcements.newest_first(backend.database, ledger, corrected),
        row.phase,
        row.series_id,
    )


def _corrections(backend: Backend, ledger: Ledger) -> list[Correction]:
    if not ledger.corrections:
        return []
    query = select(corrections).filter_by(competition_id=ledger.competition_id).order_by(corrections.c.number)
    with backend.database.read() as connection:
        rows = connection.execute(query.limit(ledger.corrections)).all()
    return [
        Correction(labels=row.labels, note=row.note, corrected_at=moment(row.corrected_at)) for row in rows
    ]


def public(competition: Competition) -> PublicCompetition:
    rules, ledger = competition.rules, competition.ledger
    sizes = {"test_size": rules.test_size, "heldback_size": rules.heldback_size}
    next_release, guarantee = ledger.next_release, competition.guarantee
    return PublicCompetition(
        **rules.model_dump(include=set(PublicRules.model_fields)),
        **dict(rules.scoring.public),
        unavailable=rules.scoring.why_unavailable,
        slug=competition.slug,
        title=competition.title,
        phase=competition.phase,
        description=competition.description,
        metric=rules.metric_name,
        metric_title=rules.metric.definition.title,
        higher_is_better=rules.metric.higher_is_better,
        takes=rules.metric.takes,
        mechanism=rules.requested_mechanism,
        how_scored=how_scored(rules, ledger.team_quota, ledger.daily_quota),
        remaining=rules.mechanism.terms.remaining(ledger.answered),
        registration=competition.registration,
        private=competition.private,
        terms=rules.terms_of_use,
        late=ledger.late,
        announcements=list(competition.announcements),
        corrections=list(competition.corrections),
        effect_of_correction=rules.mechanism.effect_of_correction,
        team_quota=ledger.team_quota,
        daily_quota=ledger.daily_quota,
        synthetic=Synthetic(**sizes) if rules.is_synthetic else None,
        pool_size=rules.pool_size,
        files=competition.files,
        teams=ledger.teams,
        submissions=ledger.submissions,
        status="closed" if competition.is_closed else "open",
        created_at=moment(competition.created_at),
        starts_at=None if ledger.starts_at is None else moment(ledger.starts_at),
        has_started=ledger.has_started,
        deadline=None if ledger.due is None else moment(ledger.due),
        closed_at=None if ledger.closed_at is None else moment(ledger.closed_at),
        released_rounds=ledger.released_rounds if rules.mechanism.folds else None,
        next_release=None if next_release is None else moment(next_release),
        awaits_first_submission=schedule.awaits_first_submission(rules, ledger),
        digits=rules.mechanism.terms.digits,
        has_checks=rules.mechanism.has_checks,
        keep_predictions=rules.keep_predictions,
        entries_per_team=rules.entries_per_team,
        models=rules.models,
        inputs=rules.inputs,
        guarantee=guarantee,
        width_units=rules.metric.other_units,
        noise_gap=guarantee.sigma and noise_gap(guarantee.sigma),
    )


def edit(backend: Backend, competition: Competition, changes: CompetitionEdit) -> Competition:
    with releasing(backend, competition.id, competition.rules) as locked:
        ledger, connection = locked.ledger, locked.store.connection
        if changes.model_fields_set & {"starts_at", "deadline"}:
            _move_times(locked, changes)
        if quotas := changes.model_dump(include={"team_quota", "daily_quota"}, exclude_unset=True):
            ledger.require_open("its quotas cannot be changed")
            vars(ledger).update(quotas)
        if changes.late and (slugs := store.open_competitions_hiding_rows_of(connection, competition.id)):
            raise Conflict(
                f"Late scores would reveal labels that are still hidden in {quoted(slugs)}. Close that first.",
                "rows_in_use",
            )
        if changes.late:
            store.note_exposure(connection, competition.id)
        if changes.late is not None:
            ledger.late = changes.late
        words = changes.model_dump(include={"title", "description"}, exclude_none=True)
        if words := words | changes.model_dump(include={"phase"}, exclude_unset=True):
            connection.execute(update(competitions).where(competitions.c.id == competition.id).values(words))
    return find(backend, competition.slug)


def _move_times(locked: Locked, changes: CompetitionEdit) -> None:
    ledger, connection = locked.ledger, locked.store.connection
    ledger.require_open("its start and its deadline cannot be moved")
    old = {"starts_at": ledger.starts_at, "deadline": ledger.due}
    wanted = changes.model_dump(include=set(old), exclude_unset=True)
    new = old | {name: time and time.timestamp() for name, time in wanted.items()}
    if "deadline" in wanted:
        require_future(new["deadline"], ledger.now, "deadline")
    if new["starts_at"] != ledger.starts_at and ledger.first_submission_at is not None:
        raise Conflict("A team has submitted, so the start cannot be moved.", "already_started")
    require_start_before(new["starts_at"], new["deadline"], "deadline")
    announcements.post_move(connection, ledger, "start", ledger.starts_at, new["starts_at"])
    announcements.post_move(connection, ledger, "deadline", ledger.due, new["deadline"])
    vars(ledger).update(ledger.deadlines_for(connection, new["deadline"]), starts_at=new["starts_at"])
    if new != old and not locked.rules.release_times:
        locked.schedule_after(ledger.now)


def require_start_before(starts_at: float | None, time: float | None, what: str) -> None:
    if starts_at and time and starts_at >= time:
        raise Invalid(f"starts_at must come before the {what}.", reason="starts_too_late")


def require_future(time: float | None, now: float, what: str) -> None:
    if time is not None and time <= now:
        raise Invalid(f"The {what} must be in the future. It is now {moment(now):%Y-%m-%d %H:%M:%S} UTC.")


def close(backend: Backend, competition: Competition, end_extensions: bool = False) -> Competition:
    """If uploads are being scored, the deadline becomes now, so that they count and no later one does."""
    with releasing(backend, competition.id, competition.rules) as locked:
        ledger = locked.ledger
        if not end_extensions and (names := ledger.teams_with_more_time(locked.store.connection)):
            raise Conflict(
                f"Closing would cut short the extension of {quoted(names)}, so nothing was closed. "
                "Wait for its end, or set end_extensions (--end-extensions).",
                "extensions_running",
            )
        if not ledger.is_over and backend.arrivals.any_before(locked.store.connection, ledger, ledger.now):
            ledger.deadline = ledger.now
        else:
            locked.board.close()
    if ledger.is_closing:
        require_closed(backend, competition.id, competition.rules)
    return find(backend, competition.slug)


def remove(backend: Backend, competition: Competition) -> None:
    """Its dataset stays, with the roles of the rows."""
    with backend.database.write() as connection:
        ledger = lock(connection, competition.id)
        store.note_deletion(
            connection, competition.id, ledger.closed_at or ledger.now, bool(ledger.submissions)
        )
        this_one = competitions.c.id == competition.id
        source = connection.scalar(select(competitions.c.teams_from_id).where(this_one))
        followers = update(competitions).filter_by(teams_from_id=competition.id)
        connection.execute(followers.values(teams_from_id=source))
        connection.execute(delete(competitions).where(this_one))
    for version in range(competition.ledger.corrections + 1):
        backend.pools.drop(pool_key(competition.id, version))
    backend.database.compact()


def data_file(competition: Competition, name: str) -> StoredFile:
    for file in competition.stored_files:
        if file.name == name and not file.is_deleted:
            return file
    raise NotFound(
        f"{competition.slug} has no file {name[:100]!r}. Its files: {[f.name for f in competition.files]}"
    )
