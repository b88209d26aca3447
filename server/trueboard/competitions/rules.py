"""All that is fixed when a competition is created. It is stored as JSON, so a new field needs a default."""

from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict

from trueboard.competitions.models.inputs import ModelInput
from trueboard.competitions.scoring import Scoring
from trueboard.core.lines import RankBy
from trueboard.core.mechanisms import MechanismSpec
from trueboard.core.mechanisms.base import Mechanism, Terms
from trueboard.core.metrics import Metric
from trueboard.errors import Conflict


class PublicRules(BaseModel):
    """Those that the API shows as they are stored."""

    top_k: int | None
    loss_bound: float | None
    classes: list[str] | None
    positive_class: str | None
    max_submissions: int | None
    rank_by: RankBy
    publish_results: bool
    release_times: list[datetime]
    id_column: str
    target: str
    test_size: int
    heldback_size: int
    random_split: bool


class Rules(PublicRules):
    model_config = ConfigDict(frozen=True)

    metric_name: str
    requested_mechanism: MechanismSpec
    pinned_mechanism: MechanismSpec  # with σ worked out, so that no later optimiser can change it
    is_synthetic: bool
    keep_predictions: bool = True
    entries_per_team: int = 1
    scoring: Scoring = Scoring()
    inputs: list[ModelInput] | None = None  # where submissions are models
    trial_size: int = 0  # the public rows that each is tried on
    terms_of_use: str | None = None
    given: dict[str, Any] = {}  # the settings as its host gave them, without the invite code

    @property
    def models(self) -> bool:
        """Then predictions can spell out unpublished features, so teams get nothing made from them but scores."""
        return self.inputs is not None

    @cached_property
    def metric(self) -> Metric:
        return self.scoring.metric(
            self.metric_name, self.classes, self.loss_bound, self.top_k, self.positive_class
        )

    @property
    def pool_size(self) -> int:
        return self.scoring.rows or self.test_size + self.heldback_size

    def require_plugins(self) -> None:
        if reason := self.scoring.why_unavailable:
            raise Conflict(reason, "plugin_missing")

    @cached_property
    def mechanism(self) -> Mechanism:
        terms = Terms(
            self.test_size,
            self.heldback_size,
            self.max_submissions,
            self.metric,
            self.random_split,
            self.pool_size,
        )
        return self.pinned_mechanism.build(terms)
