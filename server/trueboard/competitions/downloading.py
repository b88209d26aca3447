"""A competition's files, for the API and the pages alike."""

from functools import partial

from fastapi import Request, Response

from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import may
from trueboard.api import downloads
from trueboard.api.caching import etag_of
from trueboard.backend import Backend
from trueboard.competitions import privacy, service, settings_file, terms
from trueboard.competitions.pools import pool_of
from trueboard.files import writing
from trueboard.storage import blobs


def sample_submission(
    request: Request, backend: Backend, competition: service.Competition, actor: Actor
) -> Response:
    _require_open_to(backend, competition, actor)
    write = partial(writing.sample_submission, pool_of(backend, competition.id, competition.rules).shape)
    return downloads.written(request, "sample_submission.csv", competition.id, write)


def data_file(
    request: Request, backend: Backend, competition: service.Competition, actor: Actor, name: str
) -> Response:
    _require_open_to(backend, competition, actor)
    file = service.data_file(competition, name)
    read = partial(blobs.pieces, backend.database, competition.id, file.blob, size=file.size)
    etag = etag_of((competition.id, file.blob))
    return downloads.resumable(request, file.name, "application/octet-stream", etag, file.size, read)


def competition_file(
    backend: Backend, competition: service.Competition, actor: Actor, phases: bool
) -> Response:
    found = privacy.phases_for(backend, competition, actor) if phases else [competition]
    text = settings_file.as_toml([each for each in found if may(actor, "manage", each.slug)])
    return downloads.download("competition.toml", [text.encode()], "application/toml")


def _require_open_to(backend: Backend, competition: service.Competition, actor: Actor) -> None:
    if not may(actor, "see_entries", competition.slug):
        competition.ledger.require_started("its files are closed")
    terms.require_accepted(backend, competition, actor)
