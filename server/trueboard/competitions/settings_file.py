"""A competition's settings as they stand, as a file, and brought into line with one. The client reads the file."""

from collections.abc import Sequence
from typing import Any

import tomli_w
from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competition_settings import EDITABLE, SETTINGS, CompetitionEdit, NewCompetition
from trueboard.competitions import service
from trueboard.competitions.schemas import AppliedSettings
from trueboard.schemas import validated
from trueboard.storage.tables import competitions
from trueboard.tokens import token_hash

_ABOUT_FILES = (
    "# The server keeps no paths. Point solution and data at your files, from this file's folder.\n"
)
_ABOUT_OLD = (
    "# It was created before settings were recorded. Add train_fraction and drop, if you gave them.\n"
)
_OWN_TO_A_PHASE = ("slug", "phase", "teams_from", "solution")
# Named rather than refused, so that a closed phase does not keep the file from reaching the later ones.
_FIXED_AT_CLOSE = ("starts_at", "deadline", "daily_quota", "team_quota")


def settings_of(competition: service.Competition) -> dict[str, Any]:
    """As its host gave them and has changed them since. What was left to a default is left out."""
    shown = service.public(competition).model_dump(mode="json")
    settings = dict(competition.rules.given or _recovered(competition))
    settings |= {
        name: shown[name] for name in ("slug", "registration", "private", *(each.name for each in EDITABLE))
    }
    settings |= {name: settings[name] or 0 for name in ("daily_quota", "team_quota")}  # TOML has no null
    for name, default in (("title", competition.slug), ("description", "")):
        if settings[name] == default:
            del settings[name]
    return {each.name: settings[each.name] for each in SETTINGS if settings.get(each.name) is not None}


def _in_effect(competition: service.Competition) -> dict[str, Any]:
    """With what the defaults came to, as far as the competition shows it."""
    shown, rules = service.public(competition).model_dump(mode="json"), competition.rules
    if not rules.is_synthetic and rules.random_split:
        shown["test_fraction"] = round(rules.test_size / (rules.test_size + rules.heldback_size), 4)
    return {each.name: shown.get(each.name, each.default) for each in SETTINGS}


def _recovered(competition: service.Competition) -> dict[str, Any]:
    found, is_synthetic = _in_effect(competition), competition.rules.is_synthetic
    found["mechanism"] = _without_nulls(found["mechanism"])
    found["target"] = None if found["targets"] else found["target"]
    return {
        each.name: found[each.name]
        for each in SETTINGS
        if found[each.name] != each.default and not (is_synthetic and each.about.needs_file)
    }


def as_toml(phases: Sequence[service.Competition]) -> str:
    """One competition, or a series with what its phases share at the top."""
    tables = [_table(each, f"{each.slug}.csv" if len(phases) > 1 else "solution.csv") for each in phases]
    document = tables[0]
    if len(tables) > 1:
        for earlier, table in zip(phases, tables[1:], strict=False):
            if table.get("teams_from") == earlier.slug:
                del table["teams_from"]
        shared = {
            name: value
            for name, value in document.items()
            if name not in _OWN_TO_A_PHASE and all(each.get(name) == value for each in tables)
        }
        own = [{name: value for name, value in each.items() if name not in shared} for each in tables]
        document = {**shared, "phases": own}
    notes = _ABOUT_FILES * any(not each.rules.is_synthetic for each in phases)
    notes += _ABOUT_OLD * any(not each.rules.given for each in phases)
    # Several lines read better, but that form cannot hold a carriage return.
    text = tomli_w.dumps(document)
    return notes + (text if "\\r" in text else tomli_w.dumps(document, multiline_strings=True))


def _table(competition: service.Competition, solution: str) -> dict[str, Any]:
    table = settings_of(competition)
    if not competition.rules.is_synthetic:
        table["solution"] = solution
    if data := [each.name for each in competition.stored_files if not (each.is_made or each.is_deleted)]:
        table["data"] = data
    return {name: _without_nulls(value) for name, value in table.items()}


def _without_nulls(value: Any) -> Any:
    return (
        {name: each for name, each in value.items() if each is not None} if isinstance(value, dict) else value
    )


def apply(backend: Backend, competition: service.Competition, wanted: NewCompetition) -> AppliedSettings:
    """A setting that is not given stays as it is."""
    given = wanted.as_given()
    as_created, in_effect = settings_of(competition), _in_effect(competition)
    if wanted.invite_code and _is_its_code(backend, competition, wanted.invite_code):
        as_created["invite_code"] = wanted.invite_code
    differing = [
        name
        for name, value in given.items()
        if name != "slug" and value != as_created.get(name) and not _agrees(value, in_effect[name])
    ]
    editable = [
        each.name for each in EDITABLE if not (competition.is_closed and each.name in _FIXED_AT_CLOSE)
    ]
    changes = {name: given[name] for name in editable if name in differing}
    if changes:
        competition = service.edit(backend, competition, validated(CompetitionEdit, changes))
    return AppliedSettings(
        competition=service.public(competition),
        changed=list(changes),
        not_changed=[name for name in differing if name not in changes],
    )


def _is_its_code(backend: Backend, competition: service.Competition, code: str) -> bool:
    query = select(competitions.c.id).filter_by(id=competition.id, invite_hash=token_hash(code))
    with backend.database.read() as connection:
        return connection.scalar(query) is not None


def _agrees(value: Any, in_effect: Any) -> bool:
    """A mechanism or the synthetic sizes need not name every parameter."""
    if isinstance(value, dict) and isinstance(in_effect, dict):
        return value.items() <= in_effect.items()
    return bool(value == in_effect)
