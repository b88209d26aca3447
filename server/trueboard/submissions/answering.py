"""Handing a team's submissions to the board, with the competition locked. No refusal here looks at a secret."""

from collections.abc import Sequence
from contextlib import nullcontext

from trueboard.backend import Backend
from trueboard.competitions.release import Locked, releasing, require_closed
from trueboard.competitions.rules import Rules
from trueboard.core.errors import Closed, NeverScored, OverBudget
from trueboard.core.lines import HOST
from trueboard.errors import Conflict, Forbidden, Invalid, Unauthorized
from trueboard.sizes import MB
from trueboard.storage.records import EntryRecord, Incoming, KeyRecord, TeamRecord
from trueboard.submissions import attachments, entries, late, quotas
from trueboard.submissions.delivery import Delivery
from trueboard.submissions.schemas import Receipt, public_fields

# For a team. A repeat is free, so nothing else bounds them, and it is safe without one.
_MOST_REPEAT_KEYS = 100


class LabelsChanged(Exception):
    """The delivery was measured against labels that have been corrected since."""

    def __init__(self, corrections: int) -> None:
        self.corrections = corrections


class WouldBeTaken(Exception):
    """The stand-in is new and was answered, so its source is worth running. Raising this takes the answer back."""


class _StillClosing(Exception):
    """A late score tells of the held-back rows, so none is given before the close."""


def answer(backend: Backend, rules: Rules, delivery: Delivery) -> list[Receipt]:
    try:
        return _answer(backend, rules, delivery)
    except _StillClosing:
        require_closed(backend, delivery.member.competition_id, rules)
        return _answer(backend, rules, delivery)


def _answer(backend: Backend, rules: Rules, delivery: Delivery) -> list[Receipt]:
    with (
        delivery.pending.written_ahead(backend.database) if delivery.pending else nullcontext(),
        releasing(backend, delivery.member.competition_id, rules, delivery.member.arrival) as locked,
    ):
        if locked.ledger.corrections != delivery.member.corrections:
            raise LabelsChanged(locked.ledger.corrections)
        ids = _submission_ids(locked, delivery, backend.settings.team_storage_mb * MB)
    return [
        Receipt(
            **public_fields(locked.store.records[at]),
            attachments=sorted(delivery.attached),
            remaining=locked.board.remaining,
        )
        for at in ids
    ]


def _submission_ids(locked: Locked, delivery: Delivery, storage_limit: int) -> list[int]:
    store, key, team = locked.store, delivery.envelope.idempotency_key, _team(locked, delivery)
    entry = entries.entry_for(locked, team.id, delivery.envelope.entry)
    if key and (used := store.key(team.id, key)):
        if used.request_digest != delivery.digest:
            raise Conflict(
                "This Idempotency-Key was used for another submission. Use a new key.",
                "idempotency_key_reused",
            )
        store.earlier(entry.id, [each.digest for each in delivery.for_line(entry.id)])
        return used.submission_ids
    if team.id != HOST:
        locked.ledger.require_started("it takes no submissions")
    ids, has_new = _submit(locked, team, entry, delivery, storage_limit)
    if key and (has_new or team.counts.repeat_keys < _MOST_REPEAT_KEYS):
        store.add_key(team.id, key, KeyRecord(delivery.digest, ids))
        if not has_new:
            team.counts.repeat_keys += 1
            store.save_team(team)
    return ids


def _team(locked: Locked, delivery: Delivery) -> TeamRecord:
    team = locked.store.team_of(delivery.member)
    if team is None:
        raise Unauthorized("This token has just been replaced, or moved to another team. Ask the host.")
    if team.disqualified:
        raise Forbidden("The host has disqualified this team.", "team_disqualified")
    return team


def _submit(
    locked: Locked, team: TeamRecord, entry: EntryRecord, delivery: Delivery, storage_limit: int
) -> tuple[list[int], bool]:
    """Their ids, and whether any is new."""
    ledger, new, is_host = locked.ledger, list[Incoming](), team.id == HOST

    def admit(fresh: Sequence[Incoming]) -> None:
        if is_host and entry.submissions:
            raise Conflict(
                "A baseline of that name has other predictions. Choose another name.", "name_taken"
            )
        if ledger.is_closing:
            raise _StillClosing
        if ledger.is_over:
            late.require_allowed(locked)
        size = sum(each.size for each in fresh)
        quotas.charge(team.counts, locked.rules, ledger, len(fresh), size, storage_limit)
        locked.store.save_team(team)
        entry.submissions += 0 if ledger.is_over else len(fresh)
        new.extend(fresh)

    locked.store.take(entry)
    if not is_host:  # while another team's extension runs, it is closed to this one, with no late scores yet
        locked.store.is_closed = ledger.is_past_due(team.extension)
    blind, takes_late = delivery.envelope.blind, ledger.late and ledger.is_over and not is_host
    try:
        answers = locked.board.submit(
            entry.id, delivery.for_line(entry.id), blind=blind, takes_late=takes_late, admit=admit
        )
    except Closed:
        cause = "The competition has closed" if ledger.is_over else "The deadline has passed"
        raise Conflict(f"{cause}, so it takes no more submissions.", "competition_closed") from None
    except NeverScored:
        raise Invalid(
            "A practice board has no final score, so it takes no blind submission.", reason="no_final_score"
        ) from None
    except OverBudget as spent:
        raise Conflict(
            f"{spent.left:,} of the competition's {locked.rules.max_submissions:,} answers are left, and this needs "
            f"{spent.wanted:,}. A blind submission (?blind=true, --no-score) needs none, "
            "and can be one of your finals.",
            "budget_exhausted",
        ) from None
    entries.describe(locked, entry, delivery.envelope)
    if delivery.attached:
        attachments.store(locked, team.id, answers[0].id, delivery.attached, storage_limit)
    if new and delivery.is_stand_in:
        raise WouldBeTaken
    if new and delivery.pending:
        delivery.pending.keep(locked.store.connection, [each.place for each in new])
    if new and not (is_host or ledger.is_over):
        locked.start_the_clock()
    return [each.id for each in answers], bool(new)
