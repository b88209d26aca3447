"""The baseline for a request: FastAPI takes the body, and does nothing."""

from typing import Annotated

from fastapi import Body, FastAPI

app = FastAPI()


@app.post("/")
def take(body: Annotated[bytes, Body(media_type="application/octet-stream")]) -> None:
    pass
