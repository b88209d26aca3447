"""The host's view of a test server's database."""

from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.pools import pool_of
from trueboard.competitions.service import find
from trueboard.settings import Settings
from trueboard.storage import tables
from trueboard.storage.database import Database


def competition_id(connection, slug):
    return connection.scalar(select(tables.competitions.c.id).filter_by(slug=slug))


def rows(server, slug, table):
    database = Database(server.database_url)
    with database.read() as connection:
        query = select(table).filter_by(competition_id=competition_id(connection, slug))
        found = connection.execute(query.order_by(*table.primary_key)).all()
    database.engine.dispose()
    return found


def prediction_blobs(server, slug):
    return {row.name for row in rows(server, slug, tables.blobs) if row.name.startswith("predictions/")}


def execute(server, statement):
    database = Database(server.database_url)
    with database.write() as connection:
        connection.execute(statement)
    database.engine.dispose()


def holdout(server, slug):
    """A competition's labels and test rows, as stored."""

    backend = Backend(Settings(database_url=server.database_url))
    competition = find(backend, slug)
    secrets = pool_of(backend, competition.id, competition.rules).holdout
    backend.database.engine.dispose()
    return secrets


def tables_that_mention(server, wanted_id):
    database = Database(server.database_url)
    with database.read() as connection:
        found = {
            table.name
            for table in tables.metadata.sorted_tables
            if "competition_id" in table.c
            and connection.execute(select(table).filter_by(competition_id=wanted_id)).first()
        }
    database.engine.dispose()
    return found
