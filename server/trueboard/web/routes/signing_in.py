"""Signing in with a token, a link or single sign-on; signing out; and a person's own account."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.accounts import links, mail, single_sign_on
from trueboard.accounts import service as accounts
from trueboard.accounts.actors import identify
from trueboard.accounts.schemas import Addressee
from trueboard.api.dependencies import address_of, refuse_token
from trueboard.errors import NotFound, Problem, Unauthorized
from trueboard.schemas import validated
from trueboard.teams import retries
from trueboard.tokens import token_hash
from trueboard.web import sessions
from trueboard.web.auth import TheVisit, Visit, needs, visit_to
from trueboard.web.forms import Refusal, TheFields
from trueboard.web.rendering import redirect

router = APIRouter()

_OWN_PAGE = re.compile(r"/account|/host/(new|datasets)|/competitions/[a-z0-9_-]{1,64}(/host|/team)?")
_ATTEMPT_COOKIE = "sign_on_attempt"
_ATTEMPT_SECONDS = 900

Text = Annotated[str, Query(max_length=200)]


def _own_page(wanted: str | None) -> str:
    """Signing in never leads to another site."""
    return wanted if wanted and _OWN_PAGE.fullmatch(wanted) else "/"


@router.get("/sign-in")
@router.get("/host")
def sign_in_form(visit: TheVisit, then: Text = "/") -> Response:
    return visit.page("sign_in.html", then=_own_page(then))


@router.post("/sign-in")
def sign_in(visit: TheVisit, fields: TheFields) -> Response:
    hashed, then = token_hash(fields.get("token", "")), _own_page(fields.get("then"))
    try:
        if not identify(visit.backend.database, [hashed]).is_known:
            refuse_token(visit.request, "That token is wrong, or has been replaced.")
        if then.startswith("/competitions/"):
            visit_to(visit, then.split("/")[2], hashed)
    except NotFound:
        elsewhere = NotFound(
            "That token is not for a competition at this address. Check both, and try again."
        )
        return visit.page("sign_in.html", Refusal("sign-in", elsewhere), then=then)
    except Problem as problem:
        return visit.page("sign_in.html", Refusal("sign-in", problem), then=then)
    return visit.sign_in(redirect(then), hashed)


@router.post("/sign-in/mail")
def ask_for_link(visit: TheVisit, fields: TheFields) -> Response:
    then = _own_page(fields.get("then"))
    try:
        email = validated(Addressee, {"email": fields.get("email", "")}).email
        mail.mail_link(visit.backend, email, then, address_of(visit.request))
    except Problem as problem:
        return visit.page("sign_in.html", Refusal("mail", problem, fields), then=then)
    return visit.page("link_sent.html", email=email, minutes=links.ASKED_FOR_MINUTES)


@router.get("/sign-in/link")
def open_link(visit: TheVisit, key: Text = "") -> Response:
    try:
        link = links.look_at(visit.backend.database, key)
    except Problem as problem:
        return visit.page("sign_in.html", Refusal("link", problem), then="/")
    return visit.page("link.html", key=key, email=link.email)


@router.post("/sign-in/link")
def use_link(visit: TheVisit, fields: TheFields) -> Response:
    try:
        hashed, then = links.use(visit.backend.database, fields.get("key", ""))
        if not identify(visit.backend.database, [hashed]).is_known:
            raise links.spent()
    except Problem as problem:
        return visit.page("sign_in.html", Refusal("link", problem), then="/")
    return visit.sign_in(redirect(then), hashed)


def _provider(visit: Visit) -> single_sign_on.Provider:
    provider: single_sign_on.Provider | None = visit.request.app.state.sign_on_provider
    if provider is None:
        raise NotFound("This server has no single sign-on.")
    return provider


@router.get("/sign-in/sso")
async def leave_for_provider(visit: TheVisit, then: Text = "/") -> Response:
    url, attempt = await _provider(visit).begin()
    kept = ".".join([*attempt, _own_page(then).replace("/", "|")])
    return sessions.set_cookie(visit.request, redirect(url), _ATTEMPT_COOKIE, kept, _ATTEMPT_SECONDS)


@router.get(single_sign_on.RETURN_PATH)
async def return_from_provider(visit: TheVisit) -> Response:
    provider, request = _provider(visit), visit.request
    state, nonce, verifier, then = [*request.cookies.get(_ATTEMPT_COOKIE, "").split("."), "", "", ""][:4]
    then = _own_page(then.replace("|", "/"))
    try:
        attempt = single_sign_on.Attempt(state, nonce, verifier)
        email = await provider.verified_address(attempt, request.query_params)
    except Problem as problem:
        return visit.page("sign_in.html", Refusal("link", problem), then=then)
    key = await run_in_threadpool(accounts.open_account, visit.backend.database, email)
    response = sessions.set_cookie(request, redirect(then), _ATTEMPT_COOKIE, "", 0)
    return await run_in_threadpool(visit.sign_in, response, key)


@router.post("/sign-out")
def sign_out(visit: TheVisit) -> Response:
    for hashed in visit.tokens:
        retries.forget(visit.backend.database, hashed)
    sessions.sign_out(visit.backend.database, visit.request, visit.tokens)
    return redirect("/")


@router.get("/account")
def account(visit: TheVisit) -> Response:
    if not visit.actor.is_known:
        return visit.page("sign_in.html", then="/account")
    return _account_page(visit)


def _account_page(visit: Visit, refusal: Refusal | None = None, **made: object) -> Response:
    creators = accounts.creators(visit.backend.database) if visit.may("grant") else []
    shown = {
        "account": accounts.own_account(visit.actor),
        "creators": creators,
        "token": None,
        "creator": None,
    }
    return visit.page("account.html", refusal, **shown | made)


@router.post("/account/creators", dependencies=[needs("grant")])
def change_creators(visit: TheVisit, fields: TheFields) -> Response:
    try:
        email = validated(Addressee, {"email": fields.get("email", "")}).email
        if "remove" not in fields:
            return _account_page(visit, creator=accounts.let_create(visit.backend, email))
        accounts.stop_creating(visit.backend.database, email)
    except Problem as problem:
        return _account_page(visit, Refusal("creators", problem))
    return redirect("/account")


@router.post("/account/token")
def replace_token(visit: TheVisit) -> Response:
    if not visit.actor.is_known:
        raise Unauthorized("Your sign-in has ended. Sign in, and try again.")
    email = accounts.require_account(visit.actor, "A token for your whole account").email
    made = accounts.replace_token(visit.backend.database, email)
    page = _account_page(visit, token=made.token)
    # The browser may have signed in with the token that has just ended.
    return visit.sign_in(page, accounts.open_account(visit.backend.database, email))
