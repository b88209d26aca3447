"""The host's call for a release or a check, and the list of those that are out."""

from typing import Any

from sqlalchemy import Connection, Row, select

from trueboard.backend import Backend
from trueboard.competitions.release import Locked, releasing
from trueboard.competitions.service import Competition
from trueboard.core.errors import Closed, NoEntries, NoFoldLeft, NoReleases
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
        if (row := _done_already(_rows(connection, competition), number, key)) is None:
            _release(locked, number, key)
            row = _rows(connection, competition)[-1]
    return _described(competition, row)


def _done_already(done: list[Row[Any]], number: int | None, key: str | None) -> Row[Any] | None:
    for row in done:
        if key and row.request_key == key and number not in (None, row.round):
            raise Conflict("This Idempotency-Key was used for another release.", "idempotency_key_reused")
        if row.round == number or (key and row.request_key == key):
            return row
    return None


def _release(locked: Locked, number: int | None, key: str | None) -> None:
    mechanism, following = locked.rules.mechanism, locked.ledger.released_rounds + 1
    noun, count = mechanism.release_noun, len(mechanism.folds)
    if number not in (None, following) and locked.board.checks_left and not locked.ledger.is_over:
        raise Conflict(f"Round {following} comes next.", "round_out_of_order")
    try:
        locked.release_fold(request_key=key)
    except NoReleases:
        raise Conflict(
            f"The mechanism {mechanism.spec.kind} has no releases. It scores on submission.", "not_rounds"
        ) from None
    except Closed:
        raise Conflict(
            f"The competition has closed, so no {noun} can be made.", "competition_closed"
        ) from None
    except NoFoldLeft:
        why = "All the fresh rows are used" if count else "This competition keeps no fresh rows"
        raise Conflict(
            f"{why}, so no {noun} is left. Close it to get the final board.", "rounds_exhausted"
        ) from None
    except NoEntries:
        raise Conflict(
            f"No team has an entry to score, so a {noun} would only waste its rows.", "no_entries"
        ) from None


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
    is_corrected = any(each.corrected_at >= moment(row.released_at) for each in competition.corrections)
    return Release(
        round=row.round,
        entries=row.entries,
        width=competition.rules.mechanism.width_of_past_release(row.entries, is_corrected),
        released_at=moment(row.released_at),
        automatic=row.automatic,
    )
