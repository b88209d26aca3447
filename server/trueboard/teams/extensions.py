"""A later deadline for one team.

The competition's real end moves with its last extension, so whatever waits for the close waits for that too.
"""

from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import may
from trueboard.backend import Backend
from trueboard.competitions.service import Competition, require_future
from trueboard.errors import Conflict, Forbidden, Invalid
from trueboard.schemas import in_utc
from trueboard.storage.ledger import Ledger
from trueboard.teams.register import locked_register
from trueboard.teams.schemas import Extension, Team
from trueboard.teams.service import described

ASSISTANTS_DAYS = 7


def extend(backend: Backend, competition: Competition, actor: Actor, team_id: int, wanted: Extension) -> Team:
    until = wanted.until.timestamp() if wanted.until else None
    with locked_register(backend, competition.id) as register:
        ledger, team = register.ledger, register.team(team_id)
        ledger.require_open("no team can get more time")
        due = _require_possible(ledger, until)
        if not may(actor, "manage", competition.slug):
            _require_within_assistants_limit(due, team.extension, until)
        register.change_team(team_id, extension=until)
        ledger.save(register.connection, **ledger.deadlines_for(register.connection, due))
        return described(register.connection, [register.team(team_id)])[0]


def _require_possible(ledger: Ledger, until: float | None) -> float:
    due = ledger.due
    if due is None:
        raise Conflict("The competition has no deadline to extend. Give it one first.", "no_deadline")
    if until is None and ledger.now >= due:  # it could close the competition, with no question asked
        raise Conflict("The deadline has passed, so an extension can be shortened, but not taken back.")
    if until is not None and until <= due:
        raise Invalid(f"An extension must end after the deadline, {in_utc(due)}.")
    require_future(until, ledger.now, "extension's end")
    return due


def _require_within_assistants_limit(due: float, earlier: float | None, until: float | None) -> None:
    if until is None or until < (earlier or due):
        raise Forbidden("Only a host can shorten an extension, or take it back.")
    if until > (latest := due + ASSISTANTS_DAYS * 86_400):
        raise Forbidden(
            f"An assistant can give up to {ASSISTANTS_DAYS} days, which is until {in_utc(latest)}. "
            "Ask a host for more.",
            "extension_too_long",
        )
