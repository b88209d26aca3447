"""Correcting wrong labels: a preview that looks at no score, and then one step that does it all."""

import numpy as np
from sqlalchemy import insert, select

from trueboard.backend import Backend
from trueboard.competitions import pools, service
from trueboard.competitions.corrected_tables import CorrectedTable, read_correction
from trueboard.competitions.release import releasing
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Invalid, NotFound, Unavailable
from trueboard.files.corrections import label_in_words
from trueboard.storage.tables import corrections, submissions
from trueboard.submissions.rescoring import Rescoring, cannot_rescore
from trueboard.submissions.schemas import ChangedLabel, CorrectionOptions, CorrectionReport

_LISTED = 50
_ATTEMPTS = 5
_FEW_ENOUGH_FOR_THE_LOCK = 10


def correct(
    backend: Backend, competition: Competition, content: bytes, options: CorrectionOptions
) -> CorrectionReport:
    """Sending the same file again finds nothing to change."""
    rules, version = competition.rules, competition.ledger.corrections
    if rules.is_synthetic:
        raise Invalid("Synthetic labels are random, so none of them can be wrong.")
    rules.require_plugins()
    pool = pools.pool_of(backend, competition.id, rules, version)
    table = read_correction(backend, competition, pool, content, options.some_rows)
    report = _report(competition, pool, table)
    if not report.changed:
        return report
    if options.after not in (None, version):
        raise _overtaken()
    unkept = select(submissions.c.id).filter_by(competition_id=competition.id, predictions=None).limit(1)
    with backend.database.read() as connection:
        if connection.scalar(unkept):
            raise cannot_rescore(competition)
    if options.dry_run:
        return report
    corrected = pools.with_labels(rules, pool, table.labels)
    for _ in range(_ATTEMPTS):
        if (count := _apply(backend, competition, corrected, report.changed, options.note)) is not None:
            return report.model_copy(update={"applied": True, "submissions": count})
        competition, before = service.find(backend, competition.slug), competition
        if competition.id != before.id:
            raise NotFound("The competition has been deleted.")
        if competition.ledger.corrections != version:
            return correct(backend, competition, content, options.model_copy(update={"after": version}))
    raise Unavailable(
        "Releases keep coming while the correction is worked out. Send it again.", retry_after=5
    )


def _overtaken() -> Conflict:
    return Conflict(
        "The labels have been corrected since your preview, so nothing was changed. Preview it again.",
        "labels_changed",
    )


def _apply(
    backend: Backend, competition: Competition, pool: pools.Pool, changed: int, note: str | None
) -> int | None:
    """How many submissions it rescored, or None if a release or another correction came first."""
    planned, rescoring = competition.ledger, Rescoring(backend, competition, pool.holdout)
    number, stored_labels = planned.corrections + 1, pools.serialise(pool)["labels"]
    for _ in range(_ATTEMPTS):
        if rescoring.catch_up() <= _FEW_ENOUGH_FOR_THE_LOCK:
            break
    with releasing(backend, competition.id, competition.rules) as locked:
        ledger, connection = locked.ledger, locked.store.connection
        if (ledger.corrections, ledger.released_rounds) != (planned.corrections, planned.released_rounds):
            return None
        rescoring.write(locked)
        pools.store(connection, competition.id, {pools.labels_name(number): stored_labels})
        record = {"number": number, "labels": changed, "note": note, "corrected_at": ledger.now}
        connection.execute(insert(corrections).values(competition_id=competition.id, **record))
        ledger.revision += 1
    backend.pools.drop(pools.pool_key(competition.id, planned.corrections))
    return ledger.submissions


def _report(competition: Competition, pool: pools.Pool, table: CorrectedTable) -> CorrectionReport:
    """It is made from the two sets of labels alone. Any score would let a preview tell which side a row is on."""
    shape, old, labels = pool.shape, pool.holdout.labels, table.labels
    rows = np.flatnonzero((labels != old).reshape(len(old), -1).any(axis=1))
    return CorrectionReport(
        changed=len(rows),
        published_changes=table.published_changes,
        rows=[
            ChangedLabel(
                id=str(table.ids[row].as_py()),
                old=label_in_words(shape, old[row]),
                new=label_in_words(shape, labels[row]),
            )
            for row in rows[:_LISTED].tolist()
        ],
        submissions=competition.ledger.submissions,
        effect=competition.rules.mechanism.effect_of_correction,
        after=competition.ledger.corrections,
        applied=False,
    )
