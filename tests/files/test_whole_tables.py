"""A text table is read whole and right, or refused with the row and the cause."""

import csv
import io
import random

import pandas as pd
import pytest

from tests.pools import refused_for
from trueboard.errors import InvalidFile
from trueboard.files.reading_notes import swallowed_rows
from trueboard.files.solution import SolutionOptions, solution_from, table_with_header
from trueboard.files.tables import read_table
from trueboard.sizes import MB

TABLES = 300
PIECES = ['"', '"', ",", ";", "\t", "|", "\n", "\r\n", " ", "'", "\\", "word", "é", "7", "0.5", "id", "label"]
HEADERS = [["id", "text", "label"], ["label", "text"], ["text", "label"], ["doc", "first", "second", "y"]]


def read(text):
    table = read_table(text.encode(), 100 * MB, ["id", "label"])
    return [table.names, *map(list, zip(*(column.to_pylist() for column in table.columns), strict=True))]


def trimmed(rows):
    return [[cell.strip() for cell in row] for row in rows]


def random_table(rng, pieces=PIECES):
    def cell(name, number):
        if name in ("id", "doc"):
            return f"r{number}"
        if name in ("label", "y"):
            return rng.choice("01")
        return "".join(rng.choices(pieces, k=rng.randrange(7))) if rng.random() < share else "plain words"

    header, share = rng.choice(HEADERS), rng.choice([0.1, 0.5, 1])
    return [
        header,
        *([cell(name, number) for name in header] for number in range(rng.choice([2, 5, 20, 90]))),
    ]


def by_library(rng, rows, delimiter):
    if rng.random() < 0.5:
        return pd.DataFrame(rows[1:], columns=rows[0]).to_csv(index=False, sep=delimiter)
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    return text.getvalue()


def joined(rows, delimiter="\t"):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def keys(rows):
    """Each row's id and label."""
    return [
        [cell for name, cell in zip(rows[0], row, strict=True) if name in ("id", "doc", "label", "y")]
        for row in rows
    ]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_what_a_library_wrote_is_read_back_equal(delimiter):
    for seed in range(TABLES):
        rows = random_table(rng := random.Random(seed))
        assert read(by_library(rng, rows, delimiter)) == trimmed(rows), seed


def test_what_was_joined_with_tabs_is_read_back_equal_or_refused():
    for seed in range(2 * TABLES):
        rng = random.Random(seed)
        has_breaks = seed % 2
        rows = random_table(rng, [each for each in PIECES if has_breaks or each.strip("\t\r\n")])
        try:
            found = read(text := joined(rows))
        except InvalidFile as error:
            assert "ow " in error.detail, seed  # it names a row
            assert has_breaks or "closes on a later line" in error.detail, seed
            continue
        # The very same bytes may be what a library writes for other cells, and then that reading is right too.
        assert found == trimmed(rows) or same_lines(text, found) or is_what_a_library_writes(text, found), (
            seed
        )


def is_what_a_library_writes(text, found):
    return (
        trimmed(row for row in csv.reader(io.StringIO(text, newline=""), delimiter="\t", strict=True) if row)
        == found
    )


def same_lines(text, found):
    """A line break or a tab in a cell can make lines that are each a whole row."""
    return trimmed(line.split("\t") for line in text.splitlines() if line.strip()) == found


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_damaged_table_keeps_its_rows_or_is_refused(delimiter):
    outcomes = set()
    for seed in range(TABLES):
        rows = random_table(rng := random.Random(seed))
        row, column = (
            rng.randrange(1, len(rows)),
            next(i for i, name in enumerate(rows[0]) if name in ("text", "first")),
        )
        rows[row][column] = "MARK"
        damage = rng.choice(
            ['"left open', 'never opened"', 'in the " middle', f"one{delimiter}more", '"a" b']
        )
        try:
            found = read(
                text := by_library(rng, rows, delimiter).replace('"MARK"', "MARK").replace("MARK", damage)
            )
        except InvalidFile:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert keys(found) == keys(rows) or same_lines(text, found), seed
    assert outcomes == {"read", "refused"}


