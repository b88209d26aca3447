"""Valid submissions, measured before the lock is taken so that it is held briefly."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trueboard.competitions.rules import Rules
from trueboard.core.answer_key import Evaluation
from trueboard.core.mechanisms.base import FoldScore
from trueboard.storage.predictions import Upload
from trueboard.storage.records import Member, SecretRecord
from trueboard.submissions.schemas import Envelope


@dataclass(frozen=True)
class ModelFile:
    """Where the predictions come from a model."""

    digest: bytes
    has_run: bool = True  # if not, the delivery only asks whether it would be taken
    failed: bool = False


@dataclass(frozen=True)
class Sent:
    """One submission of a request."""

    place: int
    evaluation: Evaluation
    measured: Sequence[FoldScore]
    secrets: SecretRecord


@dataclass(frozen=True)
class Delivery:
    member: Member
    envelope: Envelope
    sent: Sequence[Sent]
    upload: Upload | None  # None where predictions are not kept
    model: ModelFile | None

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(
            b"".join(_identity(each.evaluation, self.model) for each in self.sent)
            + bytes([self.envelope.blind])
        ).digest()

    def stored_size(self, sent: Sent) -> int:
        """What a team is charged. How well a model's predictions compress would tell of the features."""
        if self.upload is None:
            return 0
        return len(sent.evaluation.as_bytes()) if self.model else self.upload.size(sent.place)


def _identity(evaluation: Evaluation, model: ModelFile | None) -> bytes:
    """Whether two models predict alike would tell of the features, so a model is known by its bytes."""
    return model.digest if model else evaluation.digest


def prepare(
    rules: Rules,
    member: Member,
    envelope: Envelope,
    evaluations: Sequence[Evaluation],
    model: ModelFile | None = None,
) -> Delivery:
    upload = None
    if rules.keep_predictions:
        upload = Upload(member.competition_id, (each.as_bytes() for each in evaluations))
    sent = [
        Sent(
            place,
            each,
            [] if envelope.blind else rules.mechanism.measure(each),
            _secrets(rules, member, each, upload.name(place) if upload else None, model),
        )
        for place, each in enumerate(evaluations)
    ]
    return Delivery(member, envelope, sent, upload, model)


def _secrets(
    rules: Rules, member: Member, evaluation: Evaluation, stored_as: str | None, model: ModelFile | None
) -> SecretRecord:
    # It stands for these predictions from this team. No other team's can be equal to it.
    digest = hashlib.sha256(
        f"{member.competition_id}/{member.team_id}/".encode() + _identity(evaluation, model)
    ).digest()
    return SecretRecord(
        team_id=member.team_id,
        digest=digest,
        predictions=stored_as,
        **exact_scores(rules, evaluation),
    )


def exact_scores(rules: Rules, evaluation: Evaluation) -> dict[str, Any]:
    """The secret columns of a submission's row that depend on the labels."""
    score, unclipped = rules.metric.score, evaluation.unclipped
    return {
        "test_score": score(evaluation.test_loss),
        "population_score": score(evaluation.heldback_loss),
        "unclipped_test_score": score(unclipped[0]) if unclipped else None,
        "unclipped_population_score": score(unclipped[1]) if unclipped else None,
        "metric_failed": evaluation.has_failed,
    }
