"""A submission that is a model: it is run on the pool, and its predictions take the usual path."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from trueboard.backend import Backend
from trueboard.competitions import withholding
from trueboard.competitions.models import running
from trueboard.competitions.pools import Pool
from trueboard.competitions.rules import Rules
from trueboard.core.answer_key import Evaluation
from trueboard.storage import blobs
from trueboard.submissions.answering import NotRunYet
from trueboard.submissions.delivery import ModelFile
from trueboard.submissions.schemas import Receipt

Deliver = Callable[[list[Evaluation], ModelFile], list[Receipt]]


def submit(
    backend: Backend, competition_id: str, rules: Rules, pool: Pool, content: bytes, deliver: Deliver
) -> list[Receipt]:
    digest, size = hashlib.sha256(content).digest(), len(pool.shape.ids)
    stand_in = [pool.holdout.evaluate(running.stand_in(rules.metric, size))]
    # A repeat, or a request that would be refused, must not run: its time would tell of the features for free.
    with suppress(NotRunYet):
        return deliver(stand_in, ModelFile(digest, has_run=False))

    def rows(name: str, count: int) -> running.Rows:
        return running.Rows(count, lambda: b"".join(blobs.parts(backend.database, competition_id, name)))

    predictions = running.run(
        content,
        rules.metric,
        rules.classes or [],
        rows(withholding.TRIAL, rules.trial_size),
        rows(withholding.POOL, size),
        running.Limits(backend.settings.model_seconds, backend.settings.model_memory_mb),
    )
    if predictions is None:
        return deliver(stand_in, ModelFile(digest, failed=True))
    return deliver([pool.holdout.evaluate(predictions)], ModelFile(digest))
