"""A class list, as Canvas, Moodle, Gradescope, a form or a spreadsheet exports it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from trueboard.errors import InvalidFile
from trueboard.files.cells import quoted
from trueboard.files.labels import named_column
from trueboard.files.reading_notes import about_rows
from trueboard.files.tables import Table, read_table
from trueboard.sizes import LARGEST_ROSTER, MOST_ROSTER_ROWS

# Headings as `_key` writes them, the likeliest first.
_NAMES = ("name", "fullname", "studentname", "student", "yourname", "yourfullname")
_FIRST_NAMES = ("firstname", "givenname", "givennames", "forename", "first")
_LAST_NAMES = ("lastname", "surname", "familyname", "last")
_IDS = ("rosterid", "id", "studentid", "sid", "idnumber", "studentnumber", "sisuserid", "userid")
_LOGINS = ("email", "emailaddress", "username", "loginid", "sisloginid")
_TEAMS = ("team", "teamname", "groupname", "group", "groups")
_USUAL_HEADINGS = (
    *("name", "full name", "student", "student name", "first name", "last name", "surname", "username"),
    *("id", "roster id", "student id", "id number", "student number", "email", "email address"),
    *("team", "team name"),
)

_NO_COLUMN = "none"
_NOT_PEOPLE = ("student, test", "test student", "total", "grand total", "average", "overall average")
_STAFF = re.compile(r"instructor|teacher|ta$|teaching|reader|grader|observer|designer|manager", re.IGNORECASE)
# What is written for "no team", as `_key` has it. Read as a name, it would give strangers one grade.
_NO_TEAM = re.compile(
    r"na|nan|null|none|noneyet|no(team|group)s?(yet)?|notapplicable|tb[acd]|unassigned|solo|alone|individual"
    r"|defaultgroup|notinagroup"
)
_LARGEST_USUAL_TEAM = 8
_EMAIL = r"[^@\s]+@[^@\s]+\.\w+"
_ANOTHER_PERSON = re.compile(
    r"parent|guardian|advis|supervis|tutor|mentor|instructor|teacher|partner|mate|member|emergency",
    re.IGNORECASE,
)
_FULL_NAME = r"[^\W\d_][^\d@_]*[ ,][^\d@_]+"


class Columns(NamedTuple):
    """The headings that the host named. `none` says that there is no such column."""

    name: str | None = None
    id: str | None = None
    team: str | None = None
    email: str | None = None


class RosterEntry(NamedTuple):
    row: int
    name: str
    roster_id: str | None
    team: str | None
    email: str | None  # as it is written
    gradebook: tuple[tuple[str, str], ...]  # the cells by which Canvas or Moodle knows this person


class ClassList(NamedTuple):
    entries: list[RosterEntry]
    notes: list[str]  # how the file was read


def read_roster(content: bytes, columns: Columns) -> ClassList:
    table = read_table(content, LARGEST_ROSTER, [*filter(None, columns), *_USUAL_HEADINGS], MOST_ROSTER_ROWS)
    name_at = _name_columns(table, columns)
    names = [
        " ".join(filter(None, parts)) for parts in zip(*(_cells(table, at) for at in name_at), strict=True)
    ]
    left_out = _extra_rows(table, names)
    rows = [row for row in range(len(table)) if row not in left_out]
    if not rows:
        raise InvalidFile("The roster lists no student.")
    if nameless := [row + 1 for row in rows if not names[row]]:
        raise InvalidFile(
            f"There is no name under {table.names[name_at[0]][:60]!r} in the rows {quoted(nameless)}. Fill them in, or "
            f"name another column with name_column (--name-column). The file has {table.listing}.",
            reason="unclear_names",
        )
    team_at = _team_column(table, columns.team, rows)
    id_at = _id_column(table, columns.id, rows, [*name_at, team_at])
    ids, teams = _whole_cells(table, id_at), _whole_cells(table, team_at)
    # A list of teams alone names each one on purpose.
    placeholders = {teams[row] for row in rows if _says_no_team(teams[row]) and team_at not in name_at}
    teams = ["" if each in placeholders else each for each in teams]
    email_at = _email_column(table, columns.email)
    emails, kept = _cells(table, email_at), _gradebook_columns(table, email_at)
    entries = [
        RosterEntry(
            row + 1,
            names[row],
            ids[row] or None,
            teams[row] or None,
            emails[row] or None,
            tuple((name, cells[row]) for name, cells in kept.items() if cells[row]),
        )
        for row in rows
    ]

    used: dict[str, Sequence[int | None]] = {
        "Names": name_at,
        "Ids": [id_at],
        "Teams": [team_at],
        "Addresses": [email_at],
    }
    notes = [
        f"{what} come from {quoted([table.names[at] for at in places if at is not None])}."
        for what, places in used.items()
        if places != [None]
    ]
    if team_at is None and not columns.team and table.named(besides=[*name_at, id_at, email_at]):
        notes.append("Each person is a team of one. If a column gives teams, name it with --team-column.")
    notes[:0] = [each.text for each in about_rows(table)]
    if skipped := [names[row] for row in sorted(left_out) if names[row]]:
        notes.append(f"Left out, since they are not students: {quoted(skipped)}.")
    if placeholders:
        notes.append(f"Read as no team, which makes a team of one: {quoted(sorted(placeholders))}.")
    if id_at is not None and (lacking := [each.name for each in entries if not each.roster_id]):
        notes.append(f"The file has no id for {quoted(lacking)}.")
    return ClassList(entries, notes)


def _says_no_team(cell: str) -> bool:
    return bool(re.fullmatch(r"[-\u2013\u2014?./]+", cell) or _NO_TEAM.fullmatch(_key(cell)))


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _cells(table: Table, at: int | None) -> list[str]:
    if at is None:
        return [""] * len(table)
    return [" ".join(cell.split()) for cell in table.columns[at].to_pylist()]


def _whole_cells(table: Table, at: int | None) -> list[str]:
    """pandas writes whole numbers as 12.0 once their column has a gap."""
    return [re.sub(r"^(\d+)\.0+$", r"\1", cell) for cell in _cells(table, at)]


def _called(table: Table, keys: Sequence[str]) -> list[int]:
    """The columns with these headings, in the order of `keys`."""
    headings = [heading for key in keys for heading in table.names if _key(heading) == key]
    return [at for heading in headings if (at := table.find(heading)) is not None]


def _asking(table: Table, words: str, unless: str = "$^") -> list[int]:
    """The columns that have one of these words in their heading, as a form's question does."""
    spaced = [re.sub(r"[\W_]+", " ", heading.casefold()) for heading in table.names]
    return [
        at
        for at, heading in enumerate(spaced)
        if re.search(rf"\b({words})\b", heading)
        and not re.search(rf"\b({unless})\b", heading)
        and not re.search(r"\(\d+\)$", table.names[at])  # one of Canvas's assignments
    ]


