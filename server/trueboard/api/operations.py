"""Routes for whatever runs and watches the server."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from sqlalchemy import select

from trueboard.api.dependencies import TheBackend
from trueboard.api.observing import metrics_text
from trueboard.storage.tables import credentials

router = APIRouter(tags=["operations"])


class Status(BaseModel):
    status: str = "ok"


@router.get("/health")
async def health() -> Status:
    """The process is alive."""
    return Status()


@router.get("/ready")
def ready(backend: TheBackend) -> Status:
    """The database answers too."""
    with backend.database.read() as connection:
        connection.execute(select(credentials.c.name).limit(1))
    return Status()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics() -> Response:
    """Request counts and times, for Prometheus."""
    return Response(metrics_text(), media_type=CONTENT_TYPE_LATEST)
