import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import httpx

from trueboard_client import exporting, frames, keywords, models
from trueboard_client.connection import Connection, FilePath, as_json, as_list, at, given
from trueboard_client.course import CourseCalls
from trueboard_client.errors import TrueboardError
from trueboard_client.organising import OrganisingCalls

_MODEL = "application/onnx"
_BY_SUFFIX = {".onnx": _MODEL, ".zip": "application/zip"}
_FILES = ("text/csv", *_BY_SUFFIX.values())


class Client(OrganisingCalls, CourseCalls):
    """Speaks for one token: a team's, the host's, or none.

    `url` defaults to TRUEBOARD_URL, and `token` to TRUEBOARD_TOKEN. A submission carries an idempotency key,
    so the `retries` after a lost answer never spend the budget twice.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 120.0,
        retries: int = 3,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        url = url or os.environ.get("TRUEBOARD_URL") or "http://127.0.0.1:8000"
        token = os.environ.get("TRUEBOARD_TOKEN") if token is None else token
        self._connection = Connection(url, token, timeout, retries, transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. To end a competition, see `close_competition`."""
        self._connection.close()

    @property
    def token(self) -> str | None:
        """The token that requests carry."""
        return self._connection.token

    @token.setter
    def token(self, token: str | None) -> None:
        self._connection.token = token

    # For anyone

    def competitions(self) -> list[models.Competition]:
        """Every competition that this token may see."""
        return [models.Competition(**item) for item in self._connection.items("/competitions")]

    def competition(self, slug: str) -> models.Competition:
        """Its settings, its status and its guarantee."""
        return models.Competition(**self._connection.json("GET", at(slug)))

    def sample_submission(self, slug: str) -> bytes:
        """A valid submission as CSV, with every id in pool order."""
        return self._connection.download(at(slug, "sample-submission"))

    def file(self, slug: str, name: str) -> bytes:
        """One of the competition's data files."""
        return self._connection.download(at(slug, "files", name))

    def frame(self, slug: str, name: str) -> Any:
        """A data file, such as train.csv, as a pandas data frame indexed by id."""
        return frames.read_frame(self.file(slug, name), name, self.competition(slug))

    def leaderboard(
        self, slug: str, *, by: Literal["live", "checked"] = "live", task: str | None = None
    ) -> list[models.Standing]:
        """The live board, by live score, checked score or task. A baseline or a marked team has no rank."""
        pages = self._connection.pages(at(slug, "leaderboard"), by=by, **given({"task": task}))
        return [models.Standing(**item) for page in pages for item in page["items"]]

    def final(self, slug: str, *, task: str | None = None) -> list[models.FinalStanding]:
        """The final board, once the competition has closed. A baseline has no rank."""
        pages = self._connection.pages(at(slug, "final"), **given({"task": task}))
        return [models.FinalStanding(**item) for page in pages for item in page["items"]]

    def versus(self, slug: str, a: int, b: int) -> models.Versus:
        """Whether submission a beats b: a's score less b's, with its interval and a p-value."""
        return models.Versus(**self._connection.json("GET", at(slug, "versus"), params={"a": a, "b": b}))

    def results(self, slug: str, *, peek: bool = False) -> models.Results:
        """Every submission's exact scores. While it is open, only the host sees them, with `peek`."""
        pages = list(self._connection.pages(at(slug, "results"), peek=peek))
        gaps = {name: pages[-1].get(name) for name in ("max_gap", "checked_gap")}
        return models.Results(**gaps, items=[item for page in pages for item in page["items"]])

    def export(
        self,
        slug: str,
        table: Literal["leaderboard", "final", "results", "teams", "grades", "acceptances"],
        *,
        peek: bool = False,
        gradebook: Literal["canvas", "moodle"] | None = None,
    ) -> bytes:
        """A table as CSV. A host's copy has the roster's ids. `gradebook` gives the grades as it imports them."""
        query = given({"peek": peek, "for": gradebook})
        return self._connection.request("GET", at(slug, f"{table}.csv"), params=query).content

    def plan(self, **question: Unpack[keywords.Question]) -> dict[str, Any]:
        """Compare the mechanisms. The keywords are the query parameters of GET /plan."""
        return dict(self._connection.json("GET", "/plan", params=given(question)))

    def join(
        self, slug: str, name: str, *, invite_code: str | None = None, accept_terms: bool = False
    ) -> models.TeamToken:
        """Register a team. Unless it is the host's, this client speaks for that team from then on."""
        body = given({"name": name, "invite_code": invite_code, "accept_terms": accept_terms})
        team = models.TeamToken(
            **self._connection.json("POST", at(slug, "teams"), json=body, repeatable=False)
        )
        if not self.token or self.token.startswith("tb_team_"):
            self.token = team.token
        return team

    # For a team

    def submit(
        self,
        slug: str,
        predictions: Any,
        *,
        attach: FilePath | Sequence[FilePath] = (),
        note: str | None = None,
        entry: str | None = None,
        link: str | None = None,
        entry_note: str | None = None,
        blind: bool = False,
        order: Literal["pool"] | None = None,
        idempotency_key: str | None = None,
    ) -> models.Receipt:
        """Submit a path, a mapping or Series by id, a data frame, or a fitted model to run on the test features.

        A list or an array has no ids, so it needs `order="pool"` unless the pool is synthetic. So do bytes,
        which are two-class predictions from `numpy.packbits`.

        A competition that takes models gets an ONNX file, or a fitted scikit-learn model converted to one.

        `attach` are files for the host, such as code and a report. The other files of a zip are attached too.

        `entry` names one of the team's lines. The boards show it with its `link` and `entry_note`, but never `note`.
        """
        query = {"note": note, "blind": blind or None, "order": order}
        query |= {"entry": entry, "link": link, "entry_note": entry_note}
        content_type, content = self._encode(slug, predictions)
        if attach:
            content_type, content = _with_attachments(content_type, content, as_list(attach))
        return models.Receipt(
            **self._send(at(slug, "submissions"), content_type, content, query, idempotency_key)
        )

    def submit_batch(
        self,
        slug: str,
        predictions: bytes | Iterable[Any],
        *,
        note: str | None = None,
        entry: str | None = None,
        blind: bool = False,
        order: Literal["pool"] | None = None,
        idempotency_key: str | None = None,
    ) -> list[models.Receipt]:
        """Submit up to 1,000 Series by id, or lists, arrays or packed rows in pool order: all or none."""
        query = {"note": note, "entry": entry, "blind": blind or None, "order": order}
        if isinstance(predictions, bytes):
            content_type, content = "application/octet-stream", predictions
        else:
            content_type, content = as_json({"submissions": list(map(_in_batch, predictions))})
        answer = self._send(at(slug, "submissions", "batch"), content_type, content, query, idempotency_key)
        return [models.Receipt(**item) for item in answer["items"]]

    def submissions(self, slug: str) -> list[models.Submission]:
        """This team's submissions, oldest first."""
        return [models.Submission(**item) for item in self._connection.items(at(slug, "submissions"))]

    def predictions(self, slug: str, submission_id: int) -> bytes:
        """A submission's stored predictions as CSV, for its team or the host."""
        return self._connection.download(at(slug, "submissions", str(submission_id), "predictions"))

    def checks(self, slug: str) -> list[models.Check]:
        """What each check found of this team's entry."""
        return [models.Check(**item) for item in self._connection.items(at(slug, "team", "checks"))]

    def team(self, slug: str) -> models.Team:
        """The team that this token belongs to."""
        return models.Team(**self._connection.json("GET", at(slug, "team")))

    def pick_finals(self, slug: str, submission_ids: Sequence[int]) -> models.Team:
        """Pick up to two submissions of an entry for the final board. None at all restores the default."""
        body = {"submission_ids": list(submission_ids)}
        return models.Team(**self._connection.json("PUT", at(slug, "team", "finals"), json=body))

    # For the host

    def edit_competition(self, slug: str, **changes: Unpack[keywords.Changes]) -> models.Competition:
        """Change those settings that can change. None removes a deadline or a quota."""
        content_type, content = as_json(changes)
        answer = self._connection.json(
            "PATCH", at(slug), content=content, headers={"Content-Type": content_type}
        )
        return models.Competition(**answer)

    def close_competition(self, slug: str, *, end_extensions: bool = False) -> models.Competition:
        """End it for good, and show the final board. While a team's extension runs, it needs `end_extensions`."""
        query = {"end_extensions": end_extensions}
        return models.Competition(**self._connection.json("POST", at(slug, "close"), params=query))

    def delete_competition(self, slug: str) -> None:
        """Delete it for good, with its teams, submissions and files."""
        self._connection.request("DELETE", at(slug), repeatable=False, timeout=900)

    def delete_file(self, slug: str, name: str) -> None:
        """Delete a data file for good. Whoever has downloaded it keeps it."""
        self._connection.request("DELETE", at(slug, "files", name))

    def release(self, slug: str, round: int | None = None) -> models.Release:
        """Run a check or a round of `rounds`, by default the next. A round that is out already is not scored again."""
        if round is None:
            round = (self.competition(slug).released_rounds or 0) + 1
        return models.Release(**self._connection.json("POST", at(slug, "releases"), json={"round": round}))

    def add_baseline(
        self,
        slug: str,
        name: str,
        predictions: Any,
        *,
        points: float | None = None,
        link: str | None = None,
        note: str | None = None,
        order: Literal["pool"] | None = None,
    ) -> models.Receipt:
        """Put a line on the boards that takes no rank. It takes a path, a mapping, a frame or a fitted model."""
        content_type, content = self._encode(slug, predictions)
        if content_type not in _FILES:
            raise TrueboardError("A baseline needs ids. Give a file, a mapping, a Series or a data frame.")
        query = {"name": name, "points": points, "link": link, "note": note, "order": order}
        return models.Receipt(**self._send(at(slug, "baselines"), content_type, content, query, None))

    def _send(
        self, path: str, content_type: str, content: bytes, query: dict[str, Any], key: str | None
    ) -> Any:
        headers = {"Content-Type": content_type, "Idempotency-Key": key or uuid.uuid4().hex}
        return self._connection.json("POST", path, content=content, params=given(query), headers=headers)

    def _encode(self, slug: str, predictions: Any) -> tuple[str, bytes]:
        if isinstance(predictions, bytes):
            return "application/octet-stream", predictions
        if isinstance(predictions, str | os.PathLike):
            path = Path(predictions)  # the server tells a table's format from its bytes
            return _BY_SUFFIX.get(path.suffix.lower(), "text/csv"), path.read_bytes()
        if hasattr(predictions, "SerializeToString"):
            return _MODEL, predictions.SerializeToString()
        is_table = isinstance(predictions, Mapping) or hasattr(predictions, "to_csv")
        if not is_table and not hasattr(predictions, "predict"):
            return as_json({"predictions": predictions})
        competition = self.competition(slug)
        if competition.models:
            exporting.require_model(predictions, competition)
            return _MODEL, exporting.to_onnx(predictions, competition, self._table(competition, "train"))
        if not is_table:
            predictions = self._predictions_of(predictions, competition)
        return "text/csv", frames.to_csv(predictions, competition)

    def _predictions_of(self, model: Any, competition: models.Competition) -> Any:
        features = self._table(competition, "test")
        if features is None or features.index.name != competition.id_column:
            raise TrueboardError(
                f"{competition.slug} has no test.csv with a column {competition.id_column!r} to run a model on. "
                "Submit its predictions."
            )
        return frames.predict(model, features, competition, lambda: self._table(competition, "train"))

    def _table(self, competition: models.Competition, stem: str) -> Any:
        """The data file of this name as a data frame, or None."""
        names = [f"{stem}.{suffix}" for suffix in ("csv", "csv.gz", "csv.zip", "zip", "parquet")]
        for file in competition.files:
            if file.name.lower() in names:
                return frames.read_frame(self.file(competition.slug, file.name), file.name, competition)
        return None


def _with_attachments(content_type: str, content: bytes, paths: Sequence[FilePath]) -> tuple[str, bytes]:
    if content_type not in _FILES:
        raise TrueboardError("Attachments go with a file, a mapping, a Series, a data frame or a model.")
    attached = [("attachment", (Path(path).name, Path(path).read_bytes())) for path in paths]
    form = httpx.Request("POST", "/", files=[("file", ("file", content)), *attached])
    return form.headers["Content-Type"], form.read()


def _in_batch(predictions: Any) -> dict[str, Any]:
    if hasattr(predictions, "to_csv") and frames.has_own_index(predictions):
        return {"ids": predictions.index, "predictions": predictions}
    return {"predictions": predictions}