def _written_as(table: Table, pattern: str) -> list[int]:
    """The columns in which most cells have this form, whatever language their headings are in."""
    fitting = {
        at: sum(bool(re.fullmatch(pattern, cell)) for cell in _cells(table, at)) for at in table.named()
    }
    return [at for at, count in fitting.items() if count > len(table) / 2]


def _as_given(table: Table, heading: str, flag: str) -> int | None:
    is_declined = heading.casefold() == _NO_COLUMN and table.find(heading) is None
    return None if is_declined else named_column(table, heading, flag)


def _name_columns(table: Table, columns: Columns) -> list[int]:
    if columns.name:
        headings = [columns.name] if table.find(columns.name) is not None else columns.name.split(",")
        return [named_column(table, heading, "--name-column") for heading in headings]
    whole, first, last = (_called(table, keys)[:1] for keys in (_NAMES, _FIRST_NAMES, _LAST_NAMES))
    if first and last:
        return first + last
    if whole:  # beside one part of a name, `name` is the other
        return first + whole + last if _key(table.names[whole[0]]) == "name" else whole
    others = "team|group|user|login|file"
    first, last = _asking(table, "first name", others), _asking(table, "last name|surname", others)
    if len(first) == len(last) == 1 and first != last:
        return first + last
    found = _asking(table, "name", others) or (_called(table, ["username"]) + _called(table, _TEAMS))[:1]
    # A heading in another language may be the teams', so only a table with no such column speaks for itself.
    if not found and all(len(set(_cells(table, at))) == len(table) for at in table.named()):
        found = _written_as(table, _FULL_NAME)
    if len(found) != 1:
        raise InvalidFile(
            "A roster needs a column called 'name', or say which has the names with name_column (--name-column). "
            f"The file has {table.listing}.",
            reason="unclear_names",
        )
    return found


