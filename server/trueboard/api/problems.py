"""Every error as `application/problem+json`."""

import errno
from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from trueboard.errors import Problem, Unavailable
from trueboard.schemas import refusal_of

PROBLEM_JSON = "application/problem+json"


class ProblemDetails(BaseModel):
    title: str
    status: int
    code: str
    reason: str | None = Field(description="Which of a code's causes it was, where it has several.")
    detail: str


def as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, RequestValidationError):
        return refusal_of(error.errors())
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        problem = Problem(f"{error.detail}. /docs lists the routes.", status.name.lower())
        problem.status = status.value
        return problem
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return Unavailable("The server has no room for the upload. Send it again shortly.", retry_after=5)
    # The exception's own text could hold a secret.
    return Problem("The server failed. Send the same request again: a repeat is never charged twice.")


def headers_for(error: Exception) -> dict[str, str]:
    problem = as_problem(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if problem.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if problem.retry_after is not None:
        headers["Retry-After"] = str(problem.retry_after)
    return headers


async def problem_response(request: Request, error: Exception) -> JSONResponse:
    problem = as_problem(error)
    # A detail may quote the sender's own text, which need not be valid Unicode.
    detail = problem.detail.encode(errors="replace").decode()
    body = ProblemDetails(
        title=HTTPStatus(problem.status).phrase,
        status=problem.status,
        code=problem.code,
        reason=problem.reason,
        detail=detail,
    )
    return JSONResponse(body.model_dump() | problem.members, problem.status, headers_for(error), PROBLEM_JSON)
