"""A zip with a folder of images or sounds for each class."""

import io
import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from trueboard.core.notices import Notice
from trueboard.core.statistics.shortcuts import Labels
from trueboard.core.units import PLAIN
from trueboard.datasets.data_files import MEDIA, by_content
from trueboard.datasets.dividing import Division
from trueboard.datasets.hashing import HashedTable, Rows, hashed, hashes_of
from trueboard.datasets.labelled import LabelledTable
from trueboard.datasets.questions import Questions, keep
from trueboard.datasets.tables import HostTable
from trueboard.errors import InvalidFile
from trueboard.files.archives import read_member, refusing_damage
from trueboard.files.bounds import unpacks_too_large
from trueboard.files.cells import quoted
from trueboard.files.labels import SolutionOptions, read_labels
from trueboard.files.tables import Table
from trueboard.sizes import LARGEST_BODY

_EARLIER_SPLIT = re.compile(
    r"(?i)(?<![a-z])(train(ing)?|test(ing)?|e?val|valid(ation)?|dev)(set|data)?(?![a-z])"
)
_NO_DATA = re.compile(r"(?i)(readme|licen[cs]e).*|thumbs\.db|desktop\.ini")
_SAME_KIND = {".jpeg": ".jpg", ".jfif": ".jpg", ".aif": ".aiff", ".tiff": ".tif"}
_LARGEST_UNPACKED = 2 * LARGEST_BODY


@dataclass(frozen=True)
class ClassFolders:
    archive: zipfile.ZipFile
    members: list[zipfile.ZipInfo]
    table: Table  # `file`, from the class's folder on, and `label`
    others: list[str]  # files that are neither images nor sounds

    @property
    def notes(self) -> list[Notice]:
        text = f"Only images and sounds are used. Left out, {len(self.others):,} in all: {quoted(self.others, 3)}."
        return [Notice("files_left_out", text)] if self.others else []

    @property
    def suffixes(self) -> list[str]:
        suffixes = (PurePosixPath(each.filename).suffix.lower() for each in self.members)
        return [_SAME_KIND.get(each, each) for each in suffixes]

    def as_stored(self) -> HostTable:
        """A file is known by its content, whatever it is called."""
        with refusing_damage():
            features = hashed(by_content(read_member(self.archive, each) for each in self.members))
        paths, labels = self.table.columns
        return HostTable(
            hashes_of(paths), HashedTable(["label"], [hashes_of(labels)]), features, paths, "file"
        )

    def zipped(self, rows: Rows, paths: list[str]) -> bytes:
        """Every date is the first that a zip can hold."""
        with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
            for row in rows.tolist():
                member = zipfile.ZipInfo(paths[row])
                member.external_attr = 0o644 << 16
                archive.writestr(member, read_member(self.archive, self.members[row]))
        return sink.getvalue()


def class_folders(content: bytes) -> ClassFolders | None:
    """None for any other file, such as a zip that holds a table."""
    if not content.startswith(b"PK\x03\x04"):
        return None
    with refusing_damage():
        archive = zipfile.ZipFile(io.BytesIO(content))
    found = [
        (each, PurePosixPath(each.filename.replace("\\", "/")))
        for each in archive.infolist()
        if not each.is_dir()
    ]
    found = [
        (each, path) for each, path in found if not any(p.startswith((".", "__MACOSX")) for p in path.parts)
    ]
    media = sorted(
        ((each, path.parts) for each, path in found if path.suffix.lower() in MEDIA), key=lambda m: m[1]
    )
    if 3 * len(media) <= len(found) or len(media) < 4 or "[Content_Types].xml" in archive.namelist():
        return None
    members, paths = [each for each, _ in media], [parts for _, parts in media]
    if sum(each.file_size for each in members) > _LARGEST_UNPACKED:
        raise unpacks_too_large(_LARGEST_UNPACKED)
    depth = 0
    while all(len(parts) > depth + 1 for parts in paths) and len({parts[depth] for parts in paths}) == 1:
        depth += 1
    paths = [parts[depth:] for parts in paths]
    depth = 0
    while all(_is_in_a_split(parts[depth:]) for parts in paths):
        depth += 1
    if loose := ["/".join(parts) for parts in paths if len(parts) < depth + 2]:
        raise InvalidFile(
            f"Put each file in its class's folder, with two classes or more. These are in none: {quoted(loose, 3)}.",
            reason="no_class_folder",
        )
    cells = ["/".join(parts) for parts in paths], [parts[depth].strip() for parts in paths]
    others = [str(p) for _, p in found if p.suffix.lower() not in MEDIA and not _NO_DATA.fullmatch(p.name)]
    return ClassFolders(
        archive, members, Table(["file", "label"], [pa.chunked_array([each]) for each in cells]), others
    )


def _is_in_a_split(parts: tuple[str, ...]) -> bool:
    """Such as `training_set/cat/1.jpg`, while the folder of `positive_test/1.jpg` is a class."""
    return bool((_EARLIER_SPLIT.search if len(parts) > 2 else _EARLIER_SPLIT.fullmatch)(parts[0]))


def read_folders(folders: ClassFolders, options: SolutionOptions, questions: Questions) -> LabelledTable:
    table = folders.table
    labels, classes = read_labels(table, [1], options, np.zeros(len(table), bool))
    sizes, known = np.array([each.file_size for each in folders.members]), Labels(labels)
    if known.sorted_by(np.array(folders.suffixes)).predicts:
        kinds = quoted(sorted(set(folders.suffixes)))
        finding = f"The classes differ in their kinds of file ({kinds}). Convert them to one."
        questions.ask("shortcut", "suffix", finding, keep("suffix", "Publish them as they are"))
    if known.sorted_by(sizes).gives_away:
        finding = "The size of a file gives away its class. Bring them to one size or length."
        questions.ask("shortcut", "size", finding, keep("size", "Publish them as they are"))
    return LabelledTable(table, [1], [0], [], [], labels, classes, PLAIN, [], None, folders.as_stored())


def publish(
    folders: ClassFolders, labelled: LabelledTable, division: Division, ids: Rows
) -> tuple[LabelledTable, dict[str, bytes]]:
    """The table with each file's new path, and train.zip and test.zip."""
    paths = [""] * len(labelled.table)
    suffixes, classes = folders.suffixes, folders.table.columns[1].to_pylist()
    for at, (row, new_id) in enumerate(zip([*division.train, *division.hidden], ids, strict=True)):
        folder = f"train/{classes[row]}" if at < len(division.train) else "test"
        paths[row] = f"{folder}/{new_id}{suffixes[row]}"
    sides = {"train.zip": division.train, "test.zip": division.hidden}
    renamed = replace(labelled.table, columns=[pa.chunked_array([paths]), labelled.table.columns[1]])
    return replace(labelled, table=renamed), {
        name: folders.zipped(rows, paths) for name, rows in sides.items() if len(rows)
    }
