"""The settings that say what is scored, beyond the metric's name."""

from typing import Literal

from pydantic import BaseModel, Field

from trueboard.core.metrics import Average, Metric
from trueboard.core.metrics.own import Declaration
from trueboard.files.cells import quoted


class PublicScoring(BaseModel):
    average: Average | None = None
    beta: float | None = None
    multilabel: bool = False
    allow_unanswered: bool = False
    targets: list[str] = Field(default=[], description="Every column to predict, if there are several.")
    also: list[str] = []
    weight_column: str | None = None
    group_column: str | None = None
    time_column: list[str] = []
    task_column: str | None = None
    tasks: list[str] = []
    units: Literal["rows", "groups"] = Field(default="rows", description="What the sets' sizes count.")
    split_note: str | None = Field(default=None, description="What the scores mean, after an unusual split.")


class Scoring(PublicScoring):
    """As a competition's rules keep it."""

    rows: int | None = None  # of a pool whose other sizes count groups
    has_equal_units: bool = True
    plugins: list[Declaration] = []

    @property
    def public(self) -> PublicScoring:
        return PublicScoring(
            **self.model_dump(include=set(PublicScoring.model_fields) - {"units"}),
            units="groups" if self.rows else "rows",
        )

    def in_words(self) -> list[str]:
        """A sentence for each setting that was given, and that the metric's name does not tell."""
        sentences = {
            f"Rows that share a {self.group_column!r} are a group, which is never split.": self.group_column,
            f"Each row counts by its {self.weight_column!r}.": self.weight_column,
            f"The score is the mean over the tasks {quoted(self.tasks)}.": self.tasks,
            f"The score is the mean over the targets {quoted(self.targets)}.": self.targets,
            "A row may have several classes.": self.multilabel,
            "A row with no answer counts as wrong.": self.allow_unanswered,
            self.split_note or "": self.split_note,
        }
        return [sentence for sentence, applies in sentences.items() if applies]

    def metric(
        self,
        name: str,
        classes: list[str] | None,
        loss_bound: float | None,
        top_k: int | None,
        positive: str | None,
    ) -> Metric:
        return Metric(
            name,
            len(classes or []),
            loss_bound,
            top_k,
            classes.index(positive) if classes and positive else 1,
            average=self.average,
            beta=self.beta,
            multilabel=self.multilabel,
            target_count=len(self.targets) or 1,
            also=tuple(self.also),
            classes=tuple(classes or ()),
            has_weights=self.weight_column is not None,
            has_groups=self.rows is not None,
            has_tasks=self.task_column is not None,
            has_equal_units=self.has_equal_units,
            allows_unanswered=self.allow_unanswered,
            stand_ins=tuple(each.definition(None) for each in self.plugins if not each.is_installed),
        )

    @property
    def why_unavailable(self) -> str | None:
        if missing := [each.name for each in self.plugins if not each.is_installed]:
            return (
                f"This server lacks the plug-in metric {', '.join(missing)} as this competition was made with it, "
                "so it can score nothing. Its operator must start it with the plug-in (serve --plugin)."
            )
        return None
