"""The host's call for a release or a check, and the list of those that are out."""

from typing import Any

from sqlalchemy import Connection, Row, select

from trueboard.backend import Backend
from trueboard.competitions.release import Locked, releasing
from trueboard.competitions.service import Competition
from trueboard.core.errors import NoEntries
from trueboard.errors import Conflict
from trueboard.schemas import Page, Window, moment
from trueboard.storage.tables import releases
from trueboard.submissions.schemas import Release


def release_round(
    backend: Backend, competition: Competition, number: int | None, key: str | None = None
) -> Release:
    """The round with this number, or else the next. One that is out already is not scored again."""
    with releasing(backend, competition.id, competition.rules) as locked:
        connection = locked.store.connection
        if (row := _done_already(locked, _rows(connection, competition), number, key)) is None:
            _release(locked, number, key)
            row = _rows(connection, competition)[-1]
    return _described(competition, row)


def _done_already(
    locked: Locked, done: list[Row[Any]], number: int | None, key: str | None
) -> Row[Any] | None:
    for row in done:
        if key and row.request_key == key and number not in (None, row.round):
            raise Conflict("This Idempotency-Key was used for another release.", "idempotency_key_reused")
        if row.round == number or (key and row.request_key == key):
            return row
    # A script that calls for each check must not fail because some have run by themselves.
    ran_itself = locked.rules.mechanism.runs_itself and any(row.automatic for row in done)
    return done[-1] if ran_itself and not locked.track.releases_left else None


def _release(locked: Locked, number: int | None, key: str | None) -> None:
    mechanism, following = locked.rules.mechanism, locked.ledger.released_rounds + 1
    noun = mechanism.release_noun
    if not mechanism.folds:
        raise Conflict(
            f"The mechanism {mechanism.spec.kind} has no releases. It scores on submission.", "not_rounds"
        )
    locked.ledger.require_open(f"no {noun} can be made")
    if not locked.track.releases_left:
        raise Conflict(
            f"All {len(mechanism.folds)} rounds are out, so no {noun} is left. Close it to get the final board.",
            "rounds_exhausted",
        )
    if number not in (None, following):
        raise Conflict(f"Round {following} comes next.", "round_out_of_order")
    try:
        locked.release_fold(request_key=key)
    except NoEntries as error:
        raise Conflict(
            f"No team has an entry yet, so a {noun} would only waste its fold.", "no_entries"
        ) from error


def past_releases(backend: Backend, competition: Competition, window: Window) -> Page[Release]:
    with backend.database.read() as connection:
        rows = _rows(connection, competition)[window.after : window.after + window.limit + 1]
    return window.page([_described(competition, row) for row in rows], lambda last: last.round)


def _rows(connection: Connection, competition: Competition) -> list[Row[Any]]:
    return list(
        connection.execute(
            select(releases).filter_by(competition_id=competition.id).order_by(releases.c.round)
        )
    )


def _described(competition: Competition, row: Row[Any]) -> Release:
    mechanism = competition.rules.mechanism
    is_withdrawn = mechanism.rescores and any(
        each.corrected_at >= moment(row.released_at) for each in competition.corrections
    )
    return Release(
        round=row.round,
        entries=row.entries,
        width=None if is_withdrawn else mechanism.release_width(row.entries),
        released_at=moment(row.released_at),
        automatic=row.automatic,
    )
