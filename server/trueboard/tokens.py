"""Tokens are random and only their hashes are stored. The prefix tells a person which kind they hold."""

import hashlib
import secrets
from typing import Literal


def new_token(kind: Literal["admin", "host", "account", "team", "invite", "session", "link"]) -> str:
    return f"tb_{kind}_{secrets.token_urlsafe(12 if kind == 'invite' else 32)}"


def token_hash(token: str) -> bytes:
    return hashlib.sha256(token.strip().encode(errors="replace")).digest()
