"""Every setting of a competition, declared once.

The API's schema, the flags, the forms and `Holdout`'s arguments are read from here. scripts/write-commands writes
docs/reference/settings.md and the client's keywords from here.
"""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from trueboard.core.errors import ParameterError
from trueboard.core.lines import RankBy
from trueboard.core.mechanisms import MechanismSpec
from trueboard.core.mechanisms.base import USUAL_BUDGET
from trueboard.core.mechanisms.folded import MOST_ROUNDS
from trueboard.core.metrics import DEFAULT_METRIC, Average, MetricName, PredictionKind, definition_of
from trueboard.declaring import Setting, declared, editable_part
from trueboard.schemas import Input, Moment, Name, PlainLines
from trueboard.sizes import (
    MOST_CLASSES,
    MOST_COLUMNS,
    MOST_ENTRIES_PER_TEAM,
    MOST_ROWS,
    MOST_SUBMISSIONS,
    USUAL_DAILY_QUOTA,
)

SLUG = r"^[a-z0-9][a-z0-9_-]{0,63}$"
KINDS_WITHOUT_CLASSES = {"number": "numbers", "text": "text", "ranking": "ranked lists"}

Registration = Literal["open", "verified", "invite", "roster"]
Budget = Annotated[int, Field(ge=1, le=MOST_SUBMISSIONS)]
Quota = Annotated[int, Field(ge=0, le=MOST_SUBMISSIONS), AfterValidator(lambda count: count or None)]
Subject = Annotated[str, Field(min_length=1, max_length=10_000)]  # of a question
Share = Annotated[float, Field(gt=0, lt=1)]


class Synthetic(Input):
    test_size: Annotated[
        int,
        Field(ge=1, le=MOST_ROWS),
        Setting(
            "Live and fresh rows", "With no file: how many synthetic rows score the board. Default: 10,000."
        ),
    ] = 10_000
    heldback_size: Annotated[
        int,
        Field(ge=1, le=MOST_ROWS),
        Setting(
            "Held-back rows", "With no file: how many decide the final board. Default: nine times as many."
        ),
    ] = Field(default_factory=lambda given: 9 * given.get("test_size", 0))


class NameSettings(Input):
    section: ClassVar[str] = "Name"

    slug: Annotated[
        str,
        Field(pattern=SLUG),
        Setting(
            "Short name",
            "Lower-case letters, digits, - and _. It is part of the address.",
            first=True,
            flags=(),
        ),
    ]
    title: Annotated[
        Name | None,
        Setting("Title", "The name that pages show. Default: the short name.", first=True, editable=True),
    ] = None
    description: Annotated[
        Annotated[str, Field(max_length=100_000), PlainLines] | None,
        Setting("Description", "Markdown, without HTML or images.", first=True, editable=True, is_long=True),
    ] = None
    phase: Annotated[
        Name | None,
        Setting("Phase", "Its tab in a series, such as Development. Default: the title.", editable=True),
    ] = None


