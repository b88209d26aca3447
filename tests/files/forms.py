"""One table in every form in which people save it."""

import gzip
import io
import zipfile

import pandas as pd


def _text(rows, delimiter=",", end="\n", cell="{}"):
    return "".join(delimiter.join(map(cell.format, row)) + end for row in rows)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(*frames, **options):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for number, frame in enumerate(frames):
            frame.to_excel(writer, sheet_name=f"sheet {number}", **options)
    return content.getvalue()


def _frame(rows):
    return pd.read_csv(
        io.StringIO(_text(rows)), keep_default_na=False, dtype={"id": str} if rows[1][0][:2] == "00" else None
    )


def _as_floats(rows):
    return [
        rows[0],
        *([f"{cell}.0" if cell.isdigit() and cell[:2] != "00" else cell for cell in row] for row in rows[1:]),
    ]


_TEXT_FORMS = {
    "clean": _text,
    "reversed rows": lambda rows: _text([rows[0], *rows[:0:-1]]),
    "byte-order mark": lambda rows: "\ufeff" + _text(rows),
    "CRLF": lambda rows: _text(rows, end="\r\n"),
    "CR": lambda rows: _text(rows, end="\r"),
    "doubled CR": lambda rows: _text(rows, end="\r\r\n"),
    "no last newline": lambda rows: _text(rows).rstrip(),
    "quotes": lambda rows: _text(rows, cell='"{}"'),
    "quotes after spaces": lambda rows: _text(rows, ", ", cell='"{}"'),
    "blank rows": lambda rows: "\n" + _text(rows[:3]) + "\n  \n" + _text(rows[3:]) + "\n\n",
    "empty rows": lambda rows: _text(
        [*rows[:3], [""] * len(rows[0]), *rows[3:], *[[""] * len(rows[0])] * 70]
    ),
    "title": lambda rows: "My results\n\n" + _text(rows),
    "title with a comma": lambda rows: "Results, final run\n" + _text(rows),
    "padded title": lambda rows: _text([["My results", *[""] * (len(rows[0]) - 1)], *rows]),
    "semicolons and decimal commas": lambda rows: _text(rows, ";").replace(".", ","),
    "separator line": lambda rows: "sep=;\n" + _text(rows, ";"),
    "tabs": lambda rows: _text(rows, "\t"),
    "upper-case header": lambda rows: _text(
        [[name.upper() if name in ("id", "label") else name for name in rows[0]], *rows[1:]]
    ),
    "reversed columns": lambda rows: _text([row[::-1] for row in rows]),
    "unnamed index": lambda rows: _text(
        [[number - 1 if number else "", *row] for number, row in enumerate(rows)]
    ),
    "index that pandas named": lambda rows: _text(
        [[number or "Unnamed: 0", *row] for number, row in enumerate(rows)]
    ),
    "empty last column": lambda rows: _text(rows, end=",\n"),
    "empty last column below the header": lambda rows: _text(rows[:1]) + _text(rows[1:], end=",\n"),
    "spaces": lambda rows: _text(rows, cell=" {} "),
    "no-break spaces": lambda rows: _text(rows, cell="{}\xa0"),
    "1.0 for 1": lambda rows: _text(_as_floats(rows)),
}

FORMS = {name: (lambda rows, form=form: form(rows).encode()) for name, form in _TEXT_FORMS.items()} | {
    "UTF-16": lambda rows: _text(rows, "\t", "\r\n").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(_text(rows).encode()),
    "zip": lambda rows: zipped(**{"table.csv": _text(rows)}),
    "zip with a folder": lambda rows: zipped(
        **{"out/": "", "out/table.csv": _text(rows), "out/README.txt": "hello"}
    ),
    "zip from a Mac": lambda rows: zipped(
        **{"table.csv": _text(rows), "__MACOSX/._table.csv": "\0", ".DS_Store": "\0"}
    ),
    "Parquet": lambda rows: _frame(rows).to_parquet(),
    "Parquet indexed by id": lambda rows: _frame(rows).set_index("id").to_parquet(),
    "Parquet, shuffled": lambda rows: _frame(rows).iloc[[1, 0, *range(2, len(rows) - 1)]].to_parquet(),
    "xlsx": lambda rows: workbook(_frame(rows)),
    "JSON Lines": lambda rows: _frame(rows).to_json(orient="records", lines=True).encode(),
    "JSON": lambda rows: _frame(rows).to_json().encode(),
}
