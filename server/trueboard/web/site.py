"""Putting the pages into the application."""

from http import HTTPStatus

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from trueboard.api.problems import as_problem, problem_response
from trueboard.web.forms import Refusal, refuse_other_sites
from trueboard.web.rendering import STATIC, render
from trueboard.web.routes import browsing, creating, hosting, participating, reference, results, signing_in


def add_pages(app: FastAPI) -> None:
    """Call it after adding the API's routes, so that no API request is matched against a page."""
    pages = APIRouter(include_in_schema=False, dependencies=[Depends(refuse_other_sites)])
    for job in (browsing, results, signing_in, participating, creating, hosting, reference):
        pages.include_router(job.router)
    app.include_router(pages)
    app.mount("/static", StaticFiles(directory=STATIC))


async def error_response(request: Request, error: Exception) -> Response:
    """A page for a browser outside the API, and problem details for everyone else."""
    if request.scope["path"].startswith("/api/") or "text/html" not in request.headers.get("Accept", ""):
        return await problem_response(request, error)
    status = HTTPStatus(as_problem(error).status)
    return render("error.html", Refusal("page", error), status=status, is_host=None)
