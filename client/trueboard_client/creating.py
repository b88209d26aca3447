"""The part of `Client` that uploads a host's files, and manages the datasets that they become."""

import secrets
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Unpack
from urllib.parse import quote

from trueboard_client import keywords, models
from trueboard_client.connection import Connection, FilePath, as_json, as_list, at, given
from trueboard_client.errors import ApiError
from trueboard_client.questions import HostQuestion, Reply

Ask = Callable[[HostQuestion], Reply | None]
"""Picks one of a question's replies, or None to stop."""

_PATIENCE = 900


class CreatingCalls:
    _connection: Connection

    def create_competition(
        self,
        slug: str,
        solution: FilePath | None = None,
        *,
        data: FilePath | Sequence[FilePath] = (),
        dry_run: bool = False,
        ask: Ask | None = None,
        **settings: Unpack[keywords.Settings],
    ) -> models.CreatedCompetition:
        """`solution` is a table, or a folder with a folder for each class. `data` are files for participants.

        The keywords are the settings of POST /competitions. Where the server has questions, it raises an `ApiError`
        with `questions`, or calls `ask` for each. With `dry_run`, the answer is the same, and nothing is created.
        """
        route = "/competitions/dry-run" if dry_run else "/competitions"
        listed = {name: as_list(value) for name, value in settings.items() if name in keywords.LISTS}
        body = given({"slug": slug, **settings, **listed})
        parts = [] if solution is None else [("solution", Path(solution))]
        parts += [("data", Path(path)) for path in as_list(data)]
        return models.CreatedCompetition(**self._upload(route, body, parts, ask))

    def add_files(
        self,
        slug: str,
        data: FilePath | Sequence[FilePath],
        *,
        drop: str | Sequence[str] = (),
        keep: str | Sequence[str] = (),
        ask: Ask | None = None,
    ) -> models.Competition:
        """Publish more data files, or replace those of the same names. They are tested as at `create_competition`."""
        answers = {"drop": list(as_list(drop)), "keep": list(as_list(keep))}
        parts = [("data", Path(path)) for path in as_list(data)]
        return models.Competition(**self._upload(at(slug, "files"), answers, parts, ask))

    def datasets(self) -> list[models.Dataset]:
        """The tables that you have made competitions from."""
        return [models.Dataset(**item) for item in self._connection.items("/datasets")]

    def dataset(self, name: str) -> models.Dataset:
        """By its id, or by the slug of any competition that it served."""
        return models.Dataset(**self._connection.json("GET", _dataset_at(name)))

    def delete_dataset(self, name: str) -> None:
        """Erase its labels, and delete its closed competitions. Which rows were published or probed is forgotten."""
        self._connection.request("DELETE", _dataset_at(name), repeatable=False, timeout=_PATIENCE)

    def _upload(
        self, route: str, settings: dict[str, Any], parts: list[tuple[str, Path]], ask: Ask | None
    ) -> Any:
        """While `ask` answers, the files wait on the server."""
        key, has_sent = {"upload": secrets.token_hex(16)} if ask else {}, False
        with ExitStack() as stack:
            files = [(field, stack.enter_context(opened(path))) for field, path in parts]
            while True:
                content_type, content = as_json(settings)
                body: dict[str, Any] = {"content": content, "headers": {"Content-Type": content_type}}
                if files:
                    fields = [
                        (name, (None, text)) for name, text in {"settings": content.decode(), **key}.items()
                    ]
                    body = {"files": fields if has_sent else [*fields, *files]}
                try:
                    return self._connection.json("POST", route, repeatable=False, timeout=_PATIENCE, **body)
                except ApiError as error:
                    if has_sent and error.code == "upload_expired":
                        has_sent = False
                        continue
                    if not (ask and error.questions):
                        raise
                    settings, has_sent = _answered(settings, error, ask), True


def _answered(settings: dict[str, Any], error: ApiError, ask: Ask) -> dict[str, Any]:
    answered, chosen = dict(settings), []
    for question in error.questions:
        if any(reply in chosen for reply in question.replies):
            continue
        if not question.replies or (reply := ask(question)) is None:
            raise error
        chosen.append(reply)
        is_list = reply.setting in keywords.LISTS
        answered[reply.setting] = [*answered.get(reply.setting, ()), reply.value] if is_list else reply.value
    if answered == settings:
        raise error
    return answered


def _dataset_at(name: str) -> str:
    return f"/datasets/{quote(name, safe='').replace('..', '%2E%2E')}"


@contextmanager
def opened(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """With its name. A folder is zipped."""
    if not path.is_dir():
        with path.open("rb") as file:
            yield path.name, file
        return
    with tempfile.TemporaryFile() as packed:
        with zipfile.ZipFile(packed, "w") as archive:
            for each in sorted(path.rglob("*")):
                name = each.relative_to(path)
                if each.is_file() and not any(part.startswith(".") for part in name.parts):
                    # With no date: the order in which the files were made could tell their classes.
                    archive.writestr(zipfile.ZipInfo(name.as_posix()), each.read_bytes())
        packed.seek(0)
        yield f"{path.resolve().name}.zip", packed
