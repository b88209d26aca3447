"""The host's signing in and out."""

import re

from fastapi import APIRouter, Response

from trueboard.api.dependencies import refuse_token
from trueboard.errors import Problem
from trueboard.storage import admin_token
from trueboard.tokens import token_hash
from trueboard.web.forms import Refusal, TheFields
from trueboard.web.rendering import redirect
from trueboard.web.sessions import HOST_COOKIE
from trueboard.web.visits import TheVisit

router = APIRouter(prefix="/host")

_HOST_PAGE = re.compile(r"/host/new|/competitions/[a-z0-9_-]+/host")


@router.get("")
def sign_in_form(visit: TheVisit) -> Response:
    return redirect("/") if visit.is_host else visit.page("sign_in.html", then="/")


@router.post("")
def sign_in(visit: TheVisit, fields: TheFields) -> Response:
    database, hashed = visit.backend.database, token_hash(fields.get("token", ""))
    then = fields["then"] if _HOST_PAGE.fullmatch(fields.get("then", "")) else "/"
    try:
        if not admin_token.is_admin(database, hashed):
            refuse_token(visit.request, "That is not this server's admin token.")
    except Problem as problem:
        return visit.page("sign_in.html", Refusal("sign-in", problem), then=then)
    return HOST_COOKIE.sign_in(database, visit.request, redirect(then), hashed)


@router.post("/sign-out")
def sign_out(visit: TheVisit) -> Response:
    return HOST_COOKIE.sign_out(visit.backend.database, visit.request, redirect("/"))
