"""The form that creates a competition: its fields as settings, and the review that comes before creating."""

import csv
import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from trueboard.competitions.cautions import Caution
from trueboard.competitions.choosing import crowd_of
from trueboard.competitions.creation import Checked
from trueboard.competitions.drafting import Draft, Upload
from trueboard.competitions.schemas import DataFile, NewCompetition
from trueboard.core.mechanisms.base import Guarantee, Spec
from trueboard.errors import Invalid
from trueboard.planning.service import MECHANISM_PARAMETERS, Plan, Question, plan
from trueboard.schemas import validated
from trueboard.sizes import USUAL_BUDGET
from trueboard.web.forms import Fields, as_utc
from trueboard.web.promises import Promise, promise_of

_GENERAL = (
    *("slug", "title", "description", "metric", "top_k", "loss_bound", "positive_class", "max_submissions"),
    *("rank_by", "publish_results", "registration", "team_quota", "daily_quota", "keep_predictions"),
    *("private", "teams_from", "average", "beta"),
)
_ABOUT_THE_FILE = (
    *("id_column", "target", "train_fraction", "test_fraction", "resplit", "redivide", "models"),
    *("multilabel", "weight_column", "group_column", "task_column"),
)


class Input(NamedTuple):
    """One of a mechanism's parameters, as the form asks for it."""

    name: str
    title: str
    hint: str | None
    default: object
    choices: dict[str, str]


def inputs_of(spec: type[Spec]) -> list[Input]:
    return [
        Input(
            name,
            field.title or name,
            field.description,
            field.default,
            {each: each for each in get_args(field.annotation) if isinstance(each, str)},
        )
        for name, field in spec.model_fields.items()
        if name != "kind"
    ]


def settings_from(fields: Fields) -> NewCompetition:
    """A browser also sends the fields that the host's choices have hidden. Those are left out."""

    def given(*names: str) -> dict[str, Any]:
        return {name: fields[name] for name in names if name in fields}

    settings = given(*_GENERAL)
    if fields.get("source") == "synthetic":
        settings["synthetic"] = given("test_size", "heldback_size")
    else:
        settings |= given(*_ABOUT_THE_FILE)
        settings |= {name: _names(name, fields[name]) for name in ("classes", "targets") if name in fields}
    if "also" in fields:
        settings["also"] = _names("also", fields["also"])
    if kind := fields.get("mechanism"):
        own = {name.removeprefix(f"{kind}."): fields[name] for name in fields if name.startswith(f"{kind}.")}
        times = map(str.strip, own.pop("release_times", "").splitlines())
        settings |= {
            "mechanism": {**own, "kind": kind},
            "release_times": [as_utc(time) for time in times if time],
        }
    if fields.get("registration") == "invite":
        settings["invite_code"] = fields.get("invite_code", "")
    if "deadline" in fields:
        settings["deadline"] = as_utc(fields["deadline"])
    return validated(NewCompetition, settings)


def _names(field: str, typed: str) -> list[str]:
    try:
        return next(csv.reader([typed], skipinitialspace=True))
    except csv.Error as error:
        raise Invalid(f"{field}: must be one line of short names, separated by commas.") from error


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
    mechanism: str
    guarantee: Guarantee
    promise: Promise
    id_column: str
    target: str
    classes: list[str] | None
    files: list[DataFile]
    advice: str | None
    cautions: list[Caution]
    plan: Plan


def review(checked: Checked, reviewed: str) -> Review:
    draft, rules = checked.draft, checked.draft.rules
    return Review(
        fingerprint=reviewed,
        settings=draft.settings,
        mechanism=rules.requested_mechanism.kind,
        guarantee=rules.mechanism.guarantee,
        promise=promise_of(rules.mechanism.guarantee, rules.metric),
        id_column=rules.id_column,
        target=", ".join(draft.pool.shape.targets),
        classes=rules.classes,
        files=rules.files,
        advice=draft.advice,
        cautions=checked.cautions,
        plan=plan(_question(draft), rules.metric),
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
