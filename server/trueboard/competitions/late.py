"""When a closed competition may go on scoring, or show more than its final board. Either can reveal labels."""

from sqlalchemy import Connection, or_, select

from trueboard.backend import Backend
from trueboard.competitions.publishing import backfill, history
from trueboard.storage.database import Now
from trueboard.storage.tables import competitions, label_fingerprints, ledgers


def is_hidden_elsewhere(backend: Backend, competition_id: str) -> bool:
    """Whether an open competition hides rows of this one's pool."""
    backfill.record_all(backend)
    with backend.database.read() as connection:
        return bool(history.open_competitions_hiding_rows_of(connection, competition_id))


def competitions_at_risk(connection: Connection, competition_id: str) -> list[str]:
    """The open ones that hide the same rows. The fingerprints also find pools too small to match by rows."""
    own = select(label_fingerprints.c.fingerprint).filter_by(competition_id=competition_id).correlate(None)
    twins = select(label_fingerprints.c.competition_id).where(label_fingerprints.c.fingerprint.in_(own))
    query = (
        select(competitions.c.slug)
        .join_from(competitions, ledgers)
        .where(competitions.c.id.in_(twins), competitions.c.id != competition_id)
        .where(ledgers.c.closed_at.is_(None), or_(ledgers.c.deadline.is_(None), ledgers.c.deadline > Now()))
    )
    sharing = history.open_competitions_hiding_rows_of(connection, competition_id)
    return sorted({*sharing, *connection.scalars(query)})
