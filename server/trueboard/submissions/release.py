"""The one place where scores are released."""

from dataclasses import dataclass

from trueboard.competitions.ledger import Ledger, lock
from trueboard.competitions.rules import Rules
from trueboard.storage.database import Database
from trueboard.submissions import _answers, _rounds
from trueboard.submissions._answers import Delivery
from trueboard.submissions.schemas import Receipt

__all__ = ["Delivery", "Round", "release"]


@dataclass(frozen=True)
class Round:
    """The host's call for a round of `rounds`: the one with this number, or else the next."""

    number: int | None


def release(
    database: Database, competition_id: str, rules: Rules, work: Delivery | Round | None = None
) -> tuple[Ledger, list[Receipt]]:
    """Under the competition's lock, do what the clock has made due and then `work`.

    It returns only after the commit, and a refusal or failure anywhere takes everything back. So no score
    is ever seen that was not charged and stored.
    """
    receipts = []
    with database.write() as connection:
        ledger = lock(connection, competition_id)
        # First, so that an entry sent after a scheduled time is never scored by that release.
        while ledger.release_is_due(rules):
            _rounds.release_next(connection, ledger, rules)
        if ledger.is_over and ledger.closed_at is None:
            ledger.save(connection, closed_at=ledger.deadline)
        if isinstance(work, Delivery):
            receipts = _answers.answer(connection, ledger, rules, work)
        elif work is not None:
            _rounds.release_on_request(connection, ledger, rules, work.number)
    return ledger, receipts
