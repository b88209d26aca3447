"""A competition that runs models keeps its test.csv to itself, and publishes a description of the inputs."""

import io
from collections.abc import Collection, Mapping
from typing import IO

from sqlalchemy import Connection, select

from trueboard.backend import Backend
from trueboard.competition_settings import NewCompetition
from trueboard.competitions.models import running
from trueboard.competitions.models.inputs import Inputs, inputs_from
from trueboard.competitions.rules import Rules
from trueboard.core.metrics import definition_of
from trueboard.core.notices import Notice
from trueboard.errors import Invalid
from trueboard.files.solution import Solution
from trueboard.sizes import MB
from trueboard.storage import blobs
from trueboard.storage.tables import competitions

WITHHELD = "test.csv"
TRIAL, POOL = "features/trial", "features/pool"  # names of blobs
_FEATURES_SHARE = 0.75  # of a model's memory; the runtime and the model need the rest

_NOT_SECRET = (
    "The test features are unpublished, but not secret: a model sees every row, and can spell a few bits of them "
    "into each score and into its running time. Do not use features that must stay private."
)


def require_room(inputs: Inputs, memory_mb: int) -> None:
    """Or every model would pass its trial, and then be charged for a failure with no reason."""
    if (needed := inputs.pool.memory_to_load / MB) > memory_mb * _FEATURES_SHARE:
        raise Invalid(
            f"The test features would take about {needed:,.0f} MB of the {memory_mb:,} MB that a model may use. "
            "Use fewer rows or columns, or have the operator raise TRUEBOARD_MODEL_MEMORY_MB.",
            reason="features_too_large",
        )


def store(connection: Connection, competition_id: str, inputs: Inputs) -> None:
    for name, features in ((TRIAL, inputs.trial), (POOL, inputs.pool)):
        blobs.store(connection, competition_id, name, io.BytesIO(features.to_bytes()))


def withhold(settings: NewCompetition, solution: Solution, made: Mapping[str, IO[bytes]]) -> Inputs | None:
    if not settings.models:
        return None
    if why := running.why_unavailable():
        raise Invalid(why, "models_unavailable")
    if "train.csv" not in made:
        raise Invalid(
            "models (--models) needs one labelled table and a train_fraction (--train-fraction) above 0, "
            "since each model is tried on public rows first.",
            reason="models_need_a_table",
        )
    if (
        definition_of(settings.metric).takes not in running.TAKES
        or settings.multilabel
        or solution.more_targets
    ):
        raise Invalid(
            "With models (--models), a label is one class or one number for each row.",
            reason="models_take_one_label",
        )
    if settings.also:
        raise Invalid(
            "With models (--models), teams get only the ranked score, so leave out also.",
            reason="models_with_also",
        )
    if settings.allow_unanswered:
        raise Invalid(
            "A model answers every row, so leave out allow_unanswered.", reason="conflicting_settings"
        )
    inputs = inputs_from(made["train.csv"].read(), made[WITHHELD].read())
    solution.notes += [
        Notice("features_not_secret", _NOT_SECRET),
        *(Notice("model_inputs", text) for text in inputs.notes),
    ]
    return inputs


def require_kept(backend: Backend, rules: Rules, open_ids: Collection[str]) -> None:
    """`open_ids` are the open competitions that hide rows of this one's pool."""
    if rules.models or not open_ids:
        return
    query = select(competitions.c.slug, competitions.c.rules).where(competitions.c.id.in_(open_ids))
    with backend.database.read() as connection:
        others = connection.execute(query).all()
    for slug, other in others:
        if Rules.model_validate_json(other).models:
            raise Invalid(
                f"The data files would publish test features that the open competition {slug!r} withholds. "
                "Set models (--models) here too, or close that one first.",
                reason="publishes_features",
            )