class DataSettings(Input):
    section: ClassVar[str] = "Data"

    synthetic: Annotated[
        Synthetic | None, Setting("Synthetic sizes", "In place of a file: so many coin-flip labels.")
    ] = None
    target: Annotated[
        Name | None,
        Setting(
            "Label column",
            "Found by itself if it is called label or target, or is the only one.",
            first=True,
            needs_file=True,
            flags=(),
        ),
    ] = None
    train_fraction: Annotated[
        float | None,
        Field(ge=0, lt=1),
        Setting(
            "Share to publish for training",
            "For one table with features and labels: the share, such as 0.5, to publish as train.csv. "
            "The rest becomes test.csv.",
            first=True,
            needs_file=True,
        ),
    ] = None
    id_column: Annotated[
        Name | None, Setting("Id column", "The file's id column. By default it is found.", needs_file=True)
    ] = None
    targets: Annotated[
        list[Name],
        Field(max_length=1000),
        Setting(
            "Several label columns",
            "The file's label column, or several, whose scores are averaged.",
            needs_file=True,
            flags=("--target",),
        ),
    ] = Field(default=[])
    weight_column: Annotated[
        Name | None, Setting("Weight column", "How much each row counts.", needs_file=True)
    ] = None
    group_column: Annotated[
        Name | None,
        Setting(
            "Group column",
            "Such as a patient. A group's rows stay on one side of every split.",
            needs_file=True,
        ),
    ] = None
    time_column: Annotated[
        list[Name],
        Field(max_length=8),
        Setting(
            "Time column",
            "A date, a counter, or columns such as year,month,day. The past is published and the future hidden.",
            needs_file=True,
        ),
    ] = Field(default=[])
    task_column: Annotated[
        Name | None, Setting("Task column", "Each task is scored, and their mean is ranked.", needs_file=True)
    ] = None
    drop: Annotated[
        list[Subject],
        Field(max_length=MOST_COLUMNS),
        Setting("Leave out", "A column or a data file that is not to be published."),
    ] = Field(default=[])
    keep: Annotated[
        list[Subject],
        Field(max_length=MOST_COLUMNS),
        Setting(
            "Keep as it is",
            "What a question is about, such as a column or a data file, to go on with it as it is.",
        ),
    ] = Field(default=[])
    classes: Annotated[
        list[Name] | None,
        Field(min_length=2, max_length=MOST_CLASSES),
        Setting("Classes", "Every class. Default: those in the file.", needs_file=True, has_commas=True),
    ] = None
    test_fraction: Annotated[
        float | None,
        Field(ge=0, le=1),
        Setting(
            "Share for the live board",
            "The share of the hidden rows that scores the live board. The rest is held back. 0 makes a blind phase, "
            "and 1 a practice board. Default: 0.5.",
            needs_file=True,
        ),
    ] = None
    resplit: Annotated[
        bool,
        Setting(
            "Split at random", "Draw the split at random, in place of a Usage column's.", needs_file=True
        ),
    ] = False
    redivide: Annotated[
        bool,
        Setting(
            "Divide the table anew",
            "Your word that nobody here saw the earlier competitions on these rows, as with a new class.",
            needs_file=True,
        ),
    ] = False
    models: Annotated[
        bool,
        Setting(
            "Take ONNX models",
            "Take ONNX files, and publish no test features. Unpublished is not secret: a model sees every row, "
            "and can spell a few bits of them into each score.",
            needs_file=True,
        ),
    ] = False


class MetricSettings(Input):
    """`Holdout` takes these too."""

    section: ClassVar[str] = "Metric"

    metric: Annotated[
        MetricName,
        Setting(
            "Metric",
            f"Such as accuracy, rmse, roc_auc or f1. Default: {DEFAULT_METRIC}.",
            first=True,
            inherited=True,
        ),
    ] = DEFAULT_METRIC
    positive_class: Annotated[
        Name | None,
        Setting(
            "Positive class",
            "Of two classes, with f1 or probabilities. Default: 1 or yes, or else one with under a third of the rows.",
        ),
    ] = None
    average: Annotated[
        Average | None,
        Setting(
            "Average over classes",
            "For F-scores, precision, recall and AUC. By default two classes are scored on the positive one, "
            "and more get macro.",
            inherited=True,
        ),
    ] = None
    beta: Annotated[float | None, Field(ge=1e-6, le=1e6), Setting("Beta", "For f_beta.", inherited=True)] = (
        None
    )
    top_k: Annotated[
        int | None,
        Field(ge=1, le=MOST_CLASSES),
        Setting("k", "For top_k_error and map_at_k.", inherited=True),
    ] = None
    loss_bound: Annotated[
        float | None,
        Field(ge=1e-9, le=1e100),
        Setting("Cap on one row's loss", "Clip each row's loss here (for rmse, its squared error)."),
    ] = None
    multilabel: Annotated[
        bool,
        Setting(
            "Sets of classes",
            "Each label and prediction is a set of classes.",
            needs_file=True,
            inherited=True,
        ),
    ] = False

    @property
    def metric_names(self) -> list[str]:
        return [self.metric]

    @property
    def takes(self) -> PredictionKind:
        definition = definition_of(self.metric)
        return "labels" if self.multilabel and definition.takes_label_sets else definition.takes

    def has_positive_class(self, class_count: int) -> bool:
        """Refuses a `positive_class` that would have no effect."""
        is_averaged = self.multilabel or (self.average and self.takes == "class")
        matters = any(definition_of(name).has_positive_class for name in self.metric_names)
        has_one = class_count == 2 and matters and not is_averaged
        if self.positive_class is not None and not has_one:
            raise ParameterError(
                "positive_class is for two classes, with f1 or a metric that takes probabilities, and no average."
            )
        return has_one

    def require_use_for(self, classes: object) -> None:
        if classes is not None and (kind := KINDS_WITHOUT_CLASSES.get(self.takes)):
            raise ParameterError(f"{self.metric} is for {kind}, so leave out classes.")


