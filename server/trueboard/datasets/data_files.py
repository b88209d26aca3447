"""What a participant could read in a competition's data files, also within archives."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.datasets.hashing import HashedTable, hashed, sampled
from trueboard.errors import Invalid, InvalidFile, Problem
from trueboard.files.archives import DAMAGE, holds_a_document, is_workbook
from trueboard.files.cells import Cells
from trueboard.files.tables import Table, read_table
from trueboard.files.writing import data_csv
from trueboard.sizes import LARGEST_BODY, MB, MOST_DATA_FILES

Upload = tuple[str, IO[bytes]]
"""A data file's name and content."""

MEDIA = (
    *(".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".pgm", ".ppm"),
    *(".jfif", ".avif", ".heif", ".aif", ".aac", ".opus", ".mkv"),
    *(".wav", ".mp3", ".flac", ".ogg", ".m4a", ".aiff", ".au", ".mp4", ".avi", ".mov", ".webm"),
)
_FOR_PEOPLE = (*MEDIA, ".pdf", ".docx", ".pptx", ".svg", ".ds_store", "thumbs.db")
_TABLES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods", ".jsonl")
_FILE_NAME = re.compile(r"\w[\w .,()+=@-]{0,199}")
_MOST_FILES = 1000
_MOST_BYTES = 4 * LARGEST_BODY
_DEEPEST = 4
_CROWD = 50  # so many numbered files of one kind are taken for a file for each row
_ROW_FILE_BYTES, _MOST_ROW_FILES = 4096, 5000
_MOST_LOOSE_TEXT = 16 * MB
_FIRST_WORDS, _LAST_WORDS = 40, 10
_SHEET_LIST = "xl/workbook.xml"
_SHEET = re.compile(rb"<(?:\w+:)?sheet\s[^>]*/>")
_HIDDEN = re.compile(rb'\sstate="(hidden|veryHidden)"')


@dataclass(frozen=True)
class DataTable:
    file: str  # as it was uploaded
    place: str  # with its path in an archive
    table: Table

    @cached_property
    def hashes(self) -> HashedTable:
        return hashed(self.table)


@dataclass(frozen=True)
class Listing:
    """An archive's members in their order. A few have their first bytes under `texts`."""

    file: str
    paths: list[str]
    dates: list[float]
    texts: dict[int, str]


class _Member(NamedTuple):
    path: str
    size: int
    date: float
    open: Callable[[], IO[bytes]]


@dataclass
class DataContents:
    headings: list[str]  # which help to tell a header from a title
    tables: list[DataTable] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    media: list[DataTable] = field(default_factory=list)  # an archive's images and sounds, one in each row
    unread: dict[str, str] = field(default_factory=dict)  # by file, its first place that could not be read
    _files_left: int = _MOST_FILES
    _bytes_left: int = _MOST_BYTES

    def add(self, file: str, place: str, source: IO[bytes], depth: int = 0) -> None:
        self._files_left -= 1
        try:
            limit = min(LARGEST_BODY, self._bytes_left)
            content = source.read(max(0, limit) + 1)
            self._bytes_left -= len(content)
            if len(content) > limit or depth > _DEEPEST or self._files_left < 0:
                self.unread.setdefault(file, place)
            elif content.strip():
                self._unpack(file, place, content, depth + 1)
        except (Problem, tarfile.TarError, *DAMAGE):
            self.unread.setdefault(file, place)

    def _unpack(self, file: str, place: str, content: bytes, depth: int) -> None:
        source = io.BytesIO(content)
        for magic, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ", lzma)):
            if content.startswith(magic):
                return self.add(file, place, module.open(source), depth)
        if content[257:262] == b"ustar":
            with tarfile.open(fileobj=source, mode="r:") as tar:
                files = [m for m in tar if m.isfile()]
                members = [
                    _Member(m.name, m.size, m.mtime, partial(tarfile.ExFileObject, tar, m)) for m in files
                ]
                return self._add_members(file, place, members, depth)
        if content.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(source)
            if not holds_a_document(archive):
                return self._add_members(file, place, _in_zip(archive), depth)
            if (sheets := _each_sheet(archive)) is not None:
                for number, sheet in enumerate(sheets, 1):
                    self._add_table(file, f"{place}, sheet {number}", sheet())
                return None if sheets else self._add_table(file, place, content)
        if is_workbook(content):  # such as .xls or .ods, of which only one sheet is read
            self.unread.setdefault(file, place)
        return self._add_table(file, place, content)

    def _add_members(self, file: str, place: str, members: list[_Member], depth: int) -> None:
        members = [each for each in members if not PurePosixPath(each.path).name.startswith("._")]
        kinds = Counter(PurePosixPath(each.path).suffix for each in members)
        row_files, others, small = [], [], []
        for at, each in enumerate(members):
            path = PurePosixPath(each.path)
            is_numbered = kinds[path.suffix] > _CROWD and re.search(r"\d", path.stem)
            if each.path.lower().endswith(_FOR_PEOPLE):
                continue
            if is_numbered:
                row_files.append(at)
            if not is_numbered or (each.size > _ROW_FILE_BYTES and path.suffix.lower() in _TABLES):
                others.append(each)
            else:
                small.append(each)
        texts = {}
        for at in sampled(np.array(row_files), _MOST_ROW_FILES).tolist():
            if b"\0" in (head := members[at].open().read(_ROW_FILE_BYTES)):
                self.unread.setdefault(file, f"{place}/{members[at].path}")
            texts[at] = head.decode(errors="replace")
        self.listings.append(
            Listing(file, [each.path for each in members], [each.date for each in members], texts)
        )
        for each in (*others, *_maybe_tables(small)):
            self.add(file, f"{place}/{each.path}", each.open(), depth)
        if media := [each for each in members if each.path.lower().endswith(MEDIA)]:
            self._add_media(file, place, media)

    def _add_media(self, file: str, place: str, media: list[_Member]) -> None:
        """As a table, with each file's folder for its label. A competition from class folders may hide them."""
        self._bytes_left -= sum(each.size for each in media)
        if self._bytes_left < 0:
            self.unread.setdefault(file, place)
            return
        table = by_content(each.open().read(each.size) for each in media)
        paths = [each.path.replace("\\", "/") for each in media]
        cells = [pa.chunked_array([each]) for each in ([PurePosixPath(p).parent.name for p in paths], paths)]
        self.media.append(
            DataTable(file, place, Table([*table.names, "label", "path"], table.columns + cells))
        )

    def _add_table(self, file: str, place: str, content: bytes) -> None:
        try:
            table = read_table(content, LARGEST_BODY, self.headings)
        except InvalidFile:
            if content.startswith(b"PK\x03\x04") and ", sheet " in place:  # an empty one
                return
            is_text = b"\0" not in content and len(content) <= _MOST_LOOSE_TEXT
            if not is_text or place.lower().endswith(_TABLES):
                self.unread.setdefault(file, place)
            if not is_text:
                return
            lines = content.decode(errors="replace").splitlines()
            table = Table(["text"], [pa.chunked_array([lines], pa.string())])
        if len(table.names) == 1 and pc.any(pc.match_substring_regex(table.columns[0], r"[\s,;]")).as_py():
            self.tables.append(DataTable(file, place, as_words(table.columns[0])))
        self.tables.append(DataTable(file, place, table))


def _maybe_tables(row_files: list[_Member]) -> list[_Member]:
    """A few that have many lines, those with the oddest names first: `answers2.csv` among thousands of `17.csv`."""
    forms = [re.sub(r"\d+", "", each.path) for each in row_files]
    counts = Counter(forms)
    oddest = sorted(range(len(forms)), key=lambda at: (counts[forms[at]], -row_files[at].size))[:_CROWD]
    return [row_files[at] for at in oddest if row_files[at].open().read(_ROW_FILE_BYTES).count(b"\n") > 2]


def by_content(files: Iterable[bytes]) -> Table:
    """Features that tell a file, whatever it is called. One column's hash would be too short."""
    digests = [hashlib.sha256(each).hexdigest() for each in files]
    columns = [pa.chunked_array([[each[at::4] for each in digests]]) for at in range(4)]
    return Table([f"content {at}" for at in range(4)], columns)


def require_good_names(names: list[str]) -> None:
    if len(names) > MOST_DATA_FILES:
        raise Invalid(
            f"A competition may have at most {MOST_DATA_FILES} data files. Put them in one archive.",
            reason="too_many_files",
        )
    for name in names:
        if not _FILE_NAME.fullmatch(name):
            raise Invalid(
                f"Rename the data file {name[:100]!r}: use letters, digits, spaces and . _ - only.",
                reason="file_name",
            )
        if names.count(name) > 1:
            raise Invalid(f"Two data files are called {name!r}.", reason="files_named_alike")


def contents_of(files: Iterable[Upload], headings: list[str]) -> DataContents:
    found = DataContents(headings)
    for name, source in files:
        source.seek(0)
        found.add(name, name, source)
        if name.lower().endswith(_FOR_PEOPLE):  # it was read only in case its name misleads
            found.unread.pop(name, None)
    return found


def is_plain_csv(name: str, table: Table) -> bool:
    return name.lower().endswith(".csv") and table.is_delimited_text and table.delimiter == ","


def without_dropped(
    files: Iterable[Upload], headings: list[str], is_dropped: Callable[[str], bool]
) -> list[Upload]:
    """Only a plain CSV file is written anew without a column."""
    kept: list[Upload] = []
    for name, source in files:
        if is_dropped(name):
            continue
        source.seek(0)
        with suppress(InvalidFile):  # that gets its own question
            table = (
                read_table(source.read(), LARGEST_BODY, headings) if name.lower().endswith(".csv") else None
            )
            if table and is_plain_csv(name, table):
                rest = table.select([at for at, column in enumerate(table.names) if not is_dropped(column)])
                if 0 < len(rest.names) < len(table.names):
                    source = io.BytesIO(data_csv(rest.names, rest.columns))
        kept.append((name, source))
    return kept


def as_words(texts: Cells) -> Table:
    """Text of any format as a table: each text's first word, its second and so on, and the same from its end."""
    plain = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"[^\pL\pN_.+-]+", " "))
    lists = pc.split_pattern(plain, " ").combine_chunks()
    edges, words = np.asarray(lists.offsets), pa.concat_arrays([lists.values, pa.array([""])])
    starts, ends = edges[:-1], edges[1:]
    usual = int(np.median(ends - starts))
    places = {f"word {at + 1}": starts + at for at in range(min(usual, _FIRST_WORDS))}
    if np.ptp(ends - starts) or usual > _FIRST_WORDS:
        places |= {f"word {at + 1} from the end": ends - 1 - at for at in range(min(usual, _LAST_WORDS))}
    columns = [
        words.take(np.where((starts <= at) & (at < ends), at, len(words) - 1)) for at in places.values()
    ]
    return Table(list(places), [pa.chunked_array([column]) for column in columns])


