"""Records for the competitions that were made before the database kept any."""

import contextlib

from sqlalchemy import exc

from trueboard.backend import Backend
from trueboard.competitions.publishing import history
from trueboard.competitions.publishing.inspection import hide_the_same_rows
from trueboard.errors import NotFound


def record_all(backend: Backend) -> None:
    """Call it before anything deletes a pool or a file, or relies on knowing which competitions share rows."""
    past = history.read(backend)
    for _ in past.unrecorded:  # each turn records one, here or in another request
        if not past.unrecorded:
            return
        each = past.unrecorded[0]
        with contextlib.suppress(exc.IntegrityError, NotFound):  # another request was quicker
            record = each.load()
            sharing = [other.id for other in past.recorded if hide_the_same_rows(record, other.load())]
            content = record.to_bytes()
            with backend.database.write() as connection:
                history.store(connection, past.next_number, each.id, each.slug, content, sharing)
        past = history.read(backend)
