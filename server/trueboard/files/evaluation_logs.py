"""The sample logs of lm-evaluation-harness and Inspect AI, as tables with a row for each sample."""

import copy
import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from trueboard.errors import InvalidFile
from trueboard.files.bounds import unpacks_too_large
from trueboard.files.tables import Table
from trueboard.sizes import LARGEST_BODY

_HARNESS = re.compile(rb'\{"doc_id": \d+, "doc": ')
_INSPECT = re.compile(rb'\s*\{\s*"version":\s*\d+,\s*"status":')
_ZSTANDARD = 93
_LETTERS = {"C": 1, "P": 0.5, "I": 0, "N": 0}  # correct, partly so, incorrect, and no answer


class _Sample(NamedTuple):
    id: Any
    content: Any
    scores: dict[str, Any]
    about: dict[str, Any]


class Log(NamedTuple):
    """The table's columns are the ids, then the scores, and then what else is known of each sample."""

    table: Table
    contents: dict[str, str]  # by id. Both tools may number the items, so an id alone does not name one.


def read_log(content: bytes) -> Log | None:
    """None for a file of any other kind."""
    try:
        if _HARNESS.match(content):
            return _as_log(list(_of_harness(content)))
        if _INSPECT.match(content[:200]):
            whole = json.loads(content)
            return _as_log(list(_of_inspect(whole, whole.get("samples") or [])))
        if content.startswith(b"PK") and b"_journal/start.json" in content[:200]:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                header, samples = (_member(archive, name) for name in ("header.json", "summaries.json"))
            return _as_log(list(_of_inspect(header, samples)))
    except (ValueError, LookupError, TypeError, AttributeError, OSError, zipfile.BadZipFile) as error:
        raise InvalidFile("The log is damaged or cut short. Did its run finish?") from error
    return None


def _of_harness(content: bytes) -> Iterator[_Sample]:
    """It writes a line for each filter. These are different scores of one answer, and no repeats."""
    samples: dict[Any, _Sample] = {}
    for line in map(json.loads, filter(bytes.strip, content.splitlines())):
        new = _Sample(line["doc_id"], line["doc_hash"], {}, line["doc"])
        suffix = "" if line["filter"] == "none" else f",{line['filter']}"
        samples.setdefault(new.id, new).scores.update({name + suffix: line[name] for name in line["metrics"]})
    yield from samples.values()


def _of_inspect(header: dict[str, Any], samples: list[dict[str, Any]]) -> Iterator[_Sample]:
    if header["status"] != "success":
        raise InvalidFile(
            f"The run's status is {header['status']!r:.40}, so it may lack items. Finish it first."
        )
    for sample in samples:
        scores: dict[str, Any] = {}
        for scorer, score in (sample.get("scores") or {}).items():
            value = score["value"]
            parts = (
                {f"{scorer},{key}": each for key, each in value.items()} if isinstance(value, dict) else None
            )
            scores |= {
                name: _LETTERS.get(str(each), each) for name, each in (parts or {scorer: value}).items()
            }
        yield _Sample(sample["id"], sample["target"], scores, sample.get("metadata") or {})


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    member = archive.getinfo(name)
    if member.file_size > LARGEST_BODY:
        raise unpacks_too_large(LARGEST_BODY)
    if member.compress_type != _ZSTANDARD:
        return json.loads(archive.read(member))
    # Python's zipfile cannot unpack this method before 3.14, so it is asked for the bytes as they are.
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC
    stream = pa.CompressedInputStream(pa.BufferReader(archive.read(packed)), "zstd")
    return json.loads(stream.read(member.file_size))


def _as_log(samples: list[_Sample]) -> Log:
    columns = {"id": [each.id for each in samples]}
    for name in dict.fromkeys(name for each in samples for name in each.scores):
        columns[name] = [each.scores.get(name) for each in samples]
    if len(columns) == 1:
        raise InvalidFile("The log has no scored samples.")
    for name in dict.fromkeys(name for each in samples for name in each.about if name not in columns):
        columns[name] = [each.about.get(name) for each in samples]
    cells = [
        pa.chunked_array([["" if each is None else str(each) for each in own]]) for own in columns.values()
    ]
    return Log(Table(list(columns), cells), {str(each.id): str(each.content) for each in samples})
