"""tokens.csv, ready for a mail merge."""

import codecs
from collections.abc import Iterable
from typing import Any

from trueboard.files.writing import report_csv


def tokens_csv(made: Iterable[Any]) -> bytes:
    """From the server's `TeamToken`s or the client's. Without the byte-order mark, Excel garbles accented names."""
    rows = ([each.roster_id, each.member, each.token, each.name, each.email, each.link] for each in made)
    return codecs.BOM_UTF8 + report_csv(["roster_id", "name", "token", "team", "email", "link"], rows)