class ScoreSettings(Input):
    section: ClassVar[str] = "Scores"

    mechanism: Annotated[
        MechanismSpec | None,
        Setting(
            "Mechanism",
            "How scores are protected from overfitting. Default: the planner's advice.",
            inherited=True,
        ),
    ] = None
    max_submissions: Annotated[
        Budget | None,
        Setting(
            "Budget",
            f"Answers for all teams together. A mechanism that needs a budget gets {USUAL_BUDGET:,}.",
            flags=("--submissions", "--max-submissions"),
            inherited=True,
        ),
    ] = None
    release_times: Annotated[
        list[Moment],
        Field(max_length=MOST_ROUNDS),
        Setting("Times of the checks", "When each check or release runs.", flags=("--release-at",)),
    ] = Field(default=[])
    release_every: Annotated[
        str | None,
        Field(pattern=r"^[1-9][0-9]{0,2}[smhd]$"),
        Setting(
            "Time between checks",
            "The time between checks or releases, such as 30m, 12h or 7d.",
            inherited=True,
        ),
    ] = None
    rank_by: Annotated[
        RankBy | None,
        Setting(
            "Rank a team by",
            "Which of a team's scores ranks it. The default suits the mechanism.",
            choices={"best": "its best score", "latest": "its latest score"},
            inherited=True,
        ),
    ] = None
    also: Annotated[
        list[MetricName],
        Field(max_length=10),
        Setting("Other metrics", "Metrics to show beside the ranked one.", inherited=True),
    ] = Field(default=[])
    allow_unanswered: Annotated[
        bool,
        Setting(
            "Allow unanswered rows",
            "Score a missing or empty answer as the worst one, in place of refusing the file.",
            inherited=True,
        ),
    ] = False
    keep_predictions: Annotated[
        bool,
        Setting(
            "Predictions",
            "Store predictions, for downloads, possible ranks and error bars. Default: yes.",
            choices={True: "are stored", False: "are not stored"},
            inherited=True,
        ),
    ] = True
    publish_results: Annotated[
        bool | None,
        Setting(
            "All exact scores, once closed",
            "Show anyone all exact scores after closing. They can reveal the labels. Default: only if synthetic.",
            choices={False: "for you alone", True: "public"},
        ),
    ] = None


