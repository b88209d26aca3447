"""Who may do what. Routes, pages and templates all ask `may`."""

from typing import Literal

from trueboard.accounts.actors import Actor, Role
from trueboard.errors import Forbidden

Action = Literal[
    "see",  # a private competition: that it exists, its boards and its files
    "see_teams",  # with people's names, ids and addresses, and the grades
    "see_entries",  # every team's predictions, attachments and late work
    "extend",
    "reissue",  # members' tokens
    "see_labels",  # also exact scores and corrections, which give labels away
    "manage",  # settings, rosters, teams, baselines, checks, closing and deleting
    "appoint",  # hosts and assistants, and their tokens
    "create",
    "grant",  # the right to create
]

_ASSISTANTS: set[Action] = {"see", "see_teams", "see_entries", "extend", "reissue"}
_ALLOWED: dict[Role, set[Action]] = {
    "member": {"see"},
    "assistant": _ASSISTANTS,
    "host": _ASSISTANTS | {"see_labels", "manage", "appoint"},
}


def may(actor: Actor, action: Action, slug: str | None = None) -> bool:
    """It never reads the competition, so a refusal does not tell whether one exists."""
    if actor.is_operator:
        return True
    if action == "create":
        return actor.account is not None and actor.account.may_create
    return any(seat.slug == slug and action in _ALLOWED[seat.role] for seat in actor.seats)


def require(actor: Actor, action: Action, slug: str | None = None) -> None:
    if not may(actor, action, slug):
        raise Forbidden(f"This is for {who_may(action)}.")


def who_may(action: Action) -> str:
    if action in _ALLOWED["host"]:
        return "the competition's hosts" + " and assistants" * (action in _ASSISTANTS)
    return "the server's operator" + ", and those whom the operator lets create" * (action == "create")
