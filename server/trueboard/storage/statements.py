"""The few statements that run for every submission, sent straight to the driver.

SQLAlchemy takes several times as long to execute one of them as SQLite does.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import ClauseElement, Connection
from sqlalchemy.dialects import postgresql, sqlite

_DIALECTS = {"sqlite": sqlite, "postgresql": postgresql}


class Statement:
    """Compiled once for each database. An insert or update sets the columns that its values name.

    Values and rows are the driver's own, so a boolean comes back from SQLite as 0 or 1.
    """

    def __init__(self, clause: ClauseElement) -> None:
        self._clause = clause

    def all(self, connection: Connection, **values: Any) -> list[Any]:
        return list(self._cursor(connection).execute(self._text(connection, values), values).fetchall())

    def first(self, connection: Connection, **values: Any) -> Any:
        rows = self.all(connection, **values)  # reading to the end lets go of SQLite's snapshot
        return rows[0] if rows else None

    def run(self, connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        cursor, text = self._cursor(connection), self._text(connection, rows[0])
        if len(rows) == 1:
            cursor.execute(text, rows[0])
        else:
            cursor.executemany(text, rows)

    def _cursor(self, connection: Connection) -> Any:
        return connection.connection.cursor()

    def _text(self, connection: Connection, values: Mapping[str, Any]) -> str:
        return _compiled(self._clause, connection.dialect.name, tuple(values))


@cache
def _compiled(clause: ClauseElement, database: str, names: tuple[str, ...]) -> str:
    dialect = _DIALECTS[database].dialect(paramstyle="named" if database == "sqlite" else "pyformat")
    return str(clause.compile(dialect=dialect, column_keys=list(names)))
