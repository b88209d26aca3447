"""Reading a competition's TOML file. Its keys are the settings' names, and the server checks their values."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, time
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from trueboard_client import keywords
from trueboard_client.connection import as_list
from trueboard_client.errors import TrueboardError

_KEYS = ["slug", "solution", "data", *keywords.Settings.__annotations__]
_LARGEST = 4_000_000
# One that is given replaces the other in the file.
_RIVALS = {"solution": "synthetic", "target": "targets", "targets": "target"}


@dataclass(frozen=True)
class Phase:
    slug: str
    solution: Path | None
    data: list[Path]
    settings: dict[str, Any]


def read(path: Path, slug: str | None, overrides: Mapping[str, Any]) -> list[Phase]:
    """Keys at the top hold for every phase, unless it has its own. `overrides` hold over both."""
    shared = _parsed(path)
    own = shared.pop("phases", [{}])
    if not (isinstance(own, list) and own and all(isinstance(each, dict) for each in own)):
        raise TrueboardError(f"{path}: begin each phase with a line [[phases]].")
    if "slug" in shared:
        own[0].setdefault("slug", shared.pop("slug"))
    tables = [_overridden(_checked(path, shared | each), overrides) for each in own]
    written = [each.pop("slug", None) for each in tables]
    slugs = _slugs(path, tables, written, slug)
    renamed = {old: new for old, new in zip(written, slugs, strict=True) if old}
    phases: list[Phase] = []
    for name, table, in_file in zip(slugs, tables, own, strict=True):
        if phases:
            source = in_file.get("teams_from")
            table["teams_from"] = renamed.get(str(source), source) or phases[-1].slug
        solution, data = table.pop("solution", None), as_list(table.pop("data", []))
        phases.append(Phase(name, Path(solution) if solution else None, list(map(Path, data)), table))
    return phases


def _parsed(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LARGEST:
        raise TrueboardError(f"{path} is too large for a competition's file. Is it the table?")
    content = path.read_bytes()
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        return tomllib.loads(re.sub(r"\r+\n?", "\n", text))
    except UnicodeError as error:
        raise TrueboardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise TrueboardError(
            f"{path} is not TOML: {error}. Text needs straight quotes, and a path forward slashes."
        ) from error


def _checked(path: Path, table: dict[str, Any]) -> dict[str, Any]:
    for key in table:
        if key not in _KEYS:
            [nearest] = get_close_matches(key[:100].lower(), [*_KEYS, "phases"], 1, cutoff=0)
            raise TrueboardError(f"{path}: there is no setting {key[:100]!r}. The nearest is {nearest!r}.")
    table = {
        key: _plain(as_list(each) if key in (*keywords.LISTS, "data") else each)
        for key, each in table.items()
    }
    names = [table.get("slug", ""), table.get("solution", ""), table.get("phase", "")]
    data = table.get("data", [])
    if not (
        isinstance(data, list) and all(isinstance(each, str) and "\0" not in each for each in names + data)
    ):
        raise TrueboardError(f"{path}: write slug, phase, solution and each of data as text, in quotes.")
    if "solution" in table:
        table["solution"] = path.parent / Path(table["solution"]).expanduser()
    return table | {"data": [path.parent / Path(each).expanduser() for each in data]}


def _plain(value: Any) -> Any:
    """TOML has dates of its own."""
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.isoformat() if isinstance(value, date | time) else value


def _overridden(table: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in overrides.items():
        table.pop(_RIVALS.get(name, ""), None)
        old = (
            {"kind": table[name]}
            if name == "mechanism" and isinstance(table.get(name), str)
            else table.get(name)
        )
        is_part = (
            isinstance(old, dict) and isinstance(value, dict) and value.get("kind") in (None, old.get("kind"))
        )
        table[name] = {**(old or {}), **value} if is_part else value
    return table


def _slugs(
    path: Path, tables: list[dict[str, Any]], written: list[str | None], slug: str | None
) -> list[str]:
    """Under a slug that the file does not have, all its phases get new ones."""
    if slug and slug not in written:
        written = [slug, *[None] * len(tables[1:])]
    if not written[0]:
        raise TrueboardError(f'Give a short name, or write slug = "…" in {path}.')
    endings = [re.sub(r"[^a-z0-9]+", "-", each.get("phase", "").lower()).strip("-") for each in tables]
    return [name or f"{written[0]}-{endings[at] or at + 1}" for at, name in enumerate(written)]
