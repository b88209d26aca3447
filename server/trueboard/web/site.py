"""Putting the pages into the application."""

import mimetypes
import re
from collections.abc import Callable
from http import HTTPStatus

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from trueboard.accounts.actors import Actor
from trueboard.api.problems import as_problem, problem_response
from trueboard.competitions.service import NoSuchCompetition
from trueboard.errors import NotFound, Problem
from trueboard.web.forms import Refusal, refuse_other_sites
from trueboard.web.rendering import STATIC, redirect, render
from trueboard.web.routes import (
    appointing,
    browsing,
    comparing,
    creating,
    datasets,
    entering,
    entries,
    hosting,
    managing,
    participating,
    reference,
    results,
    signing_in,
)

# A form's address begins with that of its page, which offers to sign in to whoever is not.
_PAGE_OF_FORM = re.compile(r"/host/(new|datasets)|/competitions/[a-z0-9_-]+/(host|team)")
_COMPETITION = re.compile(r"/competitions/[a-z0-9_-]+")
_HEADINGS = {
    HTTPStatus.UNAUTHORIZED: "You are not signed in",
    HTTPStatus.FORBIDDEN: "That is not open to you",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.TOO_MANY_REQUESTS: "Please wait a little",
    HTTPStatus.SERVICE_UNAVAILABLE: "The server is busy",
}


def add_pages(app: FastAPI) -> None:
    """Call it after adding the API's routes, so that no API request is matched against a page."""
    pages = APIRouter(include_in_schema=False, dependencies=[Depends(refuse_other_sites)])
    for job in (
        browsing,
        comparing,
        results,
        signing_in,
        entering,
        participating,
        creating,
        hosting,
        managing,
        appointing,
        entries,
        datasets,
        reference,
    ):
        pages.include_router(job.router)
    app.include_router(pages)
    # Windows' registry may call these plain text, which a browser would then refuse to use.
    for suffix, kind in ((".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml")):
        mimetypes.add_type(kind, suffix)
    app.mount("/static", StaticFiles(directory=STATIC))


async def error_response(request: Request, error: Exception) -> Response:
    """A page for a browser outside the API, and problem details for everyone else."""
    show: Callable[[Problem], Response] | None = getattr(request.state, "show_refusal", None)
    if show and isinstance(error, Problem):  # see `auth.refused_on`
        try:
            return await run_in_threadpool(show, error)
        except Problem as problem:  # the form's page needs the database too
            error = problem
    path = request.scope["path"]
    if path.startswith("/api/") or "text/html" not in request.headers.get("Accept", ""):
        return await problem_response(request, error)
    status, page = HTTPStatus(as_problem(error).status), _PAGE_OF_FORM.match(path)
    if page and status == HTTPStatus.METHOD_NOT_ALLOWED:  # a form's address, opened from the history
        return redirect(page[0])
    if isinstance(error, HTTPException) and status == HTTPStatus.NOT_FOUND:
        error = NotFound("There is no page at this address.")
    sign_in = page[0] if page and status == HTTPStatus.UNAUTHORIZED else None
    entrance = _COMPETITION.match(path) if isinstance(error, NoSuchCompetition) else None
    # It does not ask who is signed in, since the database may be what failed.
    return render(
        "entrance.html" if entrance else "error.html",
        Refusal("page", error),
        status=status,
        heading=_HEADINGS.get(status, "That did not work"),
        sign_in=sign_in,
        entrance=entrance and entrance[0],
        tried_a_code=request.method == "POST" and path.endswith("/team/join"),
        then=(page or entrance or ["/"])[0],
        actor=Actor(),
        ways_in=request.app.state.backend.settings.ways_in,
    )
