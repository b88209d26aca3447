"""Adding, replacing and deleting a competition's data files."""

import secrets
from collections.abc import Sequence

from sqlalchemy import Connection, exc, select, update

from trueboard.backend import Backend
from trueboard.competitions import service
from trueboard.competitions.inspection import inspect_files
from trueboard.competitions.recording import write_published
from trueboard.competitions.schemas import STORED_FILES, FileAnswers, StoredFile
from trueboard.datasets.data_files import Upload, contents_of, require_good_names, without_dropped
from trueboard.datasets.questions import Questions
from trueboard.datasets.store import Shelf
from trueboard.errors import Invalid, Unavailable
from trueboard.storage import blobs
from trueboard.storage.ledger import lock
from trueboard.storage.tables import competitions


def add_files(
    backend: Backend,
    competition: service.Competition,
    data: Sequence[Upload],
    answers: FileAnswers,
    owner_id: str | None,
) -> None:
    """After the same test as at `create`. A file of the same name is replaced."""
    if not data:
        raise Invalid("Choose a file to publish.", reason="no_file")
    rules, questions = competition.rules, Questions(answers.keep, answers.drop)
    shelf = Shelf(backend.database, owner_id, competition.series_id)
    headings = [rules.id_column, rules.target]
    require_good_names([name for name, _ in data])
    number = shelf.next_number()
    data = without_dropped(data, headings, questions.is_dropped) if answers.drop else data
    published = inspect_files(backend, shelf, contents_of(data, headings), questions, competition.id)
    questions.require_answered()
    # Under a new name, so that a download which has begun cannot go on with the other file's parts.
    added = [StoredFile.of(name, content, f"data/{secrets.token_hex(8)}/{name}") for name, content in data]
    try:
        with backend.database.write() as connection:
            _change(connection, competition.id, [each.name for each in added], added)
            write_published(connection, published, competition.id, competition.slug, number)
            for file, (_, content) in zip(added, data, strict=True):
                blobs.store(connection, competition.id, file.blob, content)
    except exc.IntegrityError as error:
        raise Unavailable(
            "A competition was created meanwhile. Send the same request again.", retry_after=1
        ) from error


def remove_file(backend: Backend, competition: service.Competition, name: str) -> None:
    """Deleting it again changes nothing."""
    if name in competition.deleted_files:
        return
    service.data_file(competition, name)
    with backend.database.write() as connection:
        _change(connection, competition.id, [name], [])


def _change(connection: Connection, competition_id: str, removed: list[str], added: list[StoredFile]) -> None:
    lock(connection, competition_id)
    this_one = competitions.c.id == competition_id
    old = STORED_FILES.validate_json(
        connection.execute(select(competitions.c.files).where(this_one)).scalar_one()
    )
    files = {
        each.name: each.model_copy(update={"is_deleted": True}) if each.name in removed else each
        for each in old
    }
    files |= {each.name: each for each in added}
    require_good_names([name for name, each in files.items() if not each.is_deleted])
    connection.execute(
        update(competitions)
        .where(this_one)
        .values(files=STORED_FILES.dump_json(list(files.values())).decode())
    )
    blobs.remove(connection, competition_id, [each.blob for each in old if each.name in removed])