class TeamSettings(Input):
    section: ClassVar[str] = "Teams and time"

    starts_at: Annotated[
        Moment | None,
        Setting("Start", "Until then teams can join, but cannot download or submit.", editable=True),
    ] = None
    deadline: Annotated[
        Moment | None,
        Setting(
            "Deadline", "When it closes. Without one, it runs until you close it.", first=True, editable=True
        ),
    ] = None
    registration: Annotated[
        Registration | None,
        Setting(
            "Who may join",
            "Who may join. Default: anyone, unless it is private or takes its teams from another.",
            first=True,
            choices={
                "open": "anyone",
                "verified": "anyone with a verified email address",
                "invite": "anyone with the invite code",
                "roster": "only teams that you make",
            },
        ),
    ] = None
    invite_code: Annotated[
        Name | None, Setting("Invite code", "The code that lets a team join. It is not shown again.")
    ] = None
    private: Annotated[
        bool,
        Setting(
            "Private",
            "Only you and its teams can see it. It needs a roster or an invite code.",
            first=True,
            inherited=True,
        ),
    ] = False
    terms: Annotated[
        Annotated[str, Field(max_length=100_000), PlainLines] | None,
        Setting(
            "Terms", "Markdown that each person must accept before they download or submit.", is_long=True
        ),
    ] = None
    daily_quota: Annotated[
        Quota | None,
        Setting(
            "Submissions a team a day",
            f"Submissions for each team in a UTC day. 0: no limit. Default: {USUAL_DAILY_QUOTA}, "
            "or no limit if the labels are synthetic.",
            first=True,
            editable=True,
        ),
    ] = None
    team_quota: Annotated[
        Quota | None,
        Setting(
            "Submissions a team", "Submissions for each team, in all. Default: 0, no limit.", editable=True
        ),
    ] = None
    entries_per_team: Annotated[
        int,
        Field(ge=1, le=MOST_ENTRIES_PER_TEAM),
        Setting(
            "Entries a team",
            "How many named lines a team may have on the boards. They share its quotas. Default: 1.",
            inherited=True,
        ),
    ] = 1
    teams_from: Annotated[
        str | None,
        Field(pattern=SLUG),
        Setting(
            "Teams from",
            "Start with the teams and hosts of the competition of this short name. Their tokens work in both. "
            "Its privacy, terms, quotas, metric and mechanism become the defaults.",
        ),
    ] = None


class NewCompetition(NameSettings, DataSettings, MetricSettings, ScoreSettings, TeamSettings):
    """A competition's settings. Afterwards only those of `CompetitionEdit` can change."""

    _inherited: frozenset[str] = frozenset()

    def noting_inherited(self, names: set[str]) -> Self:
        self._inherited = frozenset(names)
        return self

    def is_inherited(self, name: str) -> bool:
        """Whether it came from `teams_from`, and not from the host."""
        return name in self._inherited

    @property
    def metric_names(self) -> list[str]:
        return list(dict.fromkeys([self.metric, *self.also]))

    def as_given(self) -> dict[str, Any]:
        given = self.model_dump(mode="json", exclude_unset=True)
        if spec := self.mechanism:  # a parameter that was left out is fitted to the sizes
            given["mechanism"] = {"kind": spec.kind, **spec.model_dump(mode="json", exclude_unset=True)}
        return given

    @property
    def way_in(self) -> Registration:
        """`registration`, or what the other settings make of it."""
        if self.invite_code:
            return "invite"
        return self.registration or ("roster" if self.private or self.teams_from else "open")

    @model_validator(mode="after")
    def _limit_probing_of_real_labels(self) -> Self:
        if self.synthetic is None and "daily_quota" not in self.model_fields_set:
            vars(self)["daily_quota"] = USUAL_DAILY_QUOTA  # it still does not count as given
        return self

    @model_validator(mode="after")
    def _refuse_what_needs_a_file(self) -> Self:
        needing = [each for each in SETTINGS if each.about.needs_file] if self.synthetic else []
        if given := [each.name for each in needing if getattr(self, each.name) != each.default]:
            raise ValueError(f"{', '.join(given)} can be set only with a solution file")
        return self


SETTINGS = declared(NewCompetition)
EDITABLE = [each for each in SETTINGS if each.about.editable]

if TYPE_CHECKING:  # a type checker cannot follow a class that is made at run time
    _Editable = NewCompetition
else:
    _Editable = editable_part(NewCompetition)


class CompetitionEdit(_Editable):
    """Only these may change. A null time or quota removes it."""

    late: Annotated[
        bool | None,
        Setting(
            "Late scores", "After the close, go on giving scores, on the held-back rows and with no rank."
        ),
    ] = None
