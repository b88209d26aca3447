"""Every table that can be read in a competition's data files, also within archives."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO

from trueboard.competitions.publishing.salvage import line_by_line, split_at_spaces
from trueboard.competitions.publishing.sheets import Sheet, sheet_of
from trueboard.errors import InvalidFile, Problem, TooLarge
from trueboard.files.tables import Table, read_table
from trueboard.sizes import LARGEST_BODY

_TABLES = (
    *(".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods", ".jsonl", ".feather", ".arrow", ".db", ".sqlite"),
    *(".pkl", ".pickle", ".npy", ".npz", ".h5", ".hdf5", ".mat", ".rds", ".rdata", ".dta", ".sav"),
)
_ARCHIVES = (".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z", ".rar", ".zst")
_MEDIA = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".wav", ".mp3", ".flac", ".mp4")
_MOST_FILES = 1000
_MOST_BYTES = 4 * LARGEST_BODY
_DEEPEST = 4
_SHEET_LIST = "xl/workbook.xml"
_SHEET = re.compile(rb"<(?:\w+:)?sheet\s[^>]*/>")
_HIDDEN = re.compile(rb'\sstate="(hidden|veryHidden)"')
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


@dataclass
class DataTables:
    """`unread` names the files that should hold tables and could not be read, or lay past the limits."""

    headings: list[str]  # which help to tell a header from a title
    sheets: list[tuple[str, Sheet]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)  # read line by line, as far as that goes
    _files_left: int = _MOST_FILES
    _bytes_left: int = _MOST_BYTES

    def add(self, name: str, source: IO[bytes], depth: int = 0) -> None:
        self._files_left -= 1
        # What was not packed is in proportion to the upload already.
        limit = self._bytes_left if depth == 0 else min(LARGEST_BODY, self._bytes_left)
        content = source.read(max(0, limit) + 1)
        self._bytes_left -= len(content)
        if len(content) > limit or depth > _DEEPEST:
            return self.unread.append(name)
        try:
            if (members := _members(name, content)) is None:
                return self.sheets.append((name, sheet_of(split_at_spaces(self._table(name, content)))))
            for member_name, member in members:
                if self._files_left <= 0 or self._bytes_left <= 0:
                    return self.unread.append(name)
                self.add(member_name, member, depth + 1)
        except (Problem, zipfile.BadZipFile, tarfile.TarError, *_DAMAGE) as error:
            if isinstance(error, TooLarge) or name.lower().endswith(_TABLES + _ARCHIVES):
                self.unread.append(name)
        return None

    def _table(self, name: str, content: bytes) -> Table:
        """A file that is refused as a solution is published all the same, and any editor opens it."""
        limit = max(LARGEST_BODY, len(content))
        try:
            return read_table(content, limit, self.headings)
        except InvalidFile:
            if b"\0" in content and not json.detect_encoding(content).startswith("utf-16"):
                raise
        text = content.decode(json.detect_encoding(content), errors="replace").encode()
        if text != content:  # in another encoding, numbers and ids are the same
            with contextlib.suppress(InvalidFile):
                return read_table(text, 3 * limit, self.headings)
        table, is_mostly_rows = line_by_line(text, self.headings)
        if is_mostly_rows or name.lower().endswith(_TABLES):
            self.damaged.append(name)
        return table


def tables_in(files: Iterable[tuple[str, IO[bytes]]], headings: list[str]) -> DataTables:
    found = DataTables(headings)
    for name, source in files:
        source.seek(0)
        found.add(name, source)
    return found


def _members(name: str, content: bytes) -> Iterable[tuple[str, IO[bytes]]] | None:
    """What an archive holds, or None for any other file."""
    source = io.BytesIO(content)
    for magic, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ", lzma)):
        if content.startswith(magic):
            return [(name, module.open(source))]
    if content[257:262] == b"ustar":
        return _in_tar(name, source)
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(source)
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # a workbook is a zip too
            return _in_zip(name, archive)
        if _SHEET_LIST in archive.namelist() and sum(m.file_size for m in archive.infolist()) <= LARGEST_BODY:
            listing = archive.read(_SHEET_LIST)
            if len(sheets := list(_SHEET.finditer(listing))) > 1:
                return (
                    (f"{name}, sheet {n}", _with_one_sheet(archive, sheets, n))
                    for n in range(1, len(sheets) + 1)
                )
    return None


def _with_one_sheet(workbook: zipfile.ZipFile, sheets: list[re.Match[bytes]], number: int) -> IO[bytes]:
    """The reader takes one visible sheet of a workbook, and the answers may be on another, or hidden."""
    listing, sink = sheets[0].string, io.BytesIO()
    listing = (
        listing[: sheets[0].start()] + _HIDDEN.sub(b"", sheets[number - 1][0]) + listing[sheets[-1].end() :]
    )
    with zipfile.ZipFile(sink, "w") as copy:
        for path in workbook.namelist():
            copy.writestr(path, listing if path == _SHEET_LIST else workbook.read(path))
    sink.seek(0)
    return sink


def _in_zip(name: str, archive: zipfile.ZipFile) -> Iterator[tuple[str, IO[bytes]]]:
    for path in _likeliest_first(member.filename for member in archive.infolist() if member.file_size):
        with archive.open(path) as member:
            yield f"{name}/{path}", member


def _in_tar(name: str, source: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=source, mode="r:") as archive:
        members = {member.name: member for member in archive if member.isfile()}
        for path in _likeliest_first(members):
            yield f"{name}/{path}", archive.extractfile(members[path]) or io.BytesIO()


def _likeliest_first(paths: Iterable[str]) -> list[str]:
    """So that an answer key among thousands of documents is read before the limit is reached."""
    kept = [
        path
        for path in paths
        if not path.lower().endswith(_MEDIA) and not PurePosixPath(path).name.startswith("._")
    ]
    return sorted(kept, key=lambda path: (not path.lower().endswith(_TABLES + _ARCHIVES), path.count("/")))
