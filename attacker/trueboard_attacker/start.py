"""Read `--start`: a real model's predictions, as a CSV with an id, a class and perhaps a confidence."""

import csv
import io
import unicodedata
from pathlib import Path

import numpy as np

from trueboard_attacker.board import Array
from trueboard_attacker.errors import AttackError
from trueboard_client.models import Competition


def read_start(path: Path, competition: Competition, sample: bytes) -> tuple[Array, Array | None]:
    """Class indices in pool order, and if the file has confidences, the chance that each is wrong."""
    if competition.takes != "class":
        raise AttackError(f"--start holds predicted classes, which {competition.metric} does not take.")
    ids = [row[0] for row in csv.reader(io.StringIO(sample.decode("utf-8-sig")))][1:]
    try:
        return _parse(path.read_bytes(), competition, ids)
    except OSError as error:
        raise AttackError(f"Cannot read {path}: {error.strerror}.", "bad_start_file") from error
    except UnicodeError as error:
        raise AttackError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.", "bad_start_file") from error
    except (AttackError, csv.Error) as error:
        raise AttackError(f"{path}: {error}", "bad_start_file") from error


def _parse(content: bytes, competition: Competition, ids: list[str]) -> tuple[Array, Array | None]:
    reader = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), skipinitialspace=True)
    header = [name.strip().casefold() for name in next(reader, [])]
    id_at, class_at, confidence_at = _columns(header, competition)
    rows, classes = _Names(ids, "id"), _Names(competition.classes or [], "class")
    model, doubt = np.full(len(ids), -1), np.zeros(len(ids))
    for line in filter(any, reader):
        number, cells = reader.line_num, [cell.strip() for cell in line]
        if len(cells) <= max(id_at, class_at, confidence_at or 0) or any(cells[len(header) :]):
            raise AttackError(f"line {number} has {len(cells)} fields, and the header has {len(header)}.")
        row = rows.index(cells[id_at], number)
        if model[row] >= 0:
            raise AttackError(f"line {number} repeats the id {cells[id_at]!r}.")
        model[row] = classes.index(unicodedata.normalize("NFC", cells[class_at]), number)
        if confidence_at is not None:
            doubt[row] = 1 - _confidence(cells[confidence_at], number)
    if len(missing := np.flatnonzero(model < 0)):
        raise AttackError(f"{len(missing):,} ids have no prediction, such as {ids[missing[0]]!r}.")
    return model, None if confidence_at is None else doubt


def _columns(header: list[str], competition: Competition) -> tuple[int, int, int | None]:
    id_name, target = competition.id_column.casefold(), competition.target.casefold()
    if not {id_name, "id"} & set(header):
        raise AttackError(
            f"it needs a header on its first line, with the column {competition.id_column!r}, and commas "
            "between its columns."
        )
    id_at = header.index(id_name if id_name in header else "id")
    others = [at for at, name in enumerate(header) if at != id_at and name not in ("", "confidence")]
    named = [at for at in others if header[at] in (target, "prediction")] or others
    if len(named) != 1:
        raise AttackError(f"it needs exactly one column named {competition.target!r} or 'prediction'.")
    return id_at, named[0], header.index("confidence") if "confidence" in header else None


class _Names:
    """Finds ids or classes by their text. A whole number may also be written as 1.0."""

    def __init__(self, names: list[str], kind: str) -> None:
        self._indices = {name: index for index, name in enumerate(names)}
        self._kind = kind

    def index(self, text: str, line: int) -> int:
        whole, _, decimals = text.partition(".")
        if text not in self._indices and whole.removeprefix("-").isdigit() and not decimals.strip("0"):
            text = whole
        if text not in self._indices:
            known = ", ".join(map(repr, list(self._indices)[:3]))
            raise AttackError(
                f"line {line} has the unknown {self._kind} {text!r}. Known ones include {known}."
            )
        return self._indices[text]


def _confidence(text: str, line: int) -> float:
    try:
        value = float(text)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise AttackError(f"line {line} has the confidence {text!r}, which is not a number from 0 to 1.")
    return value
