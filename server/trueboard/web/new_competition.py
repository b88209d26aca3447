"""The form that creates a competition: its fields as settings, and the review that comes before creating."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from trueboard.competition_settings import SETTINGS, NewCompetition, Synthetic
from trueboard.competitions.choosing import crowd_of
from trueboard.competitions.creation import ApprovedDraft
from trueboard.competitions.drafting import Draft
from trueboard.competitions.explaining import how_scored
from trueboard.competitions.service import Competition
from trueboard.competitions.settings_file import settings_of
from trueboard.core.mechanisms import MECHANISMS
from trueboard.core.mechanisms.base import USUAL_BUDGET, Guarantee, Spec
from trueboard.core.metrics import METRICS
from trueboard.core.notices import Notice
from trueboard.datasets.data_files import Upload
from trueboard.declaring import Declared, declared
from trueboard.planning.service import MECHANISM_PARAMETERS, Plan, Question, plan
from trueboard.schemas import validated
from trueboard.web.answering import Dialogue
from trueboard.web.forms import Fields
from trueboard.web.guarantees import Assurance, assurance_of
from trueboard.web.setting_fields import as_typed, read

_SET_APART = ("synthetic", "mechanism", "invite_code")  # the form has a place of its own for each
_ORDINARY = [each for each in SETTINGS if each.name not in _SET_APART]


def layout() -> dict[str, Any]:
    """What new.html needs to draw its fields."""
    return {
        "sections": {name: list(group) for name, group in groupby(_ORDINARY, lambda each: each.section)},
        "synthetic_sizes": declared(Synthetic),
        "invite_code": next(each for each in SETTINGS if each.name == "invite_code"),
        "metrics": {name: each.title for name, each in METRICS.items()},
        "mechanisms": MECHANISMS,
        "parameters": {kind: _parameters(kind) for kind in MECHANISMS},
    }


def changed(fields: Fields) -> list[str]:
    """The settings that were given another value than their default. The form unfolds to show them."""
    return [each.name for each in _ORDINARY if fields.get(each.name) not in (None, as_typed(each.default))]


def fields_from(earlier: Competition) -> Fields:
    """The form, filled in with another competition's settings. Its times and its teams are its own."""
    settings = settings_of(earlier)
    own = {"slug", "teams_from", "redivide", *(each.name for each in SETTINGS if each.is_time)}
    values = {each.name: settings.get(each.name) for each in _ORDINARY if each.name not in own}
    if "synthetic" in settings:
        values |= {"source": "synthetic", **settings["synthetic"]}
    if mechanism := settings.get("mechanism"):
        kind = values["mechanism"] = mechanism["kind"]
        values |= {f"{kind}.{name}": value for name, value in mechanism.items()}
    return Fields([(name, typed) for name, value in values.items() if (typed := as_typed(value))])


def _parameters(kind: str) -> list[Declared]:
    return [each for each in declared(MECHANISMS.get(kind, Spec)) if each.name != "kind"]


def settings_from(fields: Fields, dialogue: Dialogue) -> NewCompetition:
    """A browser also sends the fields that the host's choices have hidden. Those are left out."""
    is_synthetic = fields.get("source") == "synthetic"
    settings = read((each for each in _ORDINARY if not (is_synthetic and each.about.needs_file)), fields)
    if is_synthetic:
        settings["synthetic"] = read(declared(Synthetic), fields)
    if kind := fields.get("mechanism"):
        settings["mechanism"] = {**read(_parameters(kind), fields, f"{kind}."), "kind": kind}
    if fields.get("registration") == "invite":
        settings["invite_code"] = fields.get("invite_code", "")
    return validated(NewCompetition, dialogue.applied_to(settings))


def fingerprint(settings: NewCompetition, solution: bytes | None, data: Sequence[Upload]) -> str:
    """The button that confirms carries this, so that what is created is what was reviewed."""
    uploaded = [(name, content.seek(0, io.SEEK_END)) for name, content in data]
    digest = hashlib.sha256(f"{settings.model_dump_json()}{uploaded}".encode())
    digest.update(solution or b"")
    return digest.hexdigest()


@dataclass(frozen=True)
class Review:
    fingerprint: str
    settings: NewCompetition
    guarantee: Guarantee
    assurance: Assurance
    how_scored: list[str]
    id_column: str
    target: str
    classes: list[str] | None
    files: list[str]
    left_out: list[str]
    advice: str | None
    warnings: list[Notice]
    plan: Plan | None  # where there is a mechanism to choose


def review(approved: ApprovedDraft, reviewed: str) -> Review:
    draft, rules = approved.draft, approved.draft.rules
    return Review(
        fingerprint=reviewed,
        settings=draft.settings,
        guarantee=rules.mechanism.guarantee,
        assurance=assurance_of(rules.mechanism.guarantee, rules),
        how_scored=how_scored(rules, draft.settings.team_quota, draft.settings.daily_quota),
        id_column=rules.id_column,
        target=", ".join(draft.pool.shape.targets),
        classes=rules.classes,
        files=[each.name for each in approved.files],
        left_out=approved.left_out,
        advice=draft.advice,
        warnings=approved.warnings,
        plan=plan(_question(draft), rules.metric) if rules.requested_mechanism.needs_split else None,
    )


def _question(draft: Draft) -> Question:
    rules = draft.rules
    question = {
        **rules.model_dump(include={"test_size", "heldback_size", "random_split", "loss_bound"}),
        "metric": rules.metric_name,
        "submissions": rules.max_submissions or USUAL_BUDGET,
    }
    if rules.classes:
        question["class_count"] = len(rules.classes)
    crowd = crowd_of(draft.settings)
    question |= {"roster": crowd.has_roster, "team_quota": crowd.team_budget}
    question |= {
        name: value for name, value in rules.requested_mechanism if name in MECHANISM_PARAMETERS and value
    }
    return validated(Question, question)
