"""Templates into responses, with the headers that every page gets."""

import hashlib
from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from trueboard.api.problems import headers_for
from trueboard.core.mechanisms.base import rounded_up
from trueboard.web import wording
from trueboard.web.descriptions import as_html, first_paragraph
from trueboard.web.forms import Refusal, new_retry_key
from trueboard.web.setting_fields import as_typed
from trueboard_client.verdicts import MEANINGS, VERDICTS, own_checks

STATIC = Path(__file__).parent / "static"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # no-referrer would blank the Origin that forms are checked by
    "Cache-Control": "no-store",  # a page may hold a token, or exact scores
}
# matplotlib styles its shapes inline, and embeds a dense cloud of points as a bitmap.
_PICTURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"

# The digest in the address makes a browser drop its copy after an upgrade.
_STATIC_URLS = {
    path.name: f"/static/{path.name}?v={hashlib.sha256(path.read_bytes()).hexdigest()[:10]}"
    for path in STATIC.iterdir()
}

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    static=_STATIC_URLS,
    new_retry_key=new_retry_key,
    VERDICTS=VERDICTS,
    MEANINGS=MEANINGS,
    own_checks=own_checks,
)
_templates.filters.update(
    wording.FILTERS,
    markdown=as_html,
    first_paragraph=first_paragraph,
    rounded_up=rounded_up,
    as_typed=as_typed,
)


def render(template: str, refusal: Refusal | None = None, **context: Any) -> Response:
    """A refusal gives the page its status."""
    text = _templates.get_template(template).render(refusal=refusal, **context)
    # A refusal may quote the sender's own text, which need not be valid Unicode.
    content = text.encode(errors="replace")
    if refusal is None:
        return html(content)
    return HTMLResponse(content, refusal.problem.status, {**_HEADERS, **headers_for(refusal.error)})


def html(content: bytes) -> Response:
    return HTMLResponse(content, headers=_HEADERS)


def picture(svg: bytes) -> Response:
    headers = {**_HEADERS, "Content-Security-Policy": _PICTURE_POLICY}
    return Response(svg, media_type="image/svg+xml", headers=headers)


def redirect(path: str) -> Response:
    """After a form, so that reloading the next page sends nothing again."""
    return RedirectResponse(path, 303, _HEADERS)
