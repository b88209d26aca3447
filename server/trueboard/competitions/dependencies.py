"""The competition that a route's address names, if the request's token may know of it."""

from typing import Annotated

from fastapi import Depends

from trueboard.accounts.dependencies import Anyone
from trueboard.api.dependencies import TheBackend
from trueboard.competitions import privacy, service


def _competition(backend: TheBackend, slug: str, actor: Anyone) -> service.Competition:
    return privacy.find_for(backend, slug, actor)


TheCompetition = Annotated[service.Competition, Depends(_competition)]
