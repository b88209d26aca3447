"""Code and reports that come with a submission. They are only ever stored, and handed out inside a zip."""

import hashlib
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from tempfile import TemporaryFile
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select

from trueboard.backend import Backend
from trueboard.competitions.release import Locked
from trueboard.competitions.service import Competition
from trueboard.core.lines import finals
from trueboard.errors import Conflict, Invalid, NotFound, TooLarge, TooMany
from trueboard.files.archives import beside_the_table
from trueboard.schemas import moment
from trueboard.sizes import LARGEST_ATTACHMENTS, MB, MOST_ATTACHMENTS, in_words
from trueboard.storage import blobs
from trueboard.storage.lines import lines
from trueboard.storage.tables import attachments, submissions

Attached = Mapping[str, bytes]
"""By their names."""

_LONGEST_NAME = 200
_NOT_IN_A_NAME = re.compile(r'[<>:"|?*/\\]')


def gather(sent: Sequence[tuple[str, bytes]], table: bytes) -> Attached:
    """Those that were sent apart, and the other files of a zip that holds the `table`."""
    files = [*sent, *beside_the_table(table, _require_within_limits)]
    _require_within_limits([len(content) for _, content in files])
    attached: dict[str, bytes] = {}
    for given, content in files:
        name = _safe_path(given)
        if name.casefold() in map(str.casefold, attached):
            raise Invalid(f"Two attachments are called {name!r}. Rename one.", reason="attachment_name")
        attached[name] = content
    return attached


def _require_within_limits(sizes: Sequence[int]) -> None:
    if len(sizes) > MOST_ATTACHMENTS or sum(sizes) > LARGEST_ATTACHMENTS:
        raise TooLarge(
            f"A submission takes up to {MOST_ATTACHMENTS} attachments, of {in_words(LARGEST_ATTACHMENTS)} in all. "
            f"This would have {len(sizes):,}, of {in_words(sum(sizes))}. The other files of a zip count too.",
            reason="attachments",
        )


def _safe_path(given: str) -> str:
    """One that stays inside its folder wherever the zip is unpacked."""
    path = "/".join(_safe_name(part) for part in re.split(r"[/\\]", given) if part.strip(". "))
    if not path or len(path.encode()) > _LONGEST_NAME:
        raise Invalid(f"An attachment needs a name of up to {_LONGEST_NAME} bytes.", reason="attachment_name")
    return path


def _safe_name(text: str) -> str:
    return _NOT_IN_A_NAME.sub("_", "".join(each if each.isprintable() else "_" for each in text))


def store(locked: Locked, team_id: int, submission_id: int, attached: Attached, storage_limit: int) -> None:
    """Sending a submission again adds to its attachments, and replaces those of the same names."""
    connection, competition_id = locked.store.connection, locked.ledger.competition_id
    whose = {"competition_id": competition_id, "team_id": team_id}
    own = {**whose, "submission_id": submission_id}
    earlier = {row.name: row for row in connection.execute(select(attachments).filter_by(**own))}
    digests = {name: hashlib.sha256(content).digest() for name, content in attached.items()}
    new = [name for name in attached if name not in earlier or earlier[name].digest != digests[name]]
    if not new:
        return
    if locked.store.is_closed and not (locked.ledger.late and locked.store.records[submission_id].late):
        raise Conflict(
            "The deadline has passed, so this entry's attachments are fixed.", "competition_closed"
        )
    sizes = {name: row.size for name, row in earlier.items()} | {name: len(attached[name]) for name in new}
    _require_within_limits(list(sizes.values()))
    others = select(func.sum(attachments.c.size)).filter_by(**whose)
    used = connection.scalar(others.where(attachments.c.submission_id != submission_id)) or 0
    if used + sum(sizes.values()) > storage_limit:
        raise TooMany(
            f"Your team's attachments would pass its limit of {in_words(storage_limit)}. "
            "Ask the host to have it raised.",
            "storage_exceeded",
        )
    connection.execute(delete(attachments).filter_by(**own).where(attachments.c.name.in_(new)))
    blobs.remove(connection, competition_id, [_blob(submission_id, name) for name in new])
    for name in new:
        facts = {"size": sizes[name], "digest": digests[name], "attached_at": locked.ledger.now}
        connection.execute(insert(attachments).values(**own, name=name, **facts))
        blobs.store(connection, competition_id, _blob(submission_id, name), io.BytesIO(attached[name]))


def _blob(submission_id: int, name: str) -> str:
    return f"attachments/{submission_id}/{name}"


def names_by_submission(connection: Connection, competition_id: str, team_id: int) -> dict[int, list[str]]:
    names = defaultdict(list)
    query = select(attachments).filter_by(competition_id=competition_id, team_id=team_id)
    for row in connection.execute(query):
        names[row.submission_id].append(row.name)
    return {submission_id: sorted(own) for submission_id, own in names.items()}


def of_submission(
    backend: Backend, competition: Competition, submission_id: int, team_id: int | None
) -> Iterator[bytes]:
    """As a zip, for that team, or with None for the host."""
    query = select(attachments).filter_by(competition_id=competition.id, submission_id=submission_id)
    with backend.database.read() as connection:
        rows = [row for row in connection.execute(query) if team_id in (None, row.team_id)]
    if not rows:
        raise NotFound(
            f"{'There is' if team_id is None else 'Your team has'} no submission {submission_id} with attachments."
        )
    return _zipped(backend, {row.name: row for row in rows})


def of_finals(backend: Backend, competition: Competition) -> Iterator[bytes]:
    """As a zip, with a folder for each team. A line whose finals have none gets its latest, so no report is missed."""
    own = {"competition_id": competition.id}
    by_line = defaultdict(list)
    query = select(attachments).filter_by(**own).add_columns(submissions.c.line_id, submissions.c.late)
    query = query.where(
        submissions.c.competition_id == competition.id, submissions.c.id == attachments.c.submission_id
    )
    with backend.database.read() as connection:
        for row in connection.execute(query):
            by_line[row.line_id].append(row)
        everyone = connection.execute(select(lines).filter_by(**own)).all()
    files = {}
    for line in (each for each in everyone if each.id in by_line):
        sent = {row.submission_id for row in by_line[line.id]}
        counting = sent & set(finals(line))
        on_time = {row.submission_id for row in by_line[line.id] if not row.late}
        for row in by_line[line.id]:
            if row.submission_id in (counting or {max(on_time or sent)}):
                remarks = " (late)" * row.late + " (not a final)" * (not counting)
                folder = f"submission {row.submission_id}{remarks}"
                files[f"{_safe_name(line.team)[:50]} ({line.team_id})/{folder}/{row.name}"] = row
    return _zipped(backend, files)


def _zipped(backend: Backend, files: Mapping[str, Row[Any]]) -> Iterator[bytes]:
    with TemporaryFile() as packed:
        with zipfile.ZipFile(packed, "w") as archive:
            for path, row in sorted(files.items()):
                blob = _blob(row.submission_id, row.name)
                with archive.open(
                    zipfile.ZipInfo(path, moment(row.attached_at).timetuple()[:6]), "w"
                ) as file:
                    file.writelines(blobs.parts(backend.database, row.competition_id, blob))
        packed.seek(0)
        while piece := packed.read(MB):
            yield piece
