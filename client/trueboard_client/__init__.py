"""A typed client for a trueboard server. docs/participants.md shows it in use."""

from trueboard_client.client import Client
from trueboard_client.errors import ApiError, TransportError, TrueboardError
from trueboard_client.models import (
    Check,
    Competition,
    CreatedCompetition,
    DataFile,
    FinalStanding,
    Guarantee,
    LateEntry,
    ModelInput,
    Person,
    Receipt,
    Release,
    Result,
    Results,
    Roster,
    Standing,
    Submission,
    Team,
    TeamToken,
)

__all__ = [
    "ApiError",
    "Check",
    "Client",
    "Competition",
    "CreatedCompetition",
    "DataFile",
    "FinalStanding",
    "Guarantee",
    "LateEntry",
    "ModelInput",
    "Person",
    "Receipt",
    "Release",
    "Result",
    "Results",
    "Roster",
    "Standing",
    "Submission",
    "Team",
    "TeamToken",
    "TransportError",
    "TrueboardError",
]
