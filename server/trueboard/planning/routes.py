from typing import Annotated

from fastapi import APIRouter, Query

from trueboard.planning import service

router = APIRouter(tags=["planning"])


@router.get("/plan")
def plan(question: Annotated[service.Question, Query()]) -> service.Plan:
    """Compare the mechanisms at given sizes, and recommend one."""
    return service.plan(question)
