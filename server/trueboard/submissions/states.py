"""Where a submission stands, in the words that the API, the pages and the commands all use."""

from typing import Literal

from trueboard.competitions.service import Competition
from trueboard.storage.records import PublicRecord

State = Literal[
    "scored", "not_improved", "blind", "late", "admitted", "waiting", "replaced", "no_release_left"
]

REMARKS: dict[State, str] = {
    "scored": "",
    "not_improved": "no clear gain on the best score",
    "blind": "blind, so it has no score",
    "late": "late, so it has no rank",
    "admitted": "late, and admitted by the host",
    "waiting": "the next release will score this one",
    "replaced": "replaced by a later entry",
    "no_release_left": "no release is left to score it",
}


def state_of(record: PublicRecord, competition: Competition, entry_id: int | None) -> State:
    """`entry_id` is its line's entry for the next release, where scores wait for one."""
    if record.late or record.blind:
        return "late" if record.late else "blind"
    has_release = competition.ledger.released_rounds < len(competition.rules.mechanism.folds)
    if record.id == entry_id and has_release and not competition.is_closed:
        return "waiting"
    if record.score is not None:
        return "not_improved" if record.improved is False else "scored"
    return "no_release_left" if record.id == entry_id else "replaced"
