"""Tokens saved in the home folder, readable by their owner alone, and clients that use them."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from trueboard_client import ApiError, Client
from trueboard_client.errors import TrueboardError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def write_private(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", dir=path.parent, delete=False
    ) as file:  # mode 0600
        file.write(text)
    Path(file.name).replace(path)


def admin_token_path(home: Path) -> Path:
    return home.expanduser() / "admin-token"


def saved_admin_token(url: str, home: Path) -> str | None:
    """The saved token is this machine's. It goes to another host only when its file is named outright."""
    if named := os.environ.get("TRUEBOARD_ADMIN_TOKEN_FILE"):
        return Path(named).read_text(encoding="utf-8").strip()
    path = admin_token_path(home)
    try:
        is_local = urlsplit(url).hostname in _LOOPBACK
    except ValueError:
        return None
    return path.read_text(encoding="utf-8").strip() if is_local and path.exists() else None


def host_client(url: str, home: Path, token: str | None) -> Client:
    token = token or saved_admin_token(url, home)
    if not token:
        raise TrueboardError(
            "There is no admin token. Start `trueboard serve` on this machine, or set TRUEBOARD_ADMIN_TOKEN. "
            "A token that you chose yourself is not saved, so every command needs it."
        )
    return Client(url, token)


def _server(url: str) -> str:
    return url.rstrip("/").replace("//localhost:", "//127.0.0.1:")


def _teams_folder(url: str, home: Path, slug: str) -> Path:
    return home.expanduser() / "teams" / _file_name(f"{_server(url)} {slug}")


def _file_name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def save_team(url: str, home: Path, slug: str, name: str, token: str) -> Path:
    path = _teams_folder(url, home, slug) / f"{_file_name(name.strip().casefold())}.json"
    write_private(path, json.dumps({"url": url, "competition": slug, "name": name, "token": token}))
    return path


def saved_team_token(url: str, home: Path, slug: str, name: str | None) -> str | None:
    pattern = f"{_file_name(name.strip().casefold())}.json" if name else "*.json"
    folder = _teams_folder(url, home, slug)
    for saved in _newest_first(folder.glob(pattern)):
        return saved["token"]
    # A team joins a series once, so its token may be saved under another phase.
    here = [
        each
        for each in _newest_first(folder.parent.glob(f"*/{pattern}"))
        if _server(each["url"]) == _server(url)
    ]
    phases: dict[str, list[str]] = {}
    for saved in here:
        if (joined := saved["competition"]) not in phases:
            phases[joined] = _phases(url, saved["token"], joined)
        if slug in phases[joined]:
            return saved["token"]
    return None


def _newest_first(paths: Iterable[Path]) -> list[dict[str, str]]:
    return [
        json.loads(each.read_bytes()) for each in sorted(paths, key=lambda path: -path.stat().st_mtime_ns)
    ]


def _phases(url: str, token: str, slug: str) -> list[str]:
    try:
        with Client(url, token) as client:
            return [each.slug for each in client.phases(slug)]
    except ApiError as error:
        if error.status not in (401, 404):  # it is deleted, or the token replaced
            raise
        return []


def team_client(url: str, home: Path, slug: str, token: str | None, name: str | None) -> Client:
    token = saved_team_token(url, home, slug, name) if name or not token else token
    if not token:
        reader_client(url, home, slug, None, None).competition(
            slug
        )  # a wrong slug or address is the likelier mistake
        whose = f"{name!r} in {slug}" if name else slug
        raise TrueboardError(
            f"No team token is saved for {whose}. Run `trueboard join {slug} TEAM`, or give --token."
        )
    return Client(url, token)


def reader_client(
    url: str, home: Path, slug: str | None, token: str | None, admin_token: str | None
) -> Client:
    """For what anyone may read, unless it is private: with a token that was given, or else with a saved one."""
    saved = (saved_admin_token(url, home), saved_team_token(url, home, slug, None) if slug else None)
    *others, last = [each for each in (token, admin_token, *saved) if each] or [""]
    for client in (Client(url, each) for each in others):
        try:
            if slug:
                client.competition(slug)
        except ApiError as error:
            if error.status != 404:
                raise
        else:
            return client
    return Client(url, last)