def reviews(count, **replaced):
    rows = [
        [str(number % 2), replaced.get(f"row{number}", f"review {number}")] for number in range(1, count + 1)
    ]
    return [["label", "text"], *rows]


@pytest.mark.parametrize("later", ["fine", '"quoted, properly"', 'a 5" disk'])
def test_a_stray_quote_is_refused_by_its_row(later):
    with refused_for("broken_row", InvalidFile, naming=r"Row 301 .*Great film.* stray quote"):
        read(joined(reviews(1000, row301='"Great film but long', row700=later), ","))


@pytest.mark.parametrize("later", ["fine", 'he said "no" twice', '"Whole"'])
def test_tab_separated_text_needs_no_quoting(later):
    rows = reviews(100, row2='"Wait here, she said.', row70=later)
    assert read(joined(rows)) == rows


def stray_quotes(text):
    """What `create` would ask about."""
    table = table_with_header(text.encode(), SolutionOptions())
    solution, places = solution_from(table, SolutionOptions())
    found = swallowed_rows(table, places.targets[0], solution.classes)
    return found and found[1]


def test_quotes_that_could_hold_rows_or_text_are_not_passed_over():
    rows = reviews(6, row2='"Wait here', row5='and come home."')
    with refused_for("broken_row", InvalidFile, naming=r"Row 2 .* closes on a later line"):
        read(joined(rows))
    assert "In row 2, the cell under 'text'" in stray_quotes(joined(rows, ","))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n\n"])
@pytest.mark.parametrize("delimiter", [",", ", ", ";"])
@pytest.mark.parametrize("header", ["label text", "text label", "id text extra more label"])
def test_rows_between_two_stray_quotes_are_found(header, delimiter, line_end):
    def finding(**texts):
        texts = {"row2": '"Wait here', "row3": 'and come home."', **texts}
        rows = [
            {"id": str(n), "label": "ab"[n % 2] + "+", "text": texts.get(f"row{n}", "so so")}
            for n in range(9)
        ]
        lines = [header.split(), *([row.get(name, "") for name in header.split()] for row in rows)]
        text = joined(lines, delimiter).replace(' "', '"').replace("\n", line_end)
        return stray_quotes(text)

    assert "In row 3, the cell under 'text'" in finding()
    assert "In row 3, the cell under 'text'" in finding(row7='"needlessly quoted"')


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
def test_a_library_may_write_rows_into_a_cell_and_prose_is_no_cause_for_alarm(quoting):
    def notes(cell):
        frame = pd.DataFrame({"label": [0, 1, 0, 1], "text": ["plain", cell, "", 'a "b"'], "flag": True})
        return stray_quotes(frame.to_csv(index=False, quoting=quoting))

    assert notes("one,True\n0,two")
    assert notes("Dear Ann, hello,\n\nFirst, thanks, and\nso on") is None


@pytest.mark.parametrize(
    "cell", ["a line, of text\n" * 30 + "end", "x" * 200_000, "long, " * MB + "end"], ids=len
)
def test_cells_of_many_lines_or_megabytes(cell):
    rows = [["id", "text", "label"], *([str(number), cell, "a"] for number in range(3))]
    assert read(pd.DataFrame(rows[1:], columns=rows[0]).to_csv(index=False)) == rows


def test_a_line_end_in_a_cell_survives_wherever_it_falls():
    rows = [["id", "text"], *([str(number), "a" + "\r\n" * 400_000 + "b"] for number in range(5))]
    assert read(pd.DataFrame(rows[1:], columns=rows[0]).to_csv(index=False)) == rows


@pytest.mark.parametrize(
    "rows", [[["doc", "lang"], ["a", "id"], ["b", "en"]], [["label"], ["a|b"], ["b|c"], ["a|c"]]]
)
def test_no_row_is_taken_for_a_title(rows):
    assert read(joined(rows, ",")) == rows
