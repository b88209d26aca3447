"""Answering a team's submissions, with the competition locked. No refusal here looks at a secret."""

from collections.abc import Sequence
from contextlib import nullcontext

from trueboard.backend import Backend
from trueboard.competitions.release import Locked, releasing
from trueboard.competitions.rules import Rules
from trueboard.core.mechanisms.base import Answer
from trueboard.errors import Conflict, Forbidden, Unauthorized
from trueboard.sizes import MB
from trueboard.storage.records import KeyRecord, PublicRecord, TeamRecord
from trueboard.storage.store import released_columns
from trueboard.submissions import late, quotas
from trueboard.submissions.delivery import Delivery, Sent
from trueboard.submissions.schemas import Receipt, public_fields

_MOST_REPEAT_KEYS = (
    100  # for a team. A repeat is free, so nothing else bounds them, and it is safe without one.
)


class LabelsChanged(Exception):
    """The delivery was measured against labels that have been corrected since."""

    def __init__(self, corrections: int) -> None:
        self.corrections = corrections


class NotRunYet(Exception):
    """The model is new and would be taken, so it is worth running. Nothing has been charged."""


def answer(backend: Backend, rules: Rules, delivery: Delivery) -> list[Receipt]:
    with (
        delivery.upload.written_ahead(backend.database) if delivery.upload else nullcontext(),
        releasing(backend, delivery.member.competition_id, rules) as locked,
    ):
        if locked.ledger.corrections != delivery.member.corrections:
            raise LabelsChanged(locked.ledger.corrections)
        records = _records(locked, delivery, backend.settings.team_storage_mb * MB)
    return [Receipt(**public_fields(each), remaining=locked.track.remaining) for each in records]


def _records(locked: Locked, delivery: Delivery, storage_limit: int) -> list[PublicRecord]:
    store, envelope, key = locked.store, delivery.envelope, delivery.envelope.idempotency_key
    team = _team(locked, delivery)
    earlier = store.sent_before([each.secrets.digest for each in delivery.sent])
    if key and (used := store.key(team.id, key)):
        return _replayed(used, delivery, [record for _, record in earlier])

    # A scored submission stands in for a blind repeat, but a blind one has no score to give.
    earlier.sort(key=lambda each: not each[1].blind)
    known = {digest: record for digest, record in earlier if envelope.blind or not record.blind}
    fresh = {each.secrets.digest: each for each in delivery.sent if each.secrets.digest not in known}
    before = vars(team.counts) | vars(team.line)
    if fresh:
        known |= zip(fresh, _add(locked, team, delivery, list(fresh.values()), storage_limit), strict=True)
    records = [known[each.secrets.digest] for each in delivery.sent]
    # A repeat that asks for no score now is sent in order to be the latest, and so a final.
    if not locked.ledger.is_over and (envelope.blind or locked.track.enter(team.line, records[-1].id)):
        team.counts.latest_id = records[-1].id
    if key and (fresh or team.counts.repeat_keys < _MOST_REPEAT_KEYS):
        team.counts.repeat_keys += not fresh
        store.add_key(team.id, key, KeyRecord(delivery.digest, [each.id for each in records]))
    if vars(team.counts) | vars(team.line) != before:
        store.save_team(team)
    return records


def _team(locked: Locked, delivery: Delivery) -> TeamRecord:
    team = locked.store.team_of(delivery.member)
    if team is None:
        raise Unauthorized("This token has just been replaced, or moved to another team. Ask the host.")
    if team.disqualified:
        raise Forbidden("The host has disqualified this team.", "team_disqualified")
    return team


def _replayed(used: KeyRecord, delivery: Delivery, earlier: Sequence[PublicRecord]) -> list[PublicRecord]:
    if used.request_digest != delivery.digest:
        raise Conflict(
            "This Idempotency-Key was used for another submission. Use a new key.", "idempotency_key_reused"
        )
    by_id = {record.id: record for record in earlier}
    return [by_id[each] for each in used.submission_ids]


def _add(
    locked: Locked, team: TeamRecord, delivery: Delivery, fresh: Sequence[Sent], storage_limit: int
) -> list[PublicRecord]:
    """Check, charge, answer and store."""
    rules, ledger, store, envelope, upload = (
        locked.rules,
        locked.ledger,
        locked.store,
        delivery.envelope,
        delivery.upload,
    )
    if team.baseline:
        _require_first(locked, team)
    elif ledger.is_over:
        late.require_allowed(locked)
    size = sum(map(delivery.stored_size, fresh))
    quotas.charge(team.counts, rules, ledger, len(fresh), size, storage_limit)
    if not (envelope.blind or ledger.is_over):
        _require_budget(locked, len(fresh))
    if delivery.model and not delivery.model.has_run:
        raise NotRunYet
    numbered = dict(enumerate(fresh, ledger.submissions + 1))
    if envelope.blind:
        answers = [Answer(None)] * len(fresh)
    elif ledger.is_over:  # outside the mechanism and its budget, by the host's choice
        answers = [Answer(each.evaluation.heldback_loss) for each in fresh]
    else:
        answers = locked.track.answer(
            team.id, team.line, {at: each.evaluation for at, each in numbered.items()}
        )
    records = [
        PublicRecord(
            id=number,
            **released_columns(rules.metric, given.loss, given.interval),
            improved=given.improved,
            # A blind submission uses no budget, so it must learn nothing.
            failed=bool(delivery.model and delivery.model.failed and not envelope.blind),
            blind=envelope.blind,
            note=envelope.note,
            created_at=ledger.now,
            late=ledger.is_over,
        )
        for number, given in zip(numbered, answers, strict=True)
    ]
    ledger.submissions = records[-1].id
    store.add_submissions(zip(records, (each.secrets for each in fresh), strict=True))
    if not ledger.is_over:  # late work changes neither a team's line nor its finals
        team.counts.latest_id = records[-1].id
        measured = {at: each.measured for at, each in numbered.items()}
        store.add_fold_scores(team.id, measured, ledger.released_rounds)
    if upload:
        upload.keep(store.connection, [each.place for each in fresh])
    return records


def _require_first(locked: Locked, baseline: TeamRecord) -> None:
    locked.ledger.require_open("it takes no more baselines")
    if baseline.counts.submissions:
        raise Conflict("A baseline of that name has other predictions. Choose another name.", "name_taken")


def _require_budget(locked: Locked, wanted: int) -> None:
    if (left := locked.track.remaining) is not None and left < wanted:
        raise Conflict(
            f"{left:,} of the competition's {locked.rules.max_submissions:,} answers are left, and this needs "
            f"{wanted:,}. A blind submission (?blind=true, --no-score) needs none, and can be one of your finals.",
            "budget_exhausted",
        )