def _in_zip(archive: zipfile.ZipFile) -> list[_Member]:
    def date(parts: Sequence[int]) -> float:
        return float("".join(f"{part:02}" for part in parts))

    files = [each for each in archive.infolist() if not each.is_dir()]
    return [_Member(m.filename, m.file_size, date(m.date_time), partial(archive.open, m)) for m in files]


def _each_sheet(workbook: zipfile.ZipFile) -> list[Callable[[], bytes]] | None:
    """The reader takes one visible sheet of a workbook, and the answers may be on another, or hidden.

    None if its sheets cannot be listed.
    """
    if _SHEET_LIST not in workbook.namelist() or sum(m.file_size for m in workbook.infolist()) > LARGEST_BODY:
        return None
    listing = workbook.read(_SHEET_LIST)
    sheets = list(_SHEET.finditer(listing))

    def alone(sheet: re.Match[bytes]) -> bytes:
        only = listing[: sheets[0].start()] + _HIDDEN.sub(b"", sheet[0]) + listing[sheets[-1].end() :]
        with zipfile.ZipFile(sink := io.BytesIO(), "w") as copy:
            for path in workbook.namelist():
                copy.writestr(path, only if path == _SHEET_LIST else workbook.read(path))
        return sink.getvalue()

    return [partial(alone, sheet) for sheet in sheets] if len(sheets) > 1 else []
