"""Signing in through an OpenID Connect provider, which vouches for an address."""

import hmac
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from joserfc.errors import JoseError

from trueboard.accounts.schemas import as_address
from trueboard.errors import Forbidden, Unauthorized, Unavailable
from trueboard.settings import Settings

_log = logging.getLogger("trueboard")

RETURN_PATH = "/sign-in/sso/return"


class Attempt(NamedTuple):
    """The browser keeps it while it is away, so that only that browser can finish the sign-in."""

    state: str
    nonce: str
    code_verifier: str


class Provider:
    def __init__(self, settings: Settings) -> None:
        from authlib.integrations.starlette_client import OAuth  # slow, and most servers never need it

        self._return_url = settings.public_address + RETURN_PATH
        self._client = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{str(settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "timeout": 20},
        )

    async def begin(self) -> tuple[str, Attempt]:
        """Where to send the browser."""
        with _failures_explained():
            made = await self._client.create_authorization_url(self._return_url)
        return made["url"], Attempt(*(made[name] for name in Attempt._fields))

    async def verified_address(self, attempt: Attempt, answer: Mapping[str, str]) -> str:
        """`answer` is the query that the provider sent the browser back with."""
        is_ours = hmac.compare_digest(attempt.state.encode(), answer.get("state", "").encode())
        if not (is_ours and all(attempt) and "code" in answer):
            raise not_completed()
        with _failures_explained():
            token = await self._client.fetch_access_token(
                self._return_url, code=answer["code"], code_verifier=attempt.code_verifier
            )
            claims = await self._client.parse_id_token(token, attempt.nonce)
            if "email" not in claims:  # the standard lets a provider keep it for this second request
                subject, claims = claims["sub"], await self._client.userinfo(token=token)
                if claims.get("sub") != subject:
                    raise not_completed()
        email = as_address(str(claims.get("email", "")))
        if email is None or claims.get("email_verified") not in (True, "true"):
            raise Forbidden(
                "Your sign-in service gave no verified email address for you. Sign in another way.",
                "address_not_verified",
            )
        return email


def not_completed() -> Unauthorized:
    return Unauthorized("The sign-in was not completed. Try again.")


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        _log.warning("single sign-on was refused: %r", error)
        raise not_completed() from error
    except (httpx2.HTTPError, ValueError, KeyError) as error:
        _log.warning("single sign-on failed: %r", error)
        raise Unavailable("The sign-in service does not answer. Try again later.", "sso_failed") from error
