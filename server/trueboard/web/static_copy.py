"""The public boards as pages that need no server. They are made as for a visitor, whoever asks."""

import io
import zipfile
from collections.abc import Iterator, Sequence

from fastapi import APIRouter, Response
from pydantic import BaseModel

from trueboard.accounts.actors import Actor
from trueboard.api import documentation, downloads
from trueboard.api.caching import etag_of, worked_out_once
from trueboard.api.dependencies import TheBackend
from trueboard.backend import Backend
from trueboard.competitions import privacy
from trueboard.competitions.dependencies import TheCompetition
from trueboard.competitions.service import Competition, public
from trueboard.errors import Conflict
from trueboard.leaderboard import exports, final, live
from trueboard.schemas import EVERYTHING
from trueboard.web.guarantees import assurance_of
from trueboard.web.rendering import STATIC, render

router = APIRouter(prefix="/competitions/{slug}", tags=["boards"])

_VISITOR = Actor()


@router.get("/site.zip", **documentation.returns_file("application/zip"))
def static_copy(backend: TheBackend, competition: TheCompetition) -> Response:
    """Its boards and those of its other public phases, as static pages with their CSV and JSON."""
    if competition.private:
        raise Conflict(
            "It is private, so a visitor sees nothing that could be copied.", "competition_private"
        )
    phases = privacy.phases_for(backend, competition, _VISITOR)
    key = "site", competition.id, etag_of([(each.ledger.version, public(each)) for each in phases])
    packed = worked_out_once(backend, key, lambda: _zipped(backend, competition.slug, phases))
    return downloads.download(f"{competition.slug}-site.zip", [packed.content], "application/zip")


def _zipped(backend: Backend, slug: str, phases: Sequence[Competition]) -> bytes:
    """The competition of that slug is at the top, and each other phase in a folder."""
    folders = {each.slug: "" if each.slug == slug else f"{each.slug}/" for each in phases}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for phase in phases:
            up = "../" if folders[phase.slug] else ""
            tabs = [(public(each), f"{up}{folders[each.slug]}index.html") for each in phases]
            for name, content in _files(backend, phase, tabs):
                archive.writestr(zipfile.ZipInfo(folders[phase.slug] + name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _files(backend: Backend, competition: Competition, tabs: object) -> Iterator[tuple[str, bytes]]:
    live_board = live.board(backend, competition, EVERYTHING)
    final_board = final.board(backend, competition, EVERYTHING) if competition.is_closed else None
    boards: dict[exports.Export, BaseModel | None] = {"leaderboard": live_board, "final": final_board}
    for name, board in boards.items():
        if board:
            yield f"{name}.json", board.model_dump_json().encode()
            yield f"{name}.csv", exports.export(backend, competition, name, _VISITOR, False, None).content
    page = render(
        "static_copy.html",
        competition=public(competition),
        assurance=assurance_of(competition.guarantee, competition.rules, bool(competition.corrections)),
        tabs=tabs,
        live=live_board.items,
        final=final_board and final_board.items,
        style=(STATIC / "site.css").read_text(encoding="utf-8"),
    )
    yield "index.html", bytes(page.body)
