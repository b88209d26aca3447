"""Take a table out of its gzip or zip wrapping, without ever unpacking more than a limit."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from trueboard.errors import InvalidFile
from trueboard.files.bounds import unpacks_too_large
from trueboard.sizes import MB

DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile),
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".gz")
_OTHER_SUFFIXES = (".xlsx", ".jsonl", ".json", ".npy")  # beside a CSV file, these are more likely notes
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_HARMLESS = 128 * MB
_TOOLS_FOLDERS = {"__MACOSX", "__pycache__", ".git", ".ipynb_checkpoints"}


def unpack(content: bytes, limit: int) -> bytes:
    """A spreadsheet is itself a zip, and comes back as it is."""
    with refusing_damage():
        if content.startswith(_ZIP_STARTS):
            content = _from_zip(content, limit)
        if content.startswith(b"\x1f\x8b"):
            content = _from_gzip(content, limit)
    return content


def beside_the_table(content: bytes, check: Callable[[list[int]], None]) -> list[tuple[str, bytes]]:
    """The files of a zip that `unpack` passes over, by name. `check` may refuse their sizes first."""
    if not content.startswith(_ZIP_STARTS):
        return []
    with refusing_damage(), _opened(content) as archive:
        if holds_a_document(archive):
            return []
        table = _the_table(archive)
        others = [each for each in archive.infolist() if each is not table and not _is_clutter(each)]
        check([each.file_size for each in others])
        return [(each.filename, read_member(archive, each)) for each in others]


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        detail = f"The archive is damaged, cut short or encrypted: {str(error)[:200]}"
        raise InvalidFile(detail, reason="damaged") from error


def holds_a_document(archive: zipfile.ZipFile) -> bool:
    """A workbook is a zip too."""
    return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())


def is_workbook(unpacked: bytes) -> bool:
    """.xlsx and .ods, or the older .xls."""
    return unpacked.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"))


def _from_gzip(content: bytes, limit: int) -> bytes:
    # The size in a gzip trailer can lie, so a first pass counts, and keeps only what is surely harmless.
    kept, size = io.BytesIO(), 0
    with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
        while piece := stream.read(MB):
            size += len(piece)
            if size > limit:
                raise unpacks_too_large(limit)
            if size <= _HARMLESS:
                kept.write(piece)
        if size <= _HARMLESS:
            return kept.getvalue()
        kept.close()
        stream.seek(0)
        return stream.read(size)


def _from_zip(content: bytes, limit: int) -> bytes:
    with _opened(content) as archive:
        if holds_a_document(archive):
            if sum(member.file_size for member in archive.infolist()) > 4 * limit:  # XML is wordy
                raise unpacks_too_large(4 * limit)
            return content
        table = _the_table(archive)
        if table.file_size > limit:
            raise unpacks_too_large(limit)
        return read_member(archive, table)


def _opened(content: bytes) -> zipfile.ZipFile:
    if content.count(b"PK\x01\x02") > 10_000:  # listing that many entries would itself take too long
        raise InvalidFile("The zip holds thousands of files. Put one table in it.")
    return zipfile.ZipFile(io.BytesIO(content))


def _the_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [member for member in archive.infolist() if not _is_clutter(member)]
    tables = _ending_in(_TABLE_SUFFIXES, members) or _ending_in(_OTHER_SUFFIXES, members) or members
    if len(tables) != 1:
        names = ", ".join(repr(member.filename[:60]) for member in tables[:5])
        raise InvalidFile(
            f"The zip must hold one table, and it holds {len(tables)}. {names}".strip(),
            reason="not_one_table",
        )
    return tables[0]


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Python bounds what it unpacks at a time only for these two methods.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        detail = "The zip uses an unusual compression method. Make it with the default, deflate."
        raise InvalidFile(detail, reason="unusual_compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _ending_in(suffixes: tuple[str, ...], members: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    return [member for member in members if member.filename.lower().endswith(suffixes)]


def _is_clutter(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename.replace("\\", "/"))
    is_made_by_a_tool = not _TOOLS_FOLDERS.isdisjoint(path.parts)
    return member.filename.endswith("/") or is_made_by_a_tool or path.name.startswith(".")
