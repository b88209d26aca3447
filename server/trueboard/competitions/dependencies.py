"""The competition that a route's address names."""

from typing import Annotated

from fastapi import Depends

from trueboard.api.dependencies import TheBackend
from trueboard.competitions import service


def _competition(backend: TheBackend, slug: str) -> service.Competition:
    return service.find(backend, slug)


TheCompetition = Annotated[service.Competition, Depends(_competition)]
