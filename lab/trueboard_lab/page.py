"""`--write`: a study's tables in a Markdown page, under the command that measured them."""

import shlex
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trueboard_lab.report import Row, cell

Columns = dict[str, dict[str, str]]
"""For each table that a page shows: its headings, each with a format string that a row fills in."""

_END = "<!-- end -->"


def command_for(study: str, changed: Mapping[str, Any]) -> str:
    """One spelling for each run, in whatever order its options were typed. A file goes by its name alone."""
    words = ["trueboard-lab", study]
    for name, values in changed.items():
        for value in values if isinstance(values, list) else [values]:
            words += [f"--{name.replace('_', '-')}", value.name if isinstance(value, Path) else str(value)]
    return shlex.join(words)


def around(page: Path, command: str) -> tuple[str, str]:
    """The page up to the place for this command's tables, and from there on."""
    start = f"<!-- {command} --write -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    old, end, after = rest.partition(_END)
    if not end or "<!--" in old:  # the end of a later place would take the text between them along
        raise ValueError(f"{page} has no place for these tables. Add the two lines {start} and {_END}")
    return before + start, end + after


def write(page: Path, command: str, tables: Mapping[str, list[Row]], columns: Columns) -> None:
    before, after = around(page, command)
    blocks = [f"```sh\n{command}\n```"]
    blocks += [_table(tables[name], own) for name, own in columns.items() if name in tables]
    page.write_text("\n\n".join([before, *blocks, after]), encoding="utf-8")


def _table(rows: list[Row], formats: dict[str, str]) -> str:
    filled = {heading: [_fill(text, row) for row in rows] for heading, text in formats.items()}
    shown = {heading: cells for heading, cells in filled.items() if any(cells)}
    lines = [list(shown), ["---"] * len(shown), *zip(*shown.values(), strict=True)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class _Figures(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        text = format(value, format_spec) if format_spec else cell(value)
        return f"−{text[1:]}" if text.startswith("-") else text


def _fill(text: str, row: Row) -> str:
    """Empty where a figure was not measured."""
    figures = _Figures()
    if any(row[name] is None for _, name, _, _ in figures.parse(text) if name):
        return ""
    return figures.format(text, **row)
