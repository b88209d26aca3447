"""The competition that a route's address names, if the request's token may know of it."""

from typing import Annotated

from fastapi import Depends

from trueboard.api.dependencies import TheBackend, TheTokens
from trueboard.competitions import privacy, service


def _competition(backend: TheBackend, slug: str, tokens: TheTokens) -> service.Competition:
    return privacy.find_for(backend, slug, tokens)


TheCompetition = Annotated[service.Competition, Depends(_competition)]
