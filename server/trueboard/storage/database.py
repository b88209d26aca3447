"""Connections and transactions, alike on SQLite and PostgreSQL."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, exc, func, make_url, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from trueboard.errors import Invalid, Unavailable

_log = logging.getLogger("trueboard")

_PATIENCE = 30  # seconds to wait for a lock or a connection
_OUTAGES = ("OperationalError", "InterfaceError", "InternalError")
_UNTRANSLATABLE_CHARACTER = "22P05"

# READ COMMITTED keeps current what is read after a lock. The timeouts keep a replica that hangs with a
# competition's lock from stopping the others for good. Behind PgBouncer only a transaction can hold settings.
_POSTGRESQL_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on; "
    f"SET LOCAL lock_timeout = '{_PATIENCE}s'; SET LOCAL idle_in_transaction_session_timeout = '{2 * _PATIENCE}s'"
)


class Now(FunctionElement[float]):
    """The database's clock, in seconds since 1970. Replicas' own clocks may disagree."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "round((julianday('now') - 2440587.5) * 86400.0, 3)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    # now() would give the start of the transaction, from before the wait for the lock.
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS double precision)"


class _KeptOpen:
    """SQLite's connections cannot go stale, and the way through the engine's pool costs more than a query."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._idle: list[Connection] = []
        event.listen(engine, "engine_disposed", self._close)

    @contextmanager
    def lend(self) -> Iterator[Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._engine.connect()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        connection.rollback()
        self._idle.append(connection)

    def _close(self, _: Engine) -> None:
        while self._idle:
            connection = self._idle.pop()
            connection.detach()  # or closing would only hand it back to the pool
            connection.close()


class Database:
    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self.sqlite_path = Path(parsed.database or "") if parsed.drivername == "sqlite" else None
        self.engine = _sqlite_engine(parsed) if self.sqlite_path else _postgresql_engine(parsed)
        # A `Statement` raises the driver's own errors, and everything else SQLAlchemy's.
        self._outages: tuple[type[Exception], ...] = (
            exc.TimeoutError,
            *(getattr(source, name) for source in (exc, self.engine.dialect.dbapi) for name in _OUTAGES),
        )
        # Neither driver begins anything by itself.
        self._begin = "BEGIN IMMEDIATE" if self.sqlite_path else _POSTGRESQL_BEGIN
        self._connect: Callable[[], AbstractContextManager[Connection]] = (
            _KeptOpen(self.engine).lend if self.sqlite_path else self.engine.connect
        )
        # SQLite's waiting writers poll. A process's threads queue here instead.
        self._writer = threading.Lock() if self.sqlite_path else nullcontext()
        self._thread = threading.local()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A thread that holds a connection reads on that one. Were it to wait for a second, all could be waiting."""
        if (held := getattr(self._thread, "connection", None)) is not None:
            yield held
            return
        try:
            with self._connect() as connection:
                self._thread.connection = connection
                try:
                    yield connection
                finally:
                    self._thread.connection = None
        except self._outages as error:
            _log.warning("storage failed: %s", getattr(error, "orig", error))
            if not self.sqlite_path and not isinstance(error, exc.SQLAlchemyError):
                self.engine.dispose()  # SQLAlchemy did not see this, and would try each stale connection in turn
            detail = "The database is unavailable. Send the same request again shortly."
            raise Unavailable(detail, retry_after=1) from error
        except Exception as error:
            if getattr(getattr(error, "orig", error), "sqlstate", None) == _UNTRANSLATABLE_CHARACTER:
                raise Invalid(
                    "This server's database cannot store one of these characters. Use plainer ones, "
                    "or ask the host to move it to the encoding UTF8."
                ) from error
            raise

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block has ended. On SQLite it holds the one write lock."""
        with self._writer, self.read() as connection, connection.begin():
            connection.connection.cursor().execute(self._begin)
            yield connection

    @contextmanager
    def change_schema(self) -> Iterator[Connection]:
        """`write`, for migrations.

        SQLite alters a table by copying it and dropping the old one. While foreign keys are enforced, that
        drop deletes every row that refers to the table. They can be turned off only outside a transaction.
        """
        if not self.sqlite_path:
            with self.write() as connection:
                self.exclude_other_starts(connection)
                yield connection
            return
        with self._writer, self.read() as connection:
            driver = connection.connection.cursor()
            driver.execute("PRAGMA foreign_keys = OFF")
            try:
                with connection.begin():
                    driver.execute(self._begin)
                    yield connection
            finally:
                driver.execute("PRAGMA foreign_keys = ON")

    def compact(self, erase: bool = False) -> None:
        """Free the room of what was deleted. `erase` rewrites the rest, so that no trace stays, and writers wait."""
        with self._writer, self.read() as connection:
            if not self.sqlite_path:
                connection.exec_driver_sql(f"VACUUM {'FULL' * erase} blobs, dataset_parts, dataset_tables")
                return
            # It takes one rewriting before a file can shrink without.
            can_shrink = connection.exec_driver_sql("PRAGMA auto_vacuum").scalar()
            work = (
                "PRAGMA incremental_vacuum"
                if can_shrink and not erase
                else "PRAGMA auto_vacuum = INCREMENTAL; VACUUM"
            )
            connection.connection.cursor().executescript(f"{work}; PRAGMA wal_checkpoint(TRUNCATE)")

    def exclude_other_starts(self, connection: Connection) -> None:
        """Within `write`: wait until no other starting server is setting the database up."""
        if not self.sqlite_path:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(int.from_bytes(b"truebrd"))))


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed.set(drivername="sqlite")
    raise Invalid("The database URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE.")


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={"isolation_level": None, "timeout": _PATIENCE},
        pool_size=8,
        max_overflow=-1,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={"connect_timeout": 5, "client_encoding": "utf8"},
        isolation_level="AUTOCOMMIT",
        pool_size=10,
        max_overflow=0,
        pool_timeout=_PATIENCE,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect", insert=True)
    def configure(connection: Any, _: Any) -> None:
        # A pooler such as PgBouncer makes up a process id. Its next server may lack a prepared statement.
        if connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid:
            connection.prepare_threshold = None
        connection.rollback()

    return engine
