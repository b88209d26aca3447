"""Which team names count as the same."""

import re
import unicodedata

from sqlalchemy import select, update

from trueboard.storage.database import Database
from trueboard.storage.tables import teams

# What Unicode says to draw as nothing (Default_Ignorable_Code_Point), beyond its category Cf.
_INVISIBLE = re.compile(
    "[\u034f\u17b4\u17b5\u180b-\u180f\u2065\ufe00-\ufe0f\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# Letters and symbols that are drawn as a space: Hangul fillers, empty Braille and the like.
_BLANK = re.compile("[\u115f\u1160\u3164\uffa0\u2800\ufffc\U0001d159]")


def as_seen(name: str) -> str:
    """Names that look alike are one name: case, spacing and invisible characters do not count."""
    visible = "".join(each for each in _INVISIBLE.sub("", name) if unicodedata.category(each) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", _BLANK.sub(" ", visible)).casefold().split())


def refresh_keys(database: Database) -> None:
    """Bring the stored keys in line with `as_seen`, which changes with trueboard and with Python's Unicode.

    Of stored teams that now look alike, one gets the key, which bars the name. All of them play on.
    """
    beyond_ascii = select(teams.c.competition_id, teams.c.id, teams.c.name, teams.c.name_key).where(
        teams.c.name.regexp_match("[^ -~]")
    )
    with database.write() as connection:
        database.exclude_other_starts(connection)
        for competition_id, team_id, name, stored in connection.execute(beyond_ascii).all():
            key = as_seen(name)
            holder = select(teams.c.id).filter_by(competition_id=competition_id, name_key=key)
            if key != stored and connection.scalar(holder) is None:
                team = update(teams).filter_by(competition_id=competition_id, id=team_id)
                connection.execute(team.values(name_key=key))
