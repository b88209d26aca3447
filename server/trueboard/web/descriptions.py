"""A host's Markdown as HTML that runs nothing and fetches nothing."""

from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape


def _fit_the_page(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):  # the page has its own h1 and h2
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        if style := token.attrs.pop("style", None):  # a column's alignment; the policy forbids inline style
            token.attrs["class"] = f"align-{str(style).removeprefix('text-align:')}"


def _image_as_link(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    """Showing it would tell another host who reads the page."""
    image = tokens[index]
    return f'<a href="{escape(image.attrs["src"])}">{escape(image.content or "image")}</a>'


_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_markdown.core.ruler.push("fit_the_page", _fit_the_page)
_markdown.add_render_rule("image", _image_as_link)


@lru_cache(maxsize=64)
def as_html(text: str) -> Markup:
    return Markup(_markdown.render(text))
