"""When a closed competition may go on scoring. Exact held-back scores can reveal labels."""

from sqlalchemy import Connection, or_, select

from trueboard.competitions.publishing import history
from trueboard.storage.database import Now
from trueboard.storage.tables import competitions, label_fingerprints, ledgers


def competitions_at_risk(connection: Connection, competition_id: str) -> list[str]:
    """The open ones that hide the same rows. The fingerprints find those from before rows were recorded."""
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
