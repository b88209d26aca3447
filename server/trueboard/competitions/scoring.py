"""The settings that say what is scored, beyond the metric's name."""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from trueboard.core.metrics import Average, MetricName
from trueboard.core.metrics.own import Declaration
from trueboard.schemas import Input, OneLine
from trueboard.sizes import LONGEST_CELL

_MOST_TARGETS = 1000
_MOST_EXTRAS = 10

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_CELL), OneLine
]


class ScoringSettings(Input):
    average: Average | None = Field(
        default=None,
        description="By default, of the positive class where there are two, and otherwise macro.",
    )
    beta: float | None = Field(default=None, ge=1e-6, le=1e6)
    multilabel: bool = Field(default=False, description="Each label and prediction is a set of classes.")
    targets: list[Name] = Field(
        default=[],
        max_length=_MOST_TARGETS,
        description="In place of target: columns whose scores are averaged.",
    )
    also: list[MetricName] = Field(
        default=[], max_length=_MOST_EXTRAS, description="Metrics to show beside the ranked one."
    )
    weight_column: Name | None = None
    group_column: Name | None = Field(default=None, description="A group lies on one side of every split.")
    task_column: Name | None = Field(default=None, description="The score is the mean of the tasks' scores.")


class PublicScoring(BaseModel):
    average: Average | None = None
    beta: float | None = None
    multilabel: bool = False
    targets: list[str] = Field(default=[], description="Every column to predict, if there are several.")
    also: list[str] = []
    weight_column: str | None = None
    group_column: str | None = Field(default=None, description="With it, the sets' sizes count groups.")
    task_column: str | None = None
    tasks: list[str] = []


class Scoring(PublicScoring):
    """As a competition's rules keep it."""

    rows: int | None = None  # of a pool whose other sizes count groups
    has_equal_units: bool = True
    plugins: list[Declaration] = []

    @property
    def public(self) -> PublicScoring:
        return PublicScoring(**self.model_dump(include=set(PublicScoring.model_fields)))

    @property
    def why_unavailable(self) -> str | None:
        if missing := [each.name for each in self.plugins if not each.is_installed]:
            return (
                f"This server lacks the plug-in metric {', '.join(missing)} as this competition was made with it, "
                "so it can score nothing. Its operator must start it with the plug-in (serve --plugin)."
            )
        return None
