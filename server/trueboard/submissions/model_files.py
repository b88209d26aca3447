"""A model as a source of losses: it is run on the pool, and its predictions are scored as any others."""

import hashlib
from collections.abc import Iterator

from trueboard.backend import Backend
from trueboard.competitions import withholding
from trueboard.competitions.models import running
from trueboard.competitions.pools import Pool
from trueboard.competitions.rules import Rules
from trueboard.storage import blobs
from trueboard.submissions.delivery import Losses


def losses_of(
    backend: Backend, competition_id: str, rules: Rules, pool: Pool, content: bytes
) -> Iterator[list[Losses]]:
    """First a stand-in. A repeat, or a model that would be refused, must not run: its time would tell of the features.

    So would whether two models predict alike, and how well predictions compress. A model is therefore known by
    its bytes, and charged for their full size.
    """
    size = len(pool.shape.ids)
    sample = pool.holdout.evaluate(running.stand_in(rules.metric, size))
    losses = Losses(sample, hashlib.sha256(content).digest(), len(sample.as_bytes()))
    yield [losses._replace(is_stand_in=True)]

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
        yield [losses._replace(failed=True)]
    else:
        yield [losses._replace(evaluation=pool.holdout.evaluate(predictions))]
