"""A class list or any other table of teams."""

from typing import NamedTuple

from trueboard.errors import InvalidFile
from trueboard.files.cells import require_short_text
from trueboard.files.tables import read_table
from trueboard.sizes import LARGEST_ROSTER, MOST_ROSTER_ROWS

_NAME_COLUMNS = ("team", "team_name", "name", "full_name", "student", "student_name", "username")
_ID_COLUMNS = ("roster_id", "id", "student_id", "id_number", "student_number", "email", "email_address")


class RosterEntry(NamedTuple):
    name: str
    roster_id: str | None


def read_roster(content: bytes) -> list[RosterEntry]:
    table = read_table(content, LARGEST_ROSTER, [*_NAME_COLUMNS, *_ID_COLUMNS], MOST_ROSTER_ROWS)
    name_index, id_index = table.find(*_NAME_COLUMNS), table.find(*_ID_COLUMNS)
    if name_index is None:
        raise InvalidFile(
            f"A roster needs a column called 'name', and may have 'id'. The file has {table.listing}."
        )
    require_short_text(table.columns[name_index], "name")
    names = [" ".join(name.split()) for name in table.columns[name_index].to_pylist()]
    if id_index is None:
        if table.named(besides=[name_index]):
            raise InvalidFile(
                f"Call the column to keep for grading 'id', or keep only the names. The file has {table.listing}."
            )
        return [RosterEntry(name, None) for name in names]
    require_short_text(table.columns[id_index], "id")
    return list(map(RosterEntry, names, table.columns[id_index].to_pylist()))