def _extra_rows(table: Table, names: Sequence[str]) -> set[int]:
    """Rows for the staff, and those that a gradebook adds for itself: Canvas has some under its header."""
    roles = _cells(table, next(iter(_called(table, ["role", "roles"])), None))
    first = names.index("Points Possible") + 1 if "Points Possible" in names[:3] else 0
    lines = ["".join(cells) for cells in zip(*(_cells(table, at) for at in table.named()), strict=True)]
    return {
        row
        for row, name in enumerate(names)
        if row < first
        or name.casefold() in _NOT_PEOPLE
        or (_STAFF.match(roles[row]) and "student" not in roles[row].casefold())
        or not (name or any(map(str.isalnum, lines[row])))
    }


def _team_column(table: Table, heading: str | None, rows: Sequence[int]) -> int | None:
    if heading:
        return _as_given(table, heading, "--team-column")
    found = _called(table, _TEAMS)[:1] or _asking(table, "team|group", "score|grade|points|size|role")
    if not found:
        return None
    cells = _cells(table, found[0])
    sizes = Counter(cells[row] for row in rows if cells[row] and not _says_no_team(cells[row]))
    # A course's groups are as often its tutorials, and a question about teams may be answered with yes or no.
    is_plain = _key(table.names[found[0]]) in ("team", "teamname") or (
        max(sizes.values(), default=0) <= _LARGEST_USUAL_TEAM
        and not any("," in name or name.casefold() in ("yes", "no") for name in sizes)
    )
    if len(found) > 1 or not is_plain:
        raise InvalidFile(
            f"It is not clear whether {quoted([table.names[at] for at in found])} gives the teams. Name the "
            f"column with team_column (--team-column), or give {_NO_COLUMN!r} for a team of one each.",
            reason="unclear_teams",
        )
    return found[0] if any(cells[row] for row in rows) else None


def _email_column(table: Table, heading: str | None) -> int | None:
    """Whoever owns the address holds the student's seat, so a doubtful column is left for the host to name."""
    if heading:
        return _as_given(table, heading, "--email-column")
    own = [at for at in _written_as(table, _EMAIL) if not _ANOTHER_PERSON.search(table.names[at])]
    found = _called(table, ["email", "emailaddress"])[:1] or own
    return found[0] if len(found) == 1 else None


def _gradebook_columns(table: Table, email_at: int | None) -> dict[str, list[str]]:
    # Another system's number in Canvas's column ID would give the grade to another student.
    is_canvas = _called(table, ["student", "lastname"]) and _called(table, ["sisloginid", "sisuserid"])
    is_groups = _called(table, ["canvasuserid"])
    headings = {
        "ID": ["canvasuserid", *["id"] * bool(is_canvas)],
        "SIS User ID": ["sisuserid", *["userid"] * bool(is_groups)],
        "SIS Login ID": ["sisloginid", "loginid"],
        "Section": ["section", "sections"],
        "ID number": ["idnumber"],
        "Username": ["username"],
    }
    found = {name: next(iter(_called(table, keys)), None) for name, keys in headings.items()}
    return {name: _whole_cells(table, at) for name, at in {**found, "Email address": email_at}.items()}


def _id_column(
    table: Table, heading: str | None, rows: Sequence[int], used: Collection[int | None]
) -> int | None:
    if heading:
        return _as_given(table, heading, "--id-column")
    # Microsoft Forms numbers its responses in a column called ID.
    is_form = bool(_called(table, ["completiontime"]))
    found = _called(table, [key for key in _IDS if not (is_form and key == "id")])
    asked = [
        at for at in _asking(table, "id|student number", "team|group") if table.names[at].lower() != "id"
    ]
    found = [
        *(found or (asked if len(asked) == 1 else [])),
        *_called(table, _LOGINS),
        *_written_as(table, _EMAIL),
    ]
    if not found and table.named(besides=[*used, *_called(table, ["timestamp", "role", "roles"])]):
        raise InvalidFile(
            "Call the column to keep for grading 'id', or name it with id_column (--id-column), or give "
            f"{_NO_COLUMN!r} to keep only the names. The file has {table.listing}.",
            reason="unclear_ids",
        )
    # Moodle exports an ID number even where the site has none.
    filled = (at for at in found if any(map(_cells(table, at).__getitem__, rows)))
    return next(filled, None)
