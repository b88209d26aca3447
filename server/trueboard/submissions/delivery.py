"""Valid submissions, measured before the lock is taken so that it is held briefly."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from trueboard.competitions.rules import Rules
from trueboard.core.answer_key import Evaluation
from trueboard.storage.predictions import PendingPredictions
from trueboard.storage.records import Incoming, Member, SecretRecord
from trueboard.submissions.attachments import Attached
from trueboard.submissions.schemas import Envelope


class Losses(NamedTuple):
    """What a source made of one submission. The source may be a file of predictions, or a model."""

    evaluation: Evaluation
    identity: bytes  # equal for a repeat
    charged_size: int | None = None  # where the size of its stored predictions must not show
    failed: bool = False
    is_stand_in: bool = False  # it only asks whether the submission would be taken


@dataclass(frozen=True)
class Delivery:
    member: Member
    envelope: Envelope
    sent: Sequence[Incoming]
    pending: PendingPredictions | None  # None where predictions are not kept
    digest: bytes  # of the whole request
    is_stand_in: bool
    attached: Attached

    def for_line(self, line_id: int) -> list[Incoming]:
        """With digests that no other line's can be equal to."""
        prefix = f"{self.member.competition_id}/{line_id}/".encode()
        return [each._replace(digest=hashlib.sha256(prefix + each.digest).digest()) for each in self.sent]


def prepare(
    rules: Rules, member: Member, envelope: Envelope, losses: Sequence[Losses], attached: Attached
) -> Delivery:
    pending = None
    if rules.keep_predictions:
        pending = PendingPredictions(member.competition_id, (each.evaluation.as_bytes() for each in losses))
    sent = [
        Incoming(
            digest=each.identity,
            evaluation=each.evaluation,
            folds=[] if envelope.blind else rules.mechanism.measure(each.evaluation),
            secrets=SecretRecord(
                team_id=member.team_id,
                predictions=pending.name(place) if pending else None,
                **exact_scores(rules, each.evaluation),
            ),
            note=envelope.note,
            failed=each.failed,
            place=place,
            size=each.charged_size or pending.size(place) if pending else 0,
        )
        for place, each in enumerate(losses)
    ]
    digest = hashlib.sha256(b"".join(each.identity for each in losses) + bytes([envelope.blind]))
    digest.update((envelope.entry or "").encode())
    for name, content in sorted(attached.items()):
        digest.update(name.encode() + hashlib.sha256(content).digest())
    is_stand_in = any(each.is_stand_in for each in losses)
    return Delivery(member, envelope, sent, pending, digest.digest(), is_stand_in, attached)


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
