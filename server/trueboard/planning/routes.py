from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from trueboard.api import caching
from trueboard.planning import service

router = APIRouter(tags=["planning"])


@router.get("/plan", response_model=service.Plan)
def plan(request: Request, question: Annotated[service.Question, Query()]) -> Response:
    """Compare the mechanisms at given sizes, and recommend one."""
    return caching.as_json(request, ("plan", question), lambda: service.plan(question))
